"""The `Game` for Monty Hall, which joins its spaces, rules, exact model and formulas."""

from collections.abc import Mapping
from functools import cached_property

import gymnasium as gym
import numpy as np

from ...core.arrays import Array, Bools
from ...core.exact.model import Model
from ...core.game import CompiledGame, Fact
from . import formulas, words
from .model import MontyModel
from .options import MontyOptions
from .rules import DOORS, HOSTS, OPEN, ClassicMontyRules, MontyRules


class MontyHall(MontyOptions, CompiledGame):
    tallied = ("switched",)

    @cached_property
    def rules(self) -> MontyRules:
        cumulative = np.cumsum(self.prize_odds or [1.0])
        odds = self.prize_odds is None, cumulative / cumulative[-1]  # Whether uniform, and the CDF.
        rules_class = ClassicMontyRules if self == MontyHall() else MontyRules
        host = HOSTS.index(self.host)
        return rules_class(self.doors, self.prizes, self.reveals, self.rounds, host, *odds)

    @property
    def rules_in_words(self) -> str:
        return words.rules_in_words(self)

    @property
    def state_size(self) -> int:
        return DOORS + self.doors  # DOORS is the index of the first door's slot.

    @property
    def action_names(self) -> tuple[str, ...]:
        return tuple(f"door {door + 1}" for door in range(self.doors))

    def make_observation_space(self) -> gym.Space[Array]:
        return gym.spaces.MultiDiscrete([3] * self.doors)  # Each is CLOSED, HELD or OPEN.

    def masks(self, observations: Array) -> Bools:
        return np.not_equal(observations, OPEN)

    @property
    def facts(self) -> tuple[Fact, ...]:
        return Fact("switched", bool, 0), Fact("prize_doors", np.int8, slice(1, 1 + self.doors))

    def stats(self, means: Mapping[str, float]) -> dict[str, float]:
        return {"switch_rate": means["switched"]}

    def return_range(self, steps: float) -> tuple[float, float]:
        return 0, 1

    @property
    def win_or_lose(self) -> bool:
        return True

    def build_model(self) -> Model:
        return MontyModel(self)

    def optimum_by_formula(self) -> float | None:
        best = formulas.best_play(self)
        return best.value if best else None
