"""Turns a `Problem` into a game: enumerates its states, and checks its code for mistakes."""
