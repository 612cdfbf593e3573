"""The chapter of the high-card game's three variants. `stopping.js` deals their decks."""

from typing import Any

from ....core.exact.beliefs import BeliefModel
from ....core.exact.model import Model
from ....core.game import Game
from ....core.objective import Objective
from ..plain import PlainChapter


class StoppingChapter(PlainChapter):
    """Their states leave out the cards to come, so a deck cannot be dealt from their tables."""

    question = "When should you stop?"

    def __init__(self, game: Game, model: Model, objective: Objective) -> None:
        super().__init__(game, model, objective)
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
