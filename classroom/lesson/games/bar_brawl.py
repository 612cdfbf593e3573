"""The bar brawl's chapter. `bar_brawl.js` draws the patrons."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ....envs.bar_brawl.game import BarBrawl
from ....envs.bar_brawl.knowledge import would_fight
from ....envs.bar_brawl.rules import DONT_KNOW, FIGHT, NO_FIGHT
from ..chapter import Chapter, EstimateRow, Variants

_ANSWERS = {NO_FIGHT: "No fight", FIGHT: "Fight", DONT_KNOW: "I don't know"}
_RULED_OUT, _SAYS_CALM, _SAYS_FIGHT = "-", "c", "f"


class BarChapter(Chapter[BarBrawl]):
    board = dealer = "games/bar_brawl"
    title = "Bar brawl"
    question = "When should you say “I don't know”?"
    learner_hint = (
        "It sees who is in and which pairs are still possible, but not what those mean. "
        "Watch it learn to answer only when they agree."
    )
    variants = Variants("patrons", "Bar", {4: "4 patrons", 3: "3 patrons"})
    fixed_options: ClassVar[Mapping[str, Any]] = {"suspects": True}

    @classmethod
    def suits(cls, game: BarBrawl) -> bool:
        return game.crowd == "random"

    @cached_property
    def _predictions(self) -> list[str]:
        """[state]: a letter for each (instigator, peacemaker) pair, which gives its prediction."""
        crowds = self.observations[:, : self.game.patrons] > 0
        possible = self.observations[:, -self.game.pairs :] > 0
        letters = np.where(would_fight(crowds), _SAYS_FIGHT, _SAYS_CALM)
        return ["".join(row) for row in np.where(possible, letters, _RULED_OUT).tolist()]

    def choices(self, state: int) -> list[str | None]:
        return [_ANSWERS[action] for action in sorted(_ANSWERS)]

    def view(self, state: int) -> dict[str, Any]:
        crowd = self.observations[state, : self.game.patrons].astype(int).tolist()
        return {"crowd": "".join(map(str, crowd)), "pairs": self._predictions[state]}

    def outcome(self, state: int, action: int, branch: int) -> dict[str, Any]:
        return {"fight": branch == FIGHT}

    def estimate_row(self, state: int) -> EstimateRow:
        predictions, answers = self._predictions[state], self.choices(state)
        if _SAYS_CALM not in predictions:
            return EstimateRow("All pairs left say “fight”", answers, order=0)
        if _SAYS_FIGHT not in predictions:
            return EstimateRow("All pairs left say “no fight”", answers, order=1)
        return EstimateRow("The pairs left disagree", answers, order=2)

    @property
    def strategies(self) -> Mapping[str, str]:
        return {
            "enumeration": "Answer only when all pairs agree",
            "majority": "Guess what most pairs say",
            "never-sure": "Always say “I don't know”",
            "random": "Answer at random",
        }

    @property
    def training_games(self) -> int:
        return 300_000 if self.game.patrons > 3 else 10_000

    @property
    def learner_discount(self) -> float:
        """No lookahead, because each answer is paid at once and later rewards only add noise."""
        return 0.0
