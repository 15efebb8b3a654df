"""Numba loops: count, sum entropies, draw null tables, regress. Arrays in, arrays out."""
