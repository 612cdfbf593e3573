"""The high-card game with a deck whose size is hidden."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..core.problem import Problem

GO_ON, TAKE = range(2)


class Turn(NamedTuple):
    card: int
    leads: bool  # Whether this card is the highest so far.
    size: int  # Hidden from the player.


@dataclass(frozen=True)
class HighCardUnknown(Problem):
    """Take the highest card of a deck whose size is uniform on 1 to `deck_size`, and is not shown.

    Action: `Discrete(2)`: 0 go on, 1 take.
    Observation: `Box`: the card's number from 1, and 1 if it is the highest so far.
    Reward: 1 for taking the highest card, else 0.
    Episode end: when a card is taken, or the last one is passed, which loses.
    Arguments: `deck_size`, the largest that the deck may be.
    """

    deck_size: int = field(
        default=10, metadata={"meaning": "the most cards that there may be, 1 to 400"}
    )
    actions = ("go on", "take")

    def __post_init__(self) -> None:
        if self.deck_size not in range(1, 401):
            raise ValueError(
                f"deck_size must be a whole number from 1 to 400, not {self.deck_size!r}"
            )

    def rules(self) -> str:
        return (
            "A shuffled deck is turned one card at a time. You are not told its size, and each "
            f"size from 1 to {self.deck_size:,} is equally likely. No two cards are equal, and all "
            "that you learn of a card is whether it is the highest so far.\n\n"
            "Take the card just turned, or go on. There is no going back. You score 1 if you take "
            "the highest of the whole deck, and 0 if you take another or the deck runs out."
        )

    def start(self) -> Iterator[tuple[float, Turn]]:
        for size in range(1, self.deck_size + 1):
            yield 1 / self.deck_size, Turn(1, True, size)

    def step(self, turn: Turn, action: int) -> Iterator[tuple[float, Turn | None, float, bool]]:
        if action == TAKE:
            # The highest so far is the highest of all if that one is among the cards turned.
            win_chance = turn.leads * turn.card / turn.size
            yield win_chance, None, 1.0, True
            yield 1 - win_chance, None, 0.0, True
        elif turn.card == turn.size:
            yield 1.0, None, 0.0, True
        else:
            card = turn.card + 1
            yield 1 / card, Turn(card, True, turn.size), 0.0, False
            yield 1 - 1 / card, Turn(card, False, turn.size), 0.0, False

    def observe(self, turn: Turn) -> tuple[int, bool]:
        return turn.card, turn.leads

    def describe(self, obs: tuple[int, bool]) -> str:
        card, leads = obs
        return f"card {card} is {'the highest' if leads else 'not the highest'} so far"
