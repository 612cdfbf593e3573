"""Misreadings of what a policy should return, which would else pass for bad play."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.game import Game
from ...evaluation.playing import Move
from ...interop.envs.resolved import ResolvedEnv

_YES_OR_NO, _WHOLE = (bool, np.bool_), (int, np.integer)


def _numbered_thing(game: Game) -> str | None:
    """What the actions choose among, if people count those from 1: "door" for "door 1"."""
    thing, _, number = "".join(game.action_names[:1]).rpartition(" ")
    return thing if number == "1" else None


def watching_for_slips(answer: Callable[..., Any], game: Game) -> Callable[..., Any]:
    """The same function, which raises for an answer that shows how the game was misread."""
    last, thing = game.actions - 1, _numbered_thing(game)

    def watched(*arguments: Any) -> Any:
        given = answer(*arguments)
        if type(given) is int and given <= last:  # The usual answer, so it is let through first.
            return given
        if given is None:
            raise ValueError("the strategy returned None; every path through it needs a return")
        if thing and isinstance(given, _YES_OR_NO):
            raise ValueError(
                f"the strategy returned {given} for a {thing}; return the number of the {thing} "
                f"that you want, from 0 to {last}, and not a yes or no"
            )
        if last > 0 and isinstance(given, _WHOLE) and given == last + 1:
            raise ValueError(
                f"the strategy returned {given}, so {thing or 'action'}s seem to be counted "
                f"from 1; they are counted from 0, so return 0 to {last}"
            )
        return given

    return watched


def counting_note(resolved: ResolvedEnv, trial: list[Move]) -> str | None:
    """For play that counts from 1 but never gets to the last number, which would be an error."""
    game, actions = resolved.game, np.array([move.action for move in trial])
    if resolved.view or not (thing := _numbered_thing(game)) or not actions.min():
        return None
    observations = np.array([move.obs for move in trial])
    masks, rows = game.masks(observations), np.arange(len(actions))
    if masks[rows, actions].all() or not masks[rows, actions - 1].all():
        return None
    return (
        f"it picks {thing}s that are out of play, and would not if each answer were 1 lower, so "
        f"{thing}s seem to be counted from 1; they are counted from 0"
    )
