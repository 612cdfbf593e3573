"""The `Game` for the bar brawl, which joins its spaces, rules, exact models and formula."""

from collections.abc import Mapping
from functools import cached_property

import gymnasium as gym
import numpy as np

from ...core.arrays import Array
from ...core.exact.model import Model
from ...core.game import CompiledGame, Fact
from . import formulas, words
from .model import AdversaryModel, RandomCrowdModel
from .options import BarOptions
from .rules import AFTER_CROWD, CROWD, BarRules, ClassicBarRules


class BarBrawl(BarOptions, CompiledGame):
    tallied = ("dont_knows", "wrong")

    @cached_property
    def rules(self) -> BarRules:
        rules_class = ClassicBarRules if self == BarBrawl() else BarRules
        shown, adversary = self.pairs * self.suspects, self.crowd == "adversary"
        return rules_class(self.patrons, self.evenings, self.attendance, shown, adversary)

    @property
    def rules_in_words(self) -> str:
        return words.rules_in_words(self)

    @property
    def state_size(self) -> int:
        return CROWD + self.patrons + self.pairs * self.suspects

    def make_observation_space(self) -> gym.Space[Array]:
        return gym.spaces.Box(0, 1, (self.observation_size,), np.float32)

    @property
    def layout(self) -> tuple[object, ...]:
        return self.id, self.suspects

    @property
    def facts(self) -> tuple[Fact, ...]:
        kinds = {"dont_knows": int, "wrong": bool, "instigator": int, "peacemaker": int}
        return tuple(Fact(name, kind, place) for place, (name, kind) in enumerate(kinds.items()))

    def stats(self, means: Mapping[str, float]) -> dict[str, float]:
        return {"dont_knows": means["dont_knows"], "wrong": means["wrong"]}

    def return_range(self, steps: float) -> tuple[float, float]:
        return -self.pairs, self.evenings

    def table_columns(self) -> list[int]:
        return [*range(self.patrons), *range(self.patrons + AFTER_CROWD, self.observation_size)]

    def build_model(self) -> Model:
        return RandomCrowdModel(self) if self.crowd == "random" else AdversaryModel(self)

    def optimum_by_formula(self) -> float | None:
        return formulas.best_value(self)
