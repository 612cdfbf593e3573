"""The high-card game's options."""

from dataclasses import dataclass

from ...core.checks import one_of, whole_number
from ...core.options import Options, option
from .rules import DECKS, GOALS


@dataclass(frozen=True)
class CardOptions(Options):
    id = "HighCard-v0"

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
        if self.goal != "top" and self.top != CardOptions.top:
            raise ValueError(f"top is for goal='top', and does nothing for goal={self.goal!r}")
        if self.goal == "second" and self.deck_size < 2:
            raise ValueError("goal='second' needs a deck_size of 2 or more")
        if self.goal == "value" and self.deck != "uniform":
            raise ValueError(f"goal='value' needs deck='uniform', not deck={self.deck!r}")

    @property
    def shows_rank(self) -> bool:
        return self.goal in ("second", "top", "rank")

    @property
    def win_or_lose(self) -> bool:
        return self.goal not in ("rank", "value")
