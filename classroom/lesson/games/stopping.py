"""The chapter of the high-card game's three variants. `stopping.js` deals their decks."""

from typing import Any

from ....core.exact.beliefs import BeliefModel
from ....core.exact.solver import Solution
from ....core.game import Game
from ..plain import PlainChapter


class StoppingChapter(PlainChapter):
    """Their states leave out the cards to come, so a deck cannot be dealt from their tables."""

    question = "When should you stop?"

    def __init__(self, game: Game, solution: Solution, gamma: float | None) -> None:
        super().__init__(game, solution, gamma)
        self.dealer, self.caveat = "games/stopping", ""

    @property
    def setup(self) -> dict[str, Any]:
        options, hides_size = self.game.options, isinstance(self.model, BeliefModel)
        return {
            "fewest": 1 if hides_size else int(options["deck_size"]),
            "most": int(options["deck_size"]),
            "picks": int(options.get("picks", 1)),
            "acceptance": float(options.get("acceptance", 1)),
        }

    def view(self, state: int) -> dict[str, Any]:
        _, leads, *_ = self.observations[state]
        return super().view(state) | {"leads": bool(leads)}
