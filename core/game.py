"""What a game provides. Everything outside a game's own folder works through this."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, ClassVar, NamedTuple

import gymnasium as gym
import numpy as np

from .arrays import Array, Bools
from .engine.rules import Rules
from .exact.model import Model


class UnfitForTableError(ValueError):
    """A tabular learner cannot hold this game. The message says what to use instead."""


class Fact(NamedTuple):
    """A key of the last `info`, and where in the report its value lies."""

    name: str
    kind: type
    place: int | slice


class Game(ABC):
    """A game with its options."""

    id: str
    tallied: ClassVar[tuple[str, ...]]  # The leading facts, from whose means `stats` come.
    live_slots: ClassVar[Mapping[str, int]] = {}  # Keys of every `info`, and their state slots.

    @property
    @abstractmethod
    def options(self) -> dict[str, Any]: ...

    @property
    @abstractmethod
    def changed_options(self) -> dict[str, Any]: ...

    def __str__(self) -> str:
        changes = ", ".join(f"{name}={value}" for name, value in self.changed_options.items())
        return f"{self.id} ({changes})" if changes else self.id

    @cached_property
    @abstractmethod
    def rules(self) -> Rules: ...

    def make_env(self, render_mode: str | None = None) -> gym.Env[Array, Any]:
        return gym.make(self.id, render_mode=render_mode, **self.options)

    @property
    @abstractmethod
    def state_size(self) -> int: ...

    @abstractmethod
    def make_observation_space(self) -> gym.Space[Array]: ...

    @cached_property
    def observation_space(self) -> gym.Space[Array]:
        return self.make_observation_space()

    @property
    def observation_size(self) -> int:
        return math.prod(self.observation_space.shape or ())

    @property
    def layout(self) -> tuple[object, ...]:
        """What tells apart observations of one shape whose columns mean different things."""
        return (self.id,)

    def blank_observations(self, *count: int) -> Array:
        return np.zeros((*count, self.observation_size), self.observation_space.dtype)

    @property
    def actions(self) -> int:
        return self.rules.choices()

    def masks(self, observations: Array) -> Bools:
        """The sensible actions for each of a batch of observations in mid-episode."""
        return np.ones((len(observations), self.actions), bool)

    @property
    @abstractmethod
    def facts(self) -> tuple[Fact, ...]: ...

    @property
    def report_size(self) -> int:
        last = self.facts[-1].place
        return int(last.stop) if isinstance(last, slice) else last + 1

    @property
    def report_dtype(self) -> np.dtype[Any]:
        return np.result_type(*(fact.kind for fact in self.facts))

    @abstractmethod
    def stats(self, means: Mapping[str, float]) -> dict[str, float]:
        """The game's own statistics, from the means of the tallied facts."""

    @property
    def longest_episode(self) -> int:
        return self.rules.most_steps()

    @property
    @abstractmethod
    def return_range(self) -> tuple[float, float]: ...

    @property
    def win_or_lose(self) -> bool:
        """Whether every return is 0 or 1."""
        return False

    def table_columns(self) -> list[int]:
        """The columns of the observation that a table is keyed on. Raises if no table can work."""
        return list(range(self.observation_size))

    @abstractmethod
    def build_model(self) -> Model:
        """The exact model. Raises `NotExactError` at once if it is infinite or too large."""

    @abstractmethod
    def optimum_by_formula(self) -> float | None:
        """The best value in closed form, or None where the solver has to find it."""

    @property
    def why_no_optimum(self) -> str:
        return "the game is too large to solve, and no formula covers it"


@lru_cache(maxsize=4)
def model_of(game: Game) -> Model:
    """The game's exact model, kept for the next call."""
    return game.build_model()
