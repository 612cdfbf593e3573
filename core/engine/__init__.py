"""The compiled engine, and all that is particular to Numba."""
