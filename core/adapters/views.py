"""The `observation=` setting of an env: the same observations, in the form that a learner needs."""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ..arrays import Array, Bools, as_keys
from ..checks import one_of
from ..exact.model import Model, NotExactError, check_size
from ..game import Game, model_of
from ..objective import Objective
from ..spaces import count_of
from ..tabled_game import TabledGame

_MOST_OBSERVATIONS = 3_000_000
_WIDEST_ONE_HOT = 100_000


def observations_of(game: Game, model: Model) -> Array:
    """Returns the distinct observations of a model's states, in order of stage and state."""
    states, stages = np.arange(len(model.node_of)), range(model.stages or 1)
    check_size(game, len(states) * len(stages), _MOST_OBSERVATIONS)
    observations = np.concatenate([model.observe(states, stage) for stage in stages])
    return np.asarray(observations[np.sort(np.unique(as_keys(observations), return_index=True)[1])])


class View(ABC):
    """Turns batches of a game's own observations into another form, and back."""

    kind: str
    takes_objects = False  # Whether a batch of its observations is a list, and not an array.

    @abstractmethod
    def make_space(self) -> Space[Any]: ...

    @abstractmethod
    def encode(self, observations: Array, terminated: Bools | bool = False) -> Array: ...

    @abstractmethod
    def decode(self, shown: Array) -> Array: ...

    def encode_one(self, obs: Any, terminated: bool) -> Any:
        shown = self.encode(np.asarray(obs)[None], terminated)[0]
        return shown if shown.ndim else shown.item()


class _Discrete(View):
    """Numbers the observations as the rows of `P`. One more number stands for termination."""

    kind = "discrete"

    def __init__(self, game: Game) -> None:
        self._ended = count_of(game.observation_space)
        if self._ended:
            self._observations = np.arange(0)  # They are their own numbers.
            return
        try:
            model = game.model_of_knowledge(Objective())
        except NotExactError:
            model = model_of(game)
        self._observations = observations_of(game, model)
        self._ended, keys = len(self._observations), as_keys(self._observations)
        self._order = np.argsort(keys)
        self._sorted = keys[self._order]

    def make_space(self) -> Space[Any]:
        return spaces.Discrete(self._ended + 1)

    def encode(self, observations: Array, terminated: Bools | bool = False) -> Array:
        if len(self._observations):
            places = self._sorted.searchsorted(as_keys(observations))
            observations = self._order.take(places, mode="clip")
        return np.where(terminated, self._ended, observations).astype(np.int64, copy=False)

    def decode(self, shown: Array) -> Array:
        if not ((shown >= 0) & (shown < self._ended)).all():
            raise ValueError(
                f"an observation in mid-episode is from 0 to {self._ended - 1}, not {shown}"
            )
        return self._observations[shown] if len(self._observations) else shown


class _Float(View):
    """Gives observations as float32, or as a one-hot row if the space is `Discrete`."""

    kind = "float"

    def __init__(self, game: Game) -> None:
        self._own = game.observation_space
        if isinstance(self._own, spaces.Discrete) and self._own.n > _WIDEST_ONE_HOT:
            raise NotExactError(f"a one-hot row for {self._own} is too wide")
        if isinstance(game, TabledGame) and not isinstance(self._own, spaces.Discrete):
            observations = game.table.observations
            if not np.array_equal(observations, observations.astype(np.float32)):
                raise NotExactError(f"float32 cannot hold the observations of {game}")

    def make_space(self) -> Space[Any]:
        space = self._own
        if isinstance(space, spaces.MultiDiscrete):
            low, high = space.start, space.start + space.nvec - 1
        elif isinstance(space, spaces.Box):
            low, high = space.low, space.high
        else:
            shape = int(space.n) if isinstance(space, spaces.Discrete) else space.shape or ()
            low, high = np.zeros(shape), np.ones(shape)
        return spaces.Box(low.astype(np.float32), high.astype(np.float32))

    def encode(self, observations: Array, terminated: Bools | bool = False) -> Array:
        if isinstance(self._own, spaces.Discrete):
            observations = observations[:, None] - self._own.start == np.arange(self._own.n)
        return observations.astype(np.float32, copy=False)

    def decode(self, shown: Array) -> Array:
        if isinstance(self._own, spaces.Discrete):
            return np.asarray(shown.argmax(axis=1) + self._own.start)
        return shown.astype(self._own.dtype)


def view_of(game: Game, kind: str | None) -> View | None:
    """Returns the view for a value of `observation=`, or None for the game's own observations."""
    return None if kind is None else _view(game, one_of("observation", kind, ["discrete", "float"]))


def make_observation_space(game: Game, view: View | None) -> Space[Any]:
    return view.make_space() if view else game.make_observation_space()


@lru_cache(maxsize=4)
def _view(game: Game, kind: str) -> View:
    try:
        return _Discrete(game) if kind == "discrete" else _Float(game)
    except NotExactError as refusal:
        raise ValueError(f"observation={kind!r} is not available: {refusal}") from None
