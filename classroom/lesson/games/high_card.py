"""The high-card game's chapter. `high_card.js` turns the cards."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import betabinom

from ....agents.strategies.high_card import best_skip
from ....core.arrays import Floats
from ....core.exact.model import END, move_of_branches
from ....envs.high_card.game import HighCard
from ....envs.high_card.rules import GO_ON, TAKE
from ..chapter import Chapter, Slider, Topic, Variants

_MOST_STOPS, _MOST_TOPICS = 100, 10


class CardChapter(Chapter[HighCard]):
    board = dealer = "games/high_card"
    title = "High card"
    question = "When should you stop?"
    learner_hint = (
        "Watch it learn to let the first cards go, even when they are the highest so far."
    )
    variants = Variants("deck_size", "Deck", {size: f"{size} cards" for size in (10, 30, 100)})

    @classmethod
    def suits(cls, game: HighCard) -> bool:
        return game.deck == "hidden"

    @property
    def rules(self) -> list[str]:
        note = (
            "The numbers on the cards show only their order. Their size tells nothing of the rest."
        )
        return [*super().rules, note]

    @property
    def setup(self) -> dict[str, Any]:
        """The model pays a card's mean worth, so the dealer needs the reward for each rank."""
        game, ranks = self.game, np.arange(1, self.game.deck_size + 1)
        wins = {"best": ranks == 1, "second": ranks == 2, "top": ranks <= game.top}
        rewards = -ranks if game.goal == "rank" else wins[game.goal].astype(int)
        return {"rewards": rewards.tolist(), "showsRank": game.shows_rank}

    @cached_property
    def ending_moments(self) -> Floats:
        """The model pays a card's mean rank. How many later cards beat it is beta-binomial."""
        graph, moments = self.model.graph, super().ending_moments
        if self.game.goal != "rank":
            return moments
        states = move_of_branches(graph) // self.game.actions
        places, ranks = np.array([*map(self._card, states.tolist())]).T
        varies = (graph.leads_to == END) & (places < self.game.deck_size)
        place, rank = places[varies], ranks[varies]
        beaten_by = betabinom(self.game.deck_size - place, rank, place + 1 - rank)
        variance, skewness, excess_kurtosis = beaten_by.stats("vsk")
        third, fourth = -skewness * variance**1.5, (excess_kurtosis + 3) * variance**2
        moments[1:, varies] = variance, third, fourth
        return moments

    def _card(self, state: int) -> tuple[int, int]:
        """Its place in the deck and its rank so far. Where ranks are not shown, 2 is any but 1."""
        node = int(self.model.node_of[state])
        return node + 1, state - int(self.model.graph.first_state[node]) + 1

    def choices(self, state: int) -> list[str | None]:
        is_last = self._card(state)[0] == self.game.deck_size
        words = {GO_ON: None if is_last else "Go on", TAKE: "Take it"}
        return [words[action] for action in sorted(words)]

    def view(self, state: int) -> dict[str, Any]:
        place, rank = self._card(state)
        return {"place": place, "rank": rank}

    def outcome(self, state: int, action: int, branch: int) -> dict[str, Any]:
        return {}

    def topic(self, state: int) -> Topic | None:
        (place, rank), cards = self._card(state), self.game.deck_size
        if rank > 1 or place == cards or place % max(1, cards // _MOST_TOPICS):
            return None
        return Topic(f"Card {place:,}, highest so far", self.choices(state), place)

    @property
    def strategies(self) -> Mapping[str, str]:
        skip = best_skip(self.game)
        skipping = {f"skip:{skip}": f"Skip {skip:,}, then take the next that is highest so far"}
        return {
            "optimal": "Best play",
            **({} if self.slider else skipping),
            "pick:1": "Take the first card",
            "random": "Toss a coin at each card",
        }

    @property
    def slider(self) -> Slider | None:
        if self.game.goal != "best":
            return None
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
