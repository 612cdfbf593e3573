"""The high-card or secretary game: know when to stop."""
