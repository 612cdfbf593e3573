"""Exact models of games, and the solver."""
