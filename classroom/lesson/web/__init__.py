"""The page, its styles, and the player that runs any game from its table."""
