"""Monty Hall's options and spaces."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from ..arrays import Array, Bools
from ..checks import number, one_of, whole_number
from ..dialogue import Dialogue
from ..game import Chances, Fact, Game, Habit, option
from ..model import Model
from ..scene import Scene
from ..solver import solved_value
from . import display, formulas
from .model import MontyModel
from .rules import DOORS, HOSTS, OPEN, ClassicMontyRules, MontyRules


@dataclass(frozen=True)
class MontyHall(Game):
    id = "MontyHall-v0"
    tallied = ("switched",)

    doors: int = option(3, "3 to 1,000")
    prizes: int = option(1, "doors with a prize")
    reveals: int = option(1, "doors opened per round")
    rounds: int = option(1, "reveal-then-choose rounds")
    prize_odds: tuple[float, ...] | None = option(None, "chance of each door, for one prize")
    host: str = option("standard", ", ".join(HOSTS))

    def __post_init__(self) -> None:
        doors = whole_number("doors", self.doors, 3, 1000)
        self._keep(
            doors=doors,
            prizes=whole_number("prizes", self.prizes, 1, doors - 2),
            reveals=whole_number("reveals", self.reveals, 1, doors - 2),
            rounds=whole_number("rounds", self.rounds, 1, doors - 2),
            host=one_of("host", self.host, HOSTS),
        )
        if self.reveals * self.rounds > doors - self.prizes - 1:
            raise ValueError(
                f"reveals * rounds must be at most doors - prizes - 1 = {doors - self.prizes - 1}, "
                f"not {self.reveals} * {self.rounds}, or the host runs out of doors to open"
            )
        if self.prize_odds is not None:
            self._keep(prize_odds=self._checked_odds(self.prize_odds))

    def _checked_odds(self, odds: Any) -> tuple[float, ...]:
        if self.prizes != 1:
            raise ValueError(f"prize_odds is for one prize, not for prizes={self.prizes}")
        odds = odds.tolist() if isinstance(odds, np.ndarray) else odds
        if not isinstance(odds, Sequence) or len(odds) != self.doors:
            raise ValueError(f"prize_odds must be {self.doors} chances, one per door, not {odds!r}")
        chances = tuple(number("each of prize_odds", chance) for chance in odds)
        if not math.isclose(sum(chances), 1, abs_tol=1e-6):
            raise ValueError(f"prize_odds must sum to 1, not to {sum(chances):.7g}")
        return chances

    @cached_property
    def rules(self) -> MontyRules:
        running = np.cumsum(self.prize_odds or [1.0])
        odds = self.prize_odds is None, running / running[-1]
        kind = ClassicMontyRules if self == MontyHall() else MontyRules
        host = HOSTS.index(self.host)
        return kind(self.doors, self.prizes, self.reveals, self.rounds, host, *odds)

    @property
    def state_size(self) -> int:
        return DOORS + self.doors

    def make_observation_space(self) -> gym.Space[Array]:
        return gym.spaces.MultiDiscrete([3] * self.doors)

    def masks(self, observations: Array) -> Bools:
        return np.not_equal(observations, OPEN)

    @property
    def facts(self) -> tuple[Fact, ...]:
        return Fact("switched", bool, 0), Fact("prize_doors", np.int8, slice(1, 1 + self.doors))

    def stats(self, means: Mapping[str, float]) -> dict[str, float]:
        return {"switch_rate": means["switched"]}

    @property
    def return_range(self) -> tuple[float, float]:
        return 0, 1

    @property
    def win_or_lose(self) -> bool:
        return True

    def build_model(self) -> Model:
        return MontyModel(self)

    def optimum(self) -> float | None:
        known = formulas.best_play(self)
        return known.value if known else solved_value(self)

    def scene(self, obs: Array, info: Mapping[str, Any]) -> Scene:
        return display.scene(obs, info)

    def dialogue(self) -> Dialogue:
        return display.MontyDialogue(self)

    def habit(self, policy: Chances) -> Habit:
        return display.habit(self, policy)
