"""Detects a policy that misunderstands what to return, which would otherwise look like bad play."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.game import Game
from ...evaluation.playing import PlayedStep
from ...interop.envs.resolved import ResolvedEnv


def _action_noun(game: Game) -> str | None:
    """Returns "door" if the first action is called "door 1", and None if names have no numbers."""
    noun, _, number = "".join(game.action_names[:1]).rpartition(" ")
    return noun if number == "1" else None


def with_action_checks(policy: Callable[..., Any], game: Game) -> Callable[..., Any]:
    """Wraps a policy so that it raises for None, a yes or no, or an action counted from 1."""
    last, noun = game.actions - 1, _action_noun(game)

    def checked(*arguments: Any) -> Any:
        action = policy(*arguments)
        if type(action) is int and action <= last:  # The usual case comes first, for speed.
            return action
        if action is None:
            raise ValueError("the strategy returned None; every path through it needs a return")
        if noun and isinstance(action, bool | np.bool_):
            raise ValueError(
                f"the strategy returned {action} for a {noun}; return the number of the {noun} "
                f"that you want, from 0 to {last}, and not a yes or no"
            )
        if last > 0 and isinstance(action, int | np.integer) and action == last + 1:
            raise ValueError(
                f"the strategy returned {action}, so {noun or 'action'}s seem to be counted "
                f"from 1; they are counted from 0, so return 0 to {last}"
            )
        return action

    return checked


def note_on_counting_from_one(resolved: ResolvedEnv, played: list[PlayedStep]) -> str | None:
    """Returns a note if some moves are illegal, and all would be legal if they were 1 lower."""
    game, actions = resolved.game, np.array([move.action for move in played])
    if resolved.view or not (noun := _action_noun(game)) or not actions.min():
        return None
    observations = np.array([move.obs for move in played])
    masks, rows = game.masks(observations), np.arange(len(actions))
    if masks[rows, actions].all() or not masks[rows, actions - 1].all():
        return None
    return (
        f"it picks {noun}s that are out of play, and would not if each answer were 1 lower, so "
        f"{noun}s seem to be counted from 1; they are counted from 0"
    )
