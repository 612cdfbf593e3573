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
from ..chapter import Chapter, EstimateRow, Slider, Variants

_SLIDER_POSITIONS, _ESTIMATE_ROWS = 100, 10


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
        """The reward for each rank in the deck, since the model holds only mean rewards."""
        game, ranks = self.game, np.arange(1, self.game.deck_size + 1)
        wins = {"best": ranks == 1, "second": ranks == 2, "top": ranks <= game.top}
        rewards = -ranks if game.goal == "rank" else wins[game.goal].astype(int)
        return {"rewards": rewards.tolist(), "showsRank": game.shows_rank}

    @cached_property
    def final_reward_moments(self) -> Floats:
        """The moments of a card's final rank. The number of higher cards left is beta-binomial."""
        graph, moments = self.model.graph, super().final_reward_moments
        if self.game.goal != "rank":
            return moments
        states = move_of_branches(graph) // self.game.actions
        places, ranks = np.array([self._place_and_rank(state) for state in states.tolist()]).T
        varies = (graph.leads_to == END) & (places < self.game.deck_size)
        place, rank = places[varies], ranks[varies]
        beaten_by = betabinom(self.game.deck_size - place, rank, place + 1 - rank)
        variance, skewness, excess_kurtosis = beaten_by.stats("vsk")
        third, fourth = -skewness * variance**1.5, (excess_kurtosis + 3) * variance**2
        moments[1:, varies] = variance, third, fourth
        return moments

    def _place_and_rank(self, state: int) -> tuple[int, int]:
        """Returns the card's position and its rank so far, which is 1 or 2 if ranks are hidden."""
        node = int(self.model.node_of[state])
        return node + 1, state - int(self.model.graph.first_state[node]) + 1

    def choices(self, state: int) -> list[str | None]:
        is_last = self._place_and_rank(state)[0] == self.game.deck_size
        words = {GO_ON: None if is_last else "Go on", TAKE: "Take it"}
        return [words[action] for action in sorted(words)]

    def view(self, state: int) -> dict[str, Any]:
        place, rank = self._place_and_rank(state)
        return {"place": place, "rank": rank}

    def estimate_row(self, state: int) -> EstimateRow | None:
        (place, rank), cards = self._place_and_rank(state), self.game.deck_size
        if rank > 1 or place == cards or place % max(1, cards // _ESTIMATE_ROWS):
            return None
        return EstimateRow(f"Card {place:,}, highest so far", self.choices(state), place)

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
        evenly_spaced = np.linspace(0, self.game.deck_size - 1, _SLIDER_POSITIONS)
        numbers = sorted({*evenly_spaced.round().astype(int).tolist(), best_skip(self.game)})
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
