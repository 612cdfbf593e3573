"""The high-card game with more than one pick."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..core.display.scene import counted
from ..core.problem import Problem

GO_ON, TAKE = range(2)


class Turn(NamedTuple):
    card: int
    leads: bool  # Whether this card is the highest so far.
    picks_left: int
    holds_leader: bool  # Whether the highest of the earlier cards was taken.


@dataclass(frozen=True)
class HighCardPicks(Problem):
    """Cards are turned one by one. Take up to `picks` of them, and win if one is the highest.

    Action: `Discrete(2)`: 0 go on, 1 take.
    Observation: `Box`: the card's number from 1; 1 if it is the highest so far; the picks left;
        and 1 if you hold the highest of the earlier cards.
    Reward: 1 if you end with the highest card of the deck, else 0.
    Episode end: after your last pick, or the last card.
    Arguments: `deck_size`, `picks`.
    """

    deck_size: int = field(default=10, metadata={"meaning": "1 to 5,000"})
    picks: int = field(default=2, metadata={"meaning": "1 to 10"})
    actions = ("go on", "take")

    def __post_init__(self) -> None:
        for name, most in ("deck_size", 5000), ("picks", 10):
            if (given := getattr(self, name)) not in range(1, most + 1):
                raise ValueError(f"{name} must be a whole number from 1 to {most:,}, not {given!r}")

    def rules(self) -> str:
        return (
            f"A shuffled deck of {counted(self.deck_size, 'card')} is turned one card at a time. "
            "No two are equal, and all that you learn of a card is whether it is the highest so "
            "far.\n\nTake the card just turned, or go on. There is no going back. You may take "
            f"up to {counted(self.picks, 'card')}. You score 1 if you take the highest of the "
            "whole deck, and else 0."
        )

    def start(self) -> Iterator[tuple[float, Turn]]:
        yield 1.0, Turn(1, True, self.picks, False)

    def step(self, turn: Turn, action: int) -> Iterator[tuple[float, Turn | None, float, bool]]:
        picks_left = turn.picks_left - (action == TAKE)
        holds_leader = action == TAKE if turn.leads else turn.holds_leader
        if picks_left == 0 or turn.card == self.deck_size:
            # The highest so far is the highest of all if that one is among the cards turned.
            win_chance = holds_leader * turn.card / self.deck_size
            yield win_chance, None, 1.0, True
            yield 1 - win_chance, None, 0.0, True
        else:
            card = turn.card + 1
            yield 1 / card, Turn(card, True, picks_left, holds_leader), 0.0, False
            yield 1 - 1 / card, Turn(card, False, picks_left, holds_leader), 0.0, False

    def describe(self, turn: Turn) -> str:
        standing = "the highest" if turn.leads else "not the highest"
        picks = "1 pick" if turn.picks_left == 1 else f"{turn.picks_left} picks"
        hand = ", holding the highest before it" if turn.holds_leader else ""
        return f"card {turn.card} is {standing} so far, with {picks} left{hand}"
