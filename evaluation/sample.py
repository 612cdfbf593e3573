"""The running totals of simulated episodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core.arrays import Array
from ..core.game import Game


@dataclass
class Sample:
    """The mean and the variance of some episodes' returns, and the sums of their facts."""

    episodes: int = 0
    mean: float = 0.0
    squared_deviations: float = 0.0
    total: float = 0.0
    facts: dict[str, float] = field(default_factory=dict)
    with_facts: int = 0  # The episodes that reported facts. One that is cut off reports none.

    @classmethod
    def of_sums(
        cls, game: Game, episodes: int, total: float, squares: float, tallies: Array, cut_off: int
    ) -> "Sample":
        """Makes a sample from the sum of the returns and the sum of their squares."""
        facts = dict(zip(game.tallied, map(float, tallies), strict=False))
        total, deviations = float(total), float(max(0, squares - total * total / episodes))
        return cls(episodes, total / episodes, deviations, total, facts, episodes - cut_off)

    @classmethod
    def of_episode(cls, game: Game, earned: float, info: Mapping[str, Any]) -> "Sample":
        with_facts = all(fact.name in info for fact in game.facts)
        facts = {name: float(info[name]) for name in game.tallied if with_facts}
        return cls(1, earned, 0.0, earned, facts, with_facts)

    def add(self, other: "Sample") -> None:
        """Merges in another sample, by the parallel form of Welford's algorithm."""
        episodes, delta = self.episodes + other.episodes, other.mean - self.mean
        self.squared_deviations += other.squared_deviations
        self.squared_deviations += delta * delta * self.episodes * other.episodes / episodes
        self.mean += delta * (other.episodes / episodes)
        self.episodes, self.total = episodes, self.total + other.total
        self.with_facts += other.with_facts
        for name, amount in other.facts.items():
            self.facts[name] = self.facts.get(name, 0.0) + amount

    @property
    def variance(self) -> float:
        return self.squared_deviations / max(1, self.episodes - 1)
