"""From a `Problem` to a game."""
