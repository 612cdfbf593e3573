"""How games are drawn and put into words."""
