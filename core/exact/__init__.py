"""Exact models of games, and the dynamic programming that solves them.

`model.py` defines the terms, and `solver.py` chooses the method. In comments, `[state, action]`
gives an array's axes.
"""
