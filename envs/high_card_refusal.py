"""The high-card game in which a card that you ask for may be refused."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Real

from ..core.display.scene import counted
from ..core.problem import Problem

GO_ON, ASK = range(2)
State = tuple[int, bool]  # The card's number, and whether it is the highest so far.


@dataclass(frozen=True)
class HighCardRefusal(Problem):
    """Get the highest card, though a card that you ask for is yours only with some chance.

    Action: `Discrete(2)`: 0 go on, 1 ask for this card. If it is refused, play goes on.
    Observation: `Box`: the card's number from 1, and 1 if it is the highest so far.
    Reward: 1 for getting the highest card, else 0.
    Episode end: when you get a card, or the deck runs out, which loses.
    Arguments: `deck_size`, and `acceptance`, the chance that you get a card that you ask for.
    """

    deck_size: int = field(default=10, metadata={"meaning": "1 to 100,000"})
    acceptance: float = field(
        default=0.5, metadata={"meaning": "chance that you get a card that you ask for"}
    )
    actions = ("go on", "ask")

    def __post_init__(self) -> None:
        if self.deck_size not in range(1, 100_001):
            raise ValueError(
                f"deck_size must be a whole number from 1 to 100,000, not {self.deck_size!r}"
            )
        if not (isinstance(self.acceptance, Real) and 0 <= self.acceptance <= 1):
            raise ValueError(f"acceptance must be a number from 0 to 1, not {self.acceptance!r}")

    def rules(self) -> str:
        return (
            f"A shuffled deck of {counted(self.deck_size, 'card')} is turned one card at a time. "
            "No two are equal, and all that you learn of a card is whether it is the highest so "
            "far.\n\nAsk for the card just turned, or go on. There is no going back. If you ask, "
            f"you get it with the chance {float(self.acceptance):.10g}, which ends the game. If "
            "you are refused, play goes on with the next card. You score 1 if you get the highest "
            "of the whole deck, and 0 if you get another or none."
        )

    def start(self) -> Iterator[tuple[float, State]]:
        yield 1.0, (1, True)

    def step(self, state: State, action: int) -> Iterator[tuple[float, State | None, float, bool]]:
        card, leads = state
        get_chance = self.acceptance if action == ASK else 0.0
        # The highest so far is the highest of all if that one is among the cards turned.
        win_chance = leads * card / self.deck_size
        yield get_chance * win_chance, None, 1.0, True
        yield get_chance * (1 - win_chance), None, 0.0, True
        if card == self.deck_size:
            yield 1 - get_chance, None, 0.0, True
        else:
            yield (1 - get_chance) / (card + 1), (card + 1, True), 0.0, False
            yield (1 - get_chance) * card / (card + 1), (card + 1, False), 0.0, False

    def describe(self, state: State) -> str:
        card, leads = state
        return f"card {card} is {'the highest' if leads else 'not the highest'} so far"
