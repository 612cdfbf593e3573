"""The bar brawl's chapter. `bar_brawl.js` draws the patrons."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ....envs.bar_brawl.game import BarBrawl
from ....envs.bar_brawl.knowledge import would_fight
from ....envs.bar_brawl.rules import DONT_KNOW, FIGHT, NO_FIGHT
from ..chapter import Chapter, Topic, Variants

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
    def _verdicts(self) -> list[str]:
        """[state]: a letter for each pair, which says what it predicts or that it is ruled out."""
        crowds = self.observations[:, : self.game.patrons] > 0
        possible = self.observations[:, -self.game.pairs :] > 0
        says = np.where(would_fight(crowds), _SAYS_FIGHT, _SAYS_CALM)
        return ["".join(row) for row in np.where(possible, says, _RULED_OUT).tolist()]

    def choices(self, state: int) -> list[str | None]:
        return [_ANSWERS[action] for action in sorted(_ANSWERS)]

    def view(self, state: int) -> dict[str, Any]:
        crowd = self.observations[state, : self.game.patrons].astype(int).tolist()
        return {"crowd": "".join(map(str, crowd)), "pairs": self._verdicts[state]}

    def outcome(self, state: int, action: int, branch: int) -> dict[str, Any]:
        return {"fight": branch == FIGHT}

    def topic(self, state: int) -> Topic:
        verdicts, answers = self._verdicts[state], self.choices(state)
        if _SAYS_CALM not in verdicts:
            return Topic("All pairs left say “fight”", answers, place=0)
        if _SAYS_FIGHT not in verdicts:
            return Topic("All pairs left say “no fight”", answers, place=1)
        return Topic("The pairs left disagree", answers, place=2)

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
        """Each answer pays at once, and looking further ahead would only add noise."""
        return 0.0
