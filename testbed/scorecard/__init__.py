"""Scores a learning algorithm on fixed tasks whose optima are known."""
