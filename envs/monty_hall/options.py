"""Monty Hall's options."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.checks import number, one_of, whole_number
from ...core.options import Options, option
from .rules import HOSTS


@dataclass(frozen=True)
class MontyOptions(Options):
    id = "MontyHall-v0"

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
