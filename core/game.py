"""What a game provides. Everything outside a game's own files works through this."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, ClassVar, NamedTuple

import gymnasium as gym
import numpy as np

from .arrays import Array, Bools
from .default_rules import settings_in_words
from .engine.rules import Rules
from .exact.model import Model
from .objective import Objective
from .state_words import named_in_words


class UnfitForTableError(ValueError):
    """A tabular learner cannot hold this game. The message says what to use instead."""


class Fact(NamedTuple):
    """A key of the last `info`, and where in the report its value lies."""

    name: str
    kind: type
    place: int | slice


class Game(ABC):
    """A game with its options: its spaces, and what is known of its probabilities."""

    id: str
    tallied: ClassVar[tuple[str, ...]] = ()  # The leading facts, from whose means `stats` come.

    @property
    @abstractmethod
    def options(self) -> dict[str, Any]: ...

    @property
    @abstractmethod
    def changed_options(self) -> dict[str, Any]:
        """The options that differ from their defaults."""

    def __str__(self) -> str:
        changes = ", ".join(f"{name}={value}" for name, value in self.changed_options.items())
        return f"{self.id} ({changes})" if changes else self.id

    @property
    def title(self) -> str:
        """Its name on a page, which has none of Python's notation."""
        changes = named_in_words(self.changed_options)
        return f"{self.id} ({changes})" if changes else self.id

    @abstractmethod
    def make_observation_space(self) -> gym.Space[Any]:
        """A new space each time, as a space holds a random generator."""

    @cached_property
    def observation_space(self) -> gym.Space[Any]:
        return self.make_observation_space()

    @property
    def observation_size(self) -> int:
        return math.prod(self.observation_space.shape or ())

    @property
    def layout(self) -> tuple[object, ...]:
        """What tells apart observations of one shape whose columns mean different things."""
        return (self.id,)

    def blank_observations(self, *count: int) -> Array:
        """Observations as flat rows, which is how compiled code holds them."""
        return np.zeros((*count, self.observation_size), self.observation_space.dtype)

    @property
    @abstractmethod
    def actions(self) -> int:
        """How many actions there are, or 0 if they are not whole numbers counted from 0."""

    @property
    def action_space(self) -> gym.Space[Any]:
        return gym.spaces.Discrete(self.actions)

    @property
    def action_names(self) -> tuple[str, ...]:
        return tuple(f"action {action}" for action in range(self.actions))

    @property
    def rules_in_words(self) -> str:
        """The rules with the options filled in. A blank line parts two paragraphs."""
        return settings_in_words(self.options)

    def describe(self, obs: Any) -> str:
        """An observation in words."""
        return f"observation {obs}"

    def masks(self, observations: Array) -> Bools:
        """The sensible actions for each of a batch of observations in mid-episode."""
        return np.ones((len(observations), self.actions), bool)

    def rejects(self, obs: Any, action: int) -> bool:
        """Whether the rules have no answer to a masked action in a state that looks like this."""
        return False

    @property
    def facts(self) -> tuple[Fact, ...]:
        """The keys of the last `info`."""
        return ()

    def stats(self, means: Mapping[str, float]) -> dict[str, float]:
        """The game's own statistics, from the means of the tallied facts."""
        return {}

    @property
    def longest_episode(self) -> int | None:
        """The most steps in an episode, or None if no bound is known."""
        return None

    def return_range(self, steps: float) -> tuple[float, float]:
        """Bounds on the return of an episode of at most this many steps."""
        return -math.inf, math.inf

    @property
    def win_or_lose(self) -> bool:
        """Whether the only reward is a 0 or a 1 at the end."""
        return False

    def table_columns(self) -> list[int]:
        """The columns of the observation that a table is keyed on. Raises if no table can work."""
        return list(range(self.observation_size))

    @abstractmethod
    def build_model(self) -> Model:
        """The exact model. Raises `NotExactError` at once if it is infinite or too large."""

    def model_of_knowledge(self, objective: Objective) -> Model:
        """A model whose states are what the player can know, on which best play is found."""
        return model_of(self)

    def model_of_allowed_play(self, objective: Objective) -> Model | None:
        """The same without the masked moves, for when those lead where the solver cannot follow."""
        return None

    def optimum_by_formula(self) -> float | None:
        """The best value in closed form, or None where the solver has to find it."""
        return None

    @property
    def why_no_formula(self) -> str | None:
        """Why the optimum is not known, where the game can say more than the solver."""
        return None


class CompiledGame(Game):
    """A game whose rules run in the compiled engine."""

    live_slots: ClassVar[Mapping[str, int]] = {}  # Keys of every `info`, and their state slots.

    @cached_property
    @abstractmethod
    def rules(self) -> Rules: ...

    @property
    @abstractmethod
    def state_size(self) -> int: ...

    @property
    def actions(self) -> int:
        return self.rules.choices()

    @property
    def longest_episode(self) -> int | None:
        return self.rules.most_steps()

    @property
    def report_size(self) -> int:
        last = self.facts[-1].place if self.facts else -1
        return int(last.stop) if isinstance(last, slice) else last + 1

    @property
    def report_dtype(self) -> np.dtype[Any]:
        return np.result_type(bool, *(fact.kind for fact in self.facts))


def rejected_move(game: Game, obs: Any, action: int) -> str | None:
    """Words that name a move if the rules reject it, and else None. `obs` is the game's own."""
    if not (0 <= action < game.actions and game.rejects(obs, action)):
        return None
    name = game.action_names[action]
    name = name if name == f"action {action}" else f'action {action} "{name}"'
    return f"{game.describe(obs)}: chooses {name}, which the rules do not allow"


@lru_cache(maxsize=4)
def model_of(game: Game) -> Model:
    """The game's exact model, kept for the next call."""
    return game.build_model()
