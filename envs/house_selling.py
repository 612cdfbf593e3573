"""Selling a house: a stopping game with no last offer."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from numbers import Real

from ..core.problem import Problem

WAIT, SELL = range(2)


@dataclass(frozen=True)
class HouseSelling(Problem):
    """Take this offer, or pay to see another. Offers are uniform on 1 to `highest`.

    Action: `Discrete(2)`: 0 wait, 1 sell.
    Observation: `Discrete(highest + 1)`: the offer.
    Reward: minus `cost` for each wait, and the offer when you sell.
    Episode end: when you sell. You may wait for ever.
    Arguments: `highest`, `cost`.
    """

    highest: int = field(default=10, metadata={"meaning": "the highest offer, 1 to 1,000"})
    cost: float = field(default=1.0, metadata={"meaning": "of seeing another offer"})
    actions = ("wait", "sell")

    def __post_init__(self) -> None:
        if self.highest not in range(1, 1001):
            raise ValueError(
                f"highest must be a whole number from 1 to 1,000, not {self.highest!r}"
            )
        if not (isinstance(self.cost, Real) and 0 <= self.cost < inf):
            raise ValueError(f"cost must be a number of 0 or more, not {self.cost!r}")

    def rules(self) -> str:
        return (
            "You are selling a house, and offers come one at a time. Each is a whole number from 1 "
            f"to {self.highest:,}, and all are equally likely, whatever came before.\n\n"
            f"Sell at this offer, or wait for the next, which costs {float(self.cost):.10g}. There "
            "is no going back, and no last offer. You score the offer that you take, less what "
            "you paid for waiting."
        )

    def start(self) -> Iterator[tuple[float, int]]:
        for offer in range(1, self.highest + 1):
            yield 1 / self.highest, offer

    def step(self, offer: int, action: int) -> Iterator[tuple[float, int | None, float, bool]]:
        if action == SELL:
            yield 1.0, None, offer, True
        else:
            for chance, later in self.start():
                yield chance, later, -self.cost, False

    def describe(self, offer: int) -> str:
        return f"an offer of {offer}"
