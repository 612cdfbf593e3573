"""The high-card game's chapter. `high_card.js` turns the cards."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....agents.strategies.high_card import best_skip
from ....envs.high_card.game import HighCard
from ....envs.high_card.rules import GO_ON, TAKE
from ..chapter import Chapter, Slider, Topic, Variants

_MOST_STOPS, _MOST_TOPICS = 100, 10


class CardChapter(Chapter[HighCard]):
    board = "games/high_card"
    title = "High card"
    question = "When should you stop?"
    learner_hint = (
        "Watch it learn to let the first cards go, even when they are the highest so far."
    )
    variants = Variants("deck_size", "Deck", {size: f"{size} cards" for size in (10, 30, 100)})

    @classmethod
    def suits(cls, game: HighCard) -> bool:
        return game.goal == "best" and game.deck == "hidden"

    def _card(self, state: int) -> tuple[int, bool]:
        """Its place in the deck, and whether it is the highest so far."""
        share, leads = self.observations[state].tolist()
        return round(share * self.game.deck_size), bool(leads)

    def choices(self, state: int) -> list[str | None]:
        is_last = self._card(state)[0] == self.game.deck_size
        words = {GO_ON: None if is_last else "Go on", TAKE: "Take it"}
        return [words[action] for action in sorted(words)]

    def view(self, state: int) -> dict[str, Any]:
        place, leads = self._card(state)
        return {"place": place, "leads": leads, "deckSize": self.game.deck_size}

    def outcome(self, state: int, action: int, branch: int) -> dict[str, Any]:
        return {}

    def topic(self, state: int) -> Topic | None:
        (place, leads), cards = self._card(state), self.game.deck_size
        if not leads or place == cards or place % max(1, cards // _MOST_TOPICS):
            return None
        return Topic(f"Card {place:,}, highest so far", self.choices(state), place)

    @property
    def strategies(self) -> Mapping[str, str]:
        return {
            "optimal": "Best play",
            "pick:1": "Take the first card",
            "random": "Toss a coin at each card",
        }

    @property
    def slider(self) -> Slider:
        spread = np.linspace(0, self.game.deck_size - 1, _MOST_STOPS).round().astype(int).tolist()
        numbers = sorted({*spread, best_skip(self.game)})
        return Slider(
            "skip",
            title="Skip some cards first",
            label="Cards to skip",
            note="After those, it takes the next card that is the highest so far.",
            numbers=numbers,
            start=numbers[len(numbers) // 10],
        )

    @property
    def training_games(self) -> int:
        return min(100 * self.game.deck_size**2, 500_000)
