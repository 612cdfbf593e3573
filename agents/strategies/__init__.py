"""Hand-coded strategies, a file per game. They play through observations only."""
