"""The chapters of the games that have a board of their own, each with its script and styles."""
