"""Finds an env's probabilities by running its own code down every path through its draws."""
