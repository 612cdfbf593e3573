"""The bar brawl's picture, its questions at the terminal, and its chart of a policy."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ...core.arrays import Array
from ...core.display.dialogue import Dialogue, TerminalQuestion
from ...core.display.display import Display, PolicyChart
from ...core.display.scene import Look, Scene, Tile
from ...core.exact.model import PolicyFn
from ...core.exact.occupancy import policy_occupancy
from ...core.game import model_of
from .game import BarBrawl
from .rules import DONT_KNOW, FIGHT, NO_FIGHT

_WORDS = ("no fight", "fight", "I don't know")
_TYPED = {
    **dict.fromkeys(["n", "no", "no fight"], NO_FIGHT),
    **dict.fromkeys(["y", "yes", "f", "fight"], FIGHT),
    **dict.fromkeys(["?", "idk", "don't know", "unsure"], DONT_KNOW),
}


class BarDialogue(Dialogue):
    summary = (
        "A fight breaks out when the instigator is in and the peacemaker is not. A right answer "
        'scores 1. "I don\'t know" scores 0 and shows what happened. A wrong answer costs 12 and '
        "ends the game."
    )

    def __init__(self, game: BarBrawl) -> None:
        self.game = replace(game, suspects=True)  # So that hints can use all the evidence.

    def ask(self, obs: Array) -> TerminalQuestion:
        expected = 'y, n, or ? for "I don\'t know"'
        return TerminalQuestion("fight? (y/n/?)", _TYPED, expected, _WORDS.__getitem__)


class BarDisplay(Display[BarBrawl]):
    stat_columns: ClassVar[Mapping[str, tuple[str, str]]] = {
        "dont_knows": ("don't knows", "{:,.2f}"),
        "wrong": ("wrong", "{:.3%}"),
    }

    @property
    def option_in_place_of_memory(self) -> str | None:
        game = self.game
        has_fixed_crowds = game.crowd == "adversary" or game.attendance in (0, 1)
        return None if game.suspects or has_fixed_crowds or game.evenings == 1 else "suspects=True"

    def scene(self, obs: Array, info: Mapping[str, Any]) -> Scene:
        game = self.game
        crowd, (clock, calm, fought) = obs[: game.patrons], obs[game.patrons : game.patrons + 3]
        evenings_over = round(clock * game.evenings)
        news = "Last evening: a fight. " if fought else "Last evening: no fight. " if calm else ""
        if "wrong" not in info:
            tiles = [
                Tile(str(patron), *(("in", Look.FOCUS) if present else ("out", Look.FADED)))
                for patron, present in enumerate(crowd, 1)
            ]
            if game.suspects:
                news += f"Pairs still possible: {int(obs[-game.pairs :].sum()):,}. "
            title = f"Evening {evenings_over + 1:,} of {game.evenings:,}"
            return Scene(title, tiles, f"{news}Will there be a fight?")

        instigator, peacemaker = int(info["instigator"]), int(info["peacemaker"])
        tiles = [Tile(str(patron + 1), "", Look.FADED) for patron in range(game.patrons)]
        tiles[instigator] = Tile(str(instigator + 1), "fights", Look.BAD)
        tiles[peacemaker] = Tile(str(peacemaker + 1), "calms", Look.GOOD)
        caption = (
            f"{news}The instigator was {instigator + 1} and the peacemaker {peacemaker + 1}. "
            f'"I don\'t know"s: {info["dont_knows"]:,}.'
        )
        title = f"Wrong on evening {evenings_over:,}" if info["wrong"] else "Closing time"
        return Scene(title, tiles, caption)

    def move_in_words(self, action: int) -> str:
        return f"Your answer: {_WORDS[action]}"

    def dialogue(self) -> Dialogue:
        return BarDialogue(self.game)

    def policy_chart(self, policy: PolicyFn) -> PolicyChart:
        game = self.game
        model = model_of(game)
        answers = np.zeros((game.evenings, 3))
        for occupancy in policy_occupancy(model, policy):
            clock = model.observe(occupancy.states, occupancy.stage)[:, game.patrons]
            np.add.at(answers, np.rint(clock * game.evenings).astype(int), occupancy.flow)
        evenings = list(range(1, game.evenings + 1))
        return PolicyChart(
            'Chance of "I don\'t know"', "evening", evenings, {"": answers[:, DONT_KNOW]}
        )
