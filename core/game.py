"""The interface of a game. Code outside a game's own files uses only this."""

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
    """A key of an episode's last `info`, with its type and its place in the rules' report."""

    name: str
    kind: type
    place: int | slice


class Game(ABC):
    """A game with its options: its spaces, and what is known of its probabilities."""

    id: str
    tallied: ClassVar[tuple[str, ...]] = ()  # The first few facts, whose means give `stats`.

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
        """Its name and changed options for a page, without Python's notation."""
        changes = named_in_words(self.changed_options)
        return f"{self.id} ({changes})" if changes else self.id

    @abstractmethod
    def make_observation_space(self) -> gym.Space[Any]:
        """Returns a new space each time, as a space holds a random generator."""

    @cached_property
    def observation_space(self) -> gym.Space[Any]:
        return self.make_observation_space()

    @property
    def observation_size(self) -> int:
        return math.prod(self.observation_space.shape or ())

    @property
    def layout(self) -> tuple[object, ...]:
        """A key that is equal for two games only if their observations' columns mean the same."""
        return (self.id,)

    def blank_observations(self, *count: int) -> Array:
        """Returns zeroed observations as flat rows, which is how compiled code holds them."""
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
        """The rules with the options filled in. Blank lines separate paragraphs."""
        return settings_in_words(self.options)

    def describe(self, obs: Any) -> str:
        """Returns an observation in words."""
        return f"observation {obs}"

    def masks(self, observations: Array) -> Bools:
        """Returns the action mask for each of a batch of observations in mid-episode."""
        return np.ones((len(observations), self.actions), bool)

    def rejects(self, obs: Any, action: int) -> bool:
        """Returns whether this masked action has no defined outcome at this observation."""
        return False

    @property
    def facts(self) -> tuple[Fact, ...]:
        """The keys of the last `info`."""
        return ()

    def stats(self, means: Mapping[str, float]) -> dict[str, float]:
        """Returns the game's own statistics, from the means of the `tallied` facts."""
        return {}

    @property
    def longest_episode(self) -> int | None:
        """The most steps in an episode, or None if no bound is known."""
        return None

    def return_range(self, steps: float) -> tuple[float, float]:
        """Returns bounds on the return of an episode of at most this many steps."""
        return -math.inf, math.inf

    @property
    def win_or_lose(self) -> bool:
        """Whether the only reward is a 0 or a 1 at the end."""
        return False

    def table_columns(self) -> list[int]:
        """Returns the observation's columns that key a Q-table, or raises `UnfitForTableError`."""
        return list(range(self.observation_size))

    @abstractmethod
    def build_model(self) -> Model:
        """Builds the exact model. Raises `NotExactError` at once if it is infinite or too large."""

    def model_of_knowledge(self, objective: Objective) -> Model:
        """Returns the model to solve, whose states are what the player can know (its beliefs)."""
        return model_of(self)

    def model_of_allowed_play(self, objective: Objective) -> Model | None:
        """Returns that model without masked moves, to try if they make it unsolvable, or None."""
        return None

    def optimum_by_formula(self) -> float | None:
        """Returns the optimal value in closed form, or None where the solver has to find it."""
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
    """Describes the move if the rules reject it, else None. `obs` is the game's, with no view."""
    if not (0 <= action < game.actions and game.rejects(obs, action)):
        return None
    name = game.action_names[action]
    name = name if name == f"action {action}" else f'action {action} "{name}"'
    return f"{game.describe(obs)}: chooses {name}, which the rules do not allow"


@lru_cache(maxsize=4)
def model_of(game: Game) -> Model:
    """Returns the game's exact model, from a small cache."""
    return game.build_model()
