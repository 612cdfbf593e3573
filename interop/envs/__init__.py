"""Finds the game inside a user's env and what its wrappers do, and checks both by real play."""
