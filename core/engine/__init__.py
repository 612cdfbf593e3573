"""The compiled loops that play games, and all code that depends on Numba."""
