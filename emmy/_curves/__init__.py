"""Calibration curves, and their inversion."""
