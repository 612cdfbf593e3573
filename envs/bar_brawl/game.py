"""The bar brawl's options and spaces."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from ..arrays import Array
from ..checks import flag, number, one_of, whole_number
from ..dialogue import Dialogue
from ..game import Chances, Fact, Game, Habit, option
from ..model import Model
from ..scene import Scene
from . import display, formulas
from .model import AdversaryModel, RandomCrowdModel
from .rules import AFTER_CROWD, CROWD, BarRules, ClassicBarRules

CROWDS = ("random", "adversary")


@dataclass(frozen=True)
class BarBrawl(Game):
    id = "BarBrawl-v0"
    tallied = ("dont_knows", "wrong")
    showcase: ClassVar[Mapping[str, Any]] = {"suspects": True}

    patrons: int = option(4, "2 to 1,000")
    evenings: int = option(20, "1 to 1,000,000")
    attendance: float = option(0.5, "chance that each patron comes")
    suspects: bool = option(False, "show the pairs still possible")
    crowd: str = option("random", ", ".join(CROWDS))

    def __post_init__(self) -> None:
        self._keep(
            patrons=whole_number("patrons", self.patrons, 2, 1000),
            evenings=whole_number("evenings", self.evenings, 1, 1_000_000),
            attendance=number("attendance", self.attendance),
            suspects=flag("suspects", self.suspects),
            crowd=one_of("crowd", self.crowd, CROWDS),
        )
        if self.crowd == "adversary" and self.attendance != BarBrawl.attendance:
            raise ValueError("attendance is for crowd='random'; the adversary picks who comes")

    @property
    def pairs(self) -> int:
        return self.patrons * (self.patrons - 1)

    @cached_property
    def rules(self) -> BarRules:
        kind = ClassicBarRules if self == BarBrawl() else BarRules
        shown, adversary = self.pairs * self.suspects, self.crowd == "adversary"
        return kind(self.patrons, self.evenings, self.attendance, shown, adversary)

    @property
    def state_size(self) -> int:
        return CROWD + self.patrons + self.pairs * self.suspects

    def make_observation_space(self) -> gym.Space[Array]:
        columns = self.patrons + AFTER_CROWD + self.pairs * self.suspects
        return gym.spaces.Box(0, 1, (columns,), np.float32)

    @property
    def layout(self) -> tuple[object, ...]:
        return self.id, self.suspects

    @property
    def facts(self) -> tuple[Fact, ...]:
        kinds = {"dont_knows": int, "wrong": bool, "instigator": int, "peacemaker": int}
        return tuple(Fact(name, kind, at) for at, (name, kind) in enumerate(kinds.items()))

    def stats(self, means: Mapping[str, float]) -> dict[str, float]:
        return {"dont_knows": means["dont_knows"], "wrong": means["wrong"]}

    @property
    def return_range(self) -> tuple[float, float]:
        return -self.pairs, self.evenings

    def table_columns(self) -> list[int]:
        return [*range(self.patrons), *range(self.patrons + AFTER_CROWD, self.observation_size)]

    def build_model(self) -> Model:
        return RandomCrowdModel(self) if self.crowd == "random" else AdversaryModel(self)

    def optimum(self) -> float | None:
        return formulas.best_value(self)

    def scene(self, obs: Array, info: Mapping[str, Any]) -> Scene:
        return display.scene(self, obs, info)

    def dialogue(self) -> Dialogue:
        return display.BarDialogue(self)

    def habit(self, policy: Chances) -> Habit:
        return display.habit(self, policy)
