"""Monty Hall's picture, its questions at the terminal, and its chart of a policy."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ...core.arrays import Array
from ...core.display.dialogue import Dialogue, TerminalQuestion, yes_or_no
from ...core.display.display import Display, PolicyChart
from ...core.display.scene import Look, Scene, Tile, listed
from ...core.exact.model import PolicyFn
from ...core.game import Game, model_of
from .game import MontyHall
from .rules import CLOSED, HELD, OPEN

_TILES = {CLOSED: ("", Look.PLAIN), HELD: ("yours", Look.FOCUS), OPEN: ("pizza", Look.FADED)}
_SUMMARY = (
    "Prizes: 1, behind 3 doors. The rest hide stale pizza. The host opens doors that hide pizza."
)


class MontyDialogue(Dialogue):
    def __init__(self, game: Game, summary: str = "") -> None:
        self.game, self.summary = game, summary

    def ask(self, obs: Array) -> TerminalQuestion:
        held, closed = np.flatnonzero(obs == HELD).tolist(), np.flatnonzero(obs == CLOSED).tolist()

        def advice(door: int) -> str:
            verb = "keep" if door in held else "switch to" if held else "pick"
            return f"{verb} door {door + 1}"

        answers = {f"{word}{door + 1}": door for door in held + closed for word in ("", "door ")}
        answers |= {word: door for door in held for word in ("keep", "stay", "stick")}
        if held and len(closed) == 1:
            answers |= dict.fromkeys(["switch", "swap", "change"], closed[0])
            return yes_or_no("switch?", closed[0], held[0], advice, answers)
        prompt = f"which door? ({held[0] + 1} keeps)" if held else f"which door? (1-{len(obs)})"
        return TerminalQuestion(prompt, answers, "the number of a closed door", advice)


class BiasedHostDisplay(Display[Game]):
    """The plain picture, with Monty Hall's questions."""

    def dialogue(self) -> Dialogue:
        return MontyDialogue(self.game)


class MontyDisplay(Display[MontyHall]):
    stat_columns: ClassVar[Mapping[str, tuple[str, str]]] = {"switch_rate": ("switches", "{:.1%}")}
    belief_label = "chance of a prize"

    def scene(self, obs: Array, info: Mapping[str, Any]) -> Scene:
        tiles = [Tile(str(door), *_TILES[status]) for door, status in enumerate(obs.tolist(), 1)]
        held, opened = np.flatnonzero(obs == HELD), np.flatnonzero(obs == OPEN)
        if "prize_doors" not in info:
            shown = f"You hold {listed('door', held)}. Stale pizza behind {listed('door', opened)}."
            return Scene("Monty Hall", tiles, shown if len(held) else "Pick a door.")

        prizes = np.flatnonzero(info["prize_doors"])
        for door in prizes:
            tiles[door] = Tile(str(door + 1), "prize", Look.GOOD, "yours" if door in held else "")
        if not len(held):
            verdict = "That door was open: you lose."
        elif np.isin(prizes, opened).any():
            verdict = "The host showed a prize: you lose."
        else:
            result = "win" if held[0] in prizes else "lose"
            verdict = f"You hold {listed('door', held)}: you {result}."
        return Scene("Monty Hall", tiles, f"{verdict} Prize behind {listed('door', prizes)}.")

    def dialogue(self) -> Dialogue:
        return MontyDialogue(self.game, _SUMMARY)

    def policy_chart(self, policy: PolicyFn) -> PolicyChart:
        model = model_of(self.game)
        observations = np.unique(model.observe(np.arange(len(model.node_of)), 0), axis=0)
        switches = (policy(observations) * (observations == CLOSED)).sum(axis=1)
        holds = observations == HELD
        doors = np.flatnonzero(holds.any(axis=0))
        rates = np.array([switches[holds[:, door]].mean() for door in doors])
        return PolicyChart(
            "Chance of switching", "door held", [str(door + 1) for door in doors], {"": rates}
        )
