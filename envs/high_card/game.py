"""The high-card game's options and spaces."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from ..arrays import Array
from ..checks import one_of, whole_number
from ..dialogue import Dialogue
from ..game import Chances, Fact, Game, Habit, Rules, UnfitForTableError, option
from ..model import Model, NotExactError
from ..scene import Scene
from . import display, formulas
from .model import HiddenDeckModel, NumberedDeckModel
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


@dataclass(frozen=True)
class HighCard(Game):
    id = "HighCard-v0"
    tallied = ("position",)
    live_slots: ClassVar[Mapping[str, int]] = {"position": POSITION}

    deck_size: int = option(100, "1 to 1,000,000")
    goal: str = option("best", ", ".join(GOALS))
    top: int = option(3, "how many of the highest cards win, for goal=top")
    deck: str = option("hidden", ", ".join(DECKS))

    def __post_init__(self) -> None:
        self._keep(
            deck_size=whole_number("deck_size", self.deck_size, 1, 1_000_000),
            goal=one_of("goal", self.goal, GOALS),
            deck=one_of("deck", self.deck, DECKS),
        )
        most = self.deck_size if self.goal == "top" else 1_000_000
        self._keep(top=whole_number("top", self.top, 1, most))
        if self.goal != "top" and self.top != HighCard.top:
            raise ValueError(f"top is for goal='top', and does nothing for goal={self.goal!r}")
        if self.goal == "second" and self.deck_size < 2:
            raise ValueError("goal='second' needs a deck_size of 2 or more")
        if self.goal == "value" and self.deck != "uniform":
            raise ValueError(f"goal='value' needs deck='uniform', not deck={self.deck!r}")

    @property
    def shows_rank(self) -> bool:
        return self.goal in ("second", "top", "rank")

    @property
    def _dealt(self) -> bool:
        return self.shows_rank or self.deck != "hidden"

    @cached_property
    def rules(self) -> Rules:
        if not self._dealt:
            return HiddenBestRules(self.deck_size)
        goal, deck = GOALS.index(self.goal), DECKS.index(self.deck)
        return DealtRules(self.deck_size, goal, self.top, deck, self.shows_rank)

    @property
    def state_size(self) -> int:
        return COLUMNS + self._dealt * COLUMN_COUNT * self.deck_size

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

    @property
    def return_range(self) -> tuple[float, float]:
        return (-self.deck_size, -1) if self.goal == "rank" else (0, 1)

    @property
    def win_or_lose(self) -> bool:
        return self.goal not in ("rank", "value")

    @property
    def landmarks(self) -> dict[str, float]:
        return {"1/e": 1 / np.e} if self.goal == "best" else {}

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

    def optimum(self) -> float | None:
        rule = formulas.best_rule(self)
        return rule.value if rule else None

    @property
    def why_no_optimum(self) -> str:
        if self.deck == "disguised":
            return "disguised values tell a little beyond their order, and how much is not known"
        if self.deck == "uniform" and self.goal == "rank":
            return "the least expected rank on the uniform deck is Robbins' problem, which is open"
        if self.deck == "uniform":
            return f"knowwhen has no solution for goal={self.goal!r} on the uniform deck"
        return super().why_no_optimum

    def scene(self, obs: Array, info: Mapping[str, Any]) -> Scene:
        return display.scene(self, obs, info)

    def dialogue(self) -> Dialogue:
        return display.CardDialogue(self)

    def habit(self, policy: Chances) -> Habit:
        return display.habit(self, policy)
