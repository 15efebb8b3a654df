"""Errors, shared types, and whole, versioned files."""
