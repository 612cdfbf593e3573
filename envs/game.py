"""What a game provides. Everything outside a game's own folder works through this."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self, TypeVar

import gymnasium as gym
import numpy as np

from .arrays import Array, Bools, Ints
from .checks import known_names
from .registry import FOLDERS, known_id

if TYPE_CHECKING:
    from .dialogue import Dialogue
    from .model import Model
    from .scene import Scene

Value = TypeVar("Value")
MOST_TALLIES = 4


class UnfitForTableError(ValueError):
    """A tabular learner cannot hold this game. The message says what to use instead."""


class Rules(Protocol):
    """A game's compiled rules, over a row of integers whose first slot is a random stream."""

    def widths(self) -> tuple[int, int, int]:
        """The sizes of the state, observation and report, or 0 for one unfit for `registers`."""

    def deal(self, state: Ints) -> None: ...

    def step(self, state: Ints, action: int) -> tuple[float, bool]:
        """Play an action; return the reward and whether the episode is over."""

    def observe(self, state: Ints, obs: Array) -> None: ...

    def choices(self) -> int:
        """The number of actions."""

    def most_steps(self) -> int: ...

    def allows(self, obs: Array, action: int) -> bool: ...

    def report(self, state: Ints, out: Ints) -> None:
        """Write the facts of the last `info`, in the order of `Game.facts`."""

    def tally(self, state: Ints, counts: Ints) -> None:
        """Add the facts in `Game.tallied`, which can be far cheaper than a whole report."""


class Fact(NamedTuple):
    """A key of the last `info`, and where in the report its value lies."""

    name: str
    kind: type
    place: int | slice


def option(default: Value, meaning: str) -> Value:
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True)
class Game(ABC):
    """A game with its options, which are the fields of the dataclass."""

    id: ClassVar[str]
    showcase: ClassVar[Mapping[str, Any]] = {}  # The options under which `compare` shows it.
    tallied: ClassVar[tuple[str, ...]]  # The leading facts, from whose means `stats` come.
    live_slots: ClassVar[Mapping[str, int]] = {}  # Keys of every `info`, and their state slots.

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        known_names("option", cls.id, options, [entry.name for entry in fields(cls)])
        return cls(**options)

    def _keep(self, **checked: object) -> None:
        """Replace options by their checked values, while the frozen instance is being built."""
        vars(self).update(checked)

    @property
    def options(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def changed_options(self) -> dict[str, Any]:
        defaults = type(self)().options
        return {name: value for name, value in self.options.items() if value != defaults[name]}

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

    @property
    def landmarks(self) -> dict[str, float]:
        """Famous values to draw across a plot."""
        return {}

    def table_columns(self) -> list[int]:
        """The columns of the observation that a table is keyed on. Raises if no table can work."""
        return list(range(self.observation_size))

    @abstractmethod
    def build_model(self) -> "Model":
        """The exact model. Raises `NotExactError` at once if it is infinite or too large."""

    @abstractmethod
    def optimum(self) -> float | None:
        """The best value, or None where it is not known."""

    @property
    def why_no_optimum(self) -> str:
        return "the game is too large to solve, and no formula covers it"

    @abstractmethod
    def scene(self, obs: Array, info: Mapping[str, Any]) -> "Scene":
        """What to draw. It is built from what the player is shown, so it cannot leak."""

    @abstractmethod
    def dialogue(self) -> "Dialogue":
        """The wording of `knowwhen play`."""

    @abstractmethod
    def habit(self, policy: "Chances") -> "Habit":
        """A small picture of what a memoryless policy does."""


class Chances(Protocol):
    def __call__(self, observations: Array, /) -> Array:
        """A row of action probabilities per observation."""


class Habit(NamedTuple):
    """How often a policy makes the game's telling move, as curves over the same situations."""

    title: str
    x_label: str
    x: list[Any]
    curves: dict[str, Array]


def game_class(env_id: str) -> type[Game]:
    env_id = known_id(env_id)
    module = import_module(f".{FOLDERS[env_id]}.game", __package__)
    found: type[Game] = getattr(module, env_id.partition("-")[0])
    return found


def make_game(env_id: str, options: Mapping[str, Any]) -> Game:
    return game_class(env_id).from_options(options)
