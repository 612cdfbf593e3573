"""The chapter of the high-card game's three variants. `stopping.js` deals their decks."""

from typing import Any

from ....core.exact.beliefs import BeliefModel
from ..plain import TableChapter


class StoppingChapter(TableChapter):
    """A plain chapter with its own dealer, since these games' states omit the cards to come."""

    dealer = "games/stopping"
    question = "When should you stop?"

    @property
    def setup(self) -> dict[str, Any]:
        options, hides_deck_size = self.game.options, isinstance(self.model, BeliefModel)
        return {
            "fewest": 1 if hides_deck_size else int(options["deck_size"]),
            "most": int(options["deck_size"]),
            "picks": int(options.get("picks", 1)),
            "acceptance": float(options.get("acceptance", 1)),
        }

    def view(self, state: int) -> dict[str, Any]:
        _, is_highest_so_far, *_ = self.observations[state]
        return super().view(state) | {"leads": bool(is_highest_so_far)}
