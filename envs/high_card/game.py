"""The `Game` for high card, which joins its spaces, rules, exact models and formulas."""

from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import gymnasium as gym
import numpy as np

from ...core.arrays import Array
from ...core.engine.rules import Rules
from ...core.exact.model import Model, NotExactError
from ...core.game import CompiledGame, Fact, UnfitForTableError
from . import formulas, words
from .model import HiddenDeckModel, NumberedDeckModel
from .options import CardOptions
from .rules import (
    COLUMN_COUNT,
    COLUMNS,
    DECKS,
    GOALS,
    LOWEST_DISGUISE,
    POSITION,
    DealtRules,
    HiddenBestRules,
)


class HighCard(CardOptions, CompiledGame):
    tallied = ("position",)
    live_slots: ClassVar[Mapping[str, int]] = {"position": POSITION}

    @property
    def _keeps_whole_deck(self) -> bool:
        return self.shows_rank or self.deck != "hidden"

    @cached_property
    def rules(self) -> Rules:
        if not self._keeps_whole_deck:
            return HiddenBestRules(self.deck_size)
        goal, deck = GOALS.index(self.goal), DECKS.index(self.deck)
        return DealtRules(self.deck_size, goal, self.top, deck, self.shows_rank)

    @property
    def rules_in_words(self) -> str:
        return words.rules_in_words(self)

    @property
    def state_size(self) -> int:
        return COLUMNS + self._keeps_whole_deck * COLUMN_COUNT * self.deck_size

    def make_observation_space(self) -> gym.Space[Array]:
        low = np.zeros(2 + self.shows_rank + 2 * (self.deck != "hidden"), np.float32)
        if self.deck == "disguised":
            low[-2:] = LOWEST_DISGUISE
        return gym.spaces.Box(low, np.ones_like(low))

    @property
    def facts(self) -> tuple[Fact, ...]:
        return Fact("position", int, 0), Fact("rank", int, 1)

    def stats(self, means: Mapping[str, float]) -> dict[str, float]:
        return {"cards_passed": means["position"] - 1}

    def return_range(self, steps: float) -> tuple[float, float]:
        return (-self.deck_size, -1) if self.goal == "rank" else (0, 1)

    @property
    def _continuous(self) -> bool:
        return self.deck in ("uniform", "disguised")

    def table_columns(self) -> list[int]:
        if self._continuous:
            raise UnfitForTableError(
                f"a table cannot hold the continuous values of deck={self.deck!r}; "
                "use a network (ppo, dqn or a2c), or deck='hidden'"
            )
        return super().table_columns()

    def build_model(self) -> Model:
        if self._continuous:
            raise NotExactError(f"the {self.deck} deck shows continuous values")
        return HiddenDeckModel(self) if self.deck == "hidden" else NumberedDeckModel(self)

    def optimum_by_formula(self) -> float | None:
        rule = formulas.best_rule(self)
        return rule.value if rule else None

    @property
    def why_no_formula(self) -> str | None:
        if self.deck == "disguised":
            return "disguised values tell a little beyond their order, and how much is not known"
        if self.deck == "uniform" and self.goal == "rank":
            return "the least expected rank on the uniform deck is Robbins' problem, which is open"
        if self.deck == "uniform":
            return f"knowwhen has no solution for goal={self.goal!r} on the uniform deck"
        return None
