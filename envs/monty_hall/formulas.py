"""Monty Hall's optimum in closed form. docs/reference/monty-hall.md says why each formula holds."""

from typing import NamedTuple

from .options import MontyOptions


class BestPlay(NamedTuple):
    value: float
    switches: bool  # Keep until the last round, then switch; or else always keep.


def best_play(game: MontyOptions) -> BestPlay | None:
    """Returns the optimum and its strategy, or None for options that have no formula."""
    if game.prize_odds is not None:
        return None
    first_pick = game.prizes / game.doors
    others_left = game.doors - 1 - game.reveals * game.rounds
    if game.host == "no_offer":
        return BestPlay(first_pick, switches=False)
    if game.host == "standard" and 1 in (game.prizes, game.rounds):
        return BestPlay(first_pick * (game.doors - 1) / others_left, switches=True)
    if game.host == "angel" and game.rounds == 1:
        return BestPlay(first_pick + (1 - first_pick) * game.prizes / others_left, switches=True)
    if game.host == "devil" or (game.host == "fall" and game.prizes == 1):
        return BestPlay(first_pick, switches=False)
    return None
