"""Adapts a KWIK ("knows what it knows") learner to play the bar brawl as a policy."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.copying import copy_with_views
from ...core.signatures import parameters_of
from ...envs.bar_brawl.game import BarBrawl
from ...envs.bar_brawl.rules import DONT_KNOW
from ..envs.resolved import ResolvedEnv
from .declared import is_sb3_model

_ACTION_OF_ANSWER = {0: 0, 1: 1, -1: DONT_KNOW}


def is_kwik_learner(thing: object) -> bool:
    """Whether this object or class has `predict` and `learn`, and is no other kind of policy."""

    def has(method: str) -> bool:
        return callable(getattr(thing, method, None))

    return has("predict") and has("learn") and not has("act") and not is_sb3_model(thing)


class KwikPolicy:
    """Plays a KWIK learner, given as a class or an instance, and starts it afresh each episode."""

    def __init__(self, source: Any, resolved: ResolvedEnv) -> None:
        self.__name__ = getattr(source, "__name__", type(source).__name__)
        game = resolved.game
        if not isinstance(game, BarBrawl) or resolved.view or resolved.wrappers:
            raise ValueError(
                f"{self.__name__} has predict and learn, so it is taken for a KWIK learner, "
                f"which plays only {BarBrawl.id} with its usual observations"
            )
        self._source, self._patrons = source, game.patrons
        self._last_crowd: list[int] = []

    def reset(self) -> None:
        source = self._source
        if isinstance(source, type):
            self._learner = source(self._patrons) if _takes_patrons(source) else source()
        else:
            self._learner = copy_with_views(source)

    def act(self, obs: Array) -> int:
        saw_no_fight, saw_fight = obs[self._patrons + 1 : self._patrons + 3]
        if saw_no_fight or saw_fight:
            self._learner.learn(self._last_crowd, int(saw_fight))
        self._last_crowd = obs[: self._patrons].astype(int).tolist()
        answer = self._learner.predict(list(self._last_crowd))
        if not isinstance(answer, int | float | np.generic) or answer not in _ACTION_OF_ANSWER:
            raise ValueError(
                f"{self.__name__}.predict returned {answer!r}; it must return 1 for a fight, "
                '0 for none or -1 for "I don\'t know"'
            )
        return _ACTION_OF_ANSWER[int(answer)]


def _takes_patrons(cls: type) -> bool:
    """Whether the class's first argument is required, or is named for the number of patrons."""
    first = next(iter(parameters_of(cls).values()), None)
    if first is None or first.kind not in (first.POSITIONAL_ONLY, first.POSITIONAL_OR_KEYWORD):
        return False
    return first.default is first.empty or first.name == "n" or "patron" in first.name
