"""The high-card game's picture, its questions at the terminal, and its chart of a policy."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ...core.arrays import Array
from ...core.display.dialogue import Dialogue, TerminalQuestion, yes_or_no
from ...core.display.display import Display, PolicyChart
from ...core.display.scene import Look, Scene, Tile
from ...core.exact.model import PolicyFn
from .game import HighCard
from .rules import DECADES, GO_ON, TAKE

_MOVES = "go on", "take it"
_TYPED = {
    **dict.fromkeys(["take", "stop"], TAKE),
    **dict.fromkeys(["skip", "pass", "next", "continue"], GO_ON),
}
_LEGEND = (Look.FOCUS, "the highest so far"), (Look.PLAIN, "not the highest so far")
_LEGEND_OF_ENDINGS = (Look.GOOD, "taken, and it wins"), (Look.BAD, "taken, and it loses")
_LEGEND_OF_SCORES = (Look.GOOD, "the highest of all"), *_LEGEND


def face_of(game: HighCard, observed: float) -> str:
    """Returns the value on a card as text, given how it is observed."""
    if game.deck == "numbered":
        return str(round(observed * game.deck_size))
    if game.deck == "uniform":
        return f"{observed:.4f}"
    value = 10 ** (float(observed) * DECADES)
    return f"{value:,.0f}" if value >= 1e4 else f"{value:.5g}"


class CardDialogue(Dialogue):
    summary = "100 cards are turned one by one, and there is no going back. Take the highest card."

    def __init__(self, game: HighCard) -> None:
        self.game = replace(game, deck="disguised") if game.deck == "hidden" else game

    def ask(self, obs: Array) -> TerminalQuestion:
        return yes_or_no("take it?", TAKE, GO_ON, _MOVES.__getitem__, _TYPED)


class CardDisplay(Display[HighCard]):
    stat_columns: ClassVar[Mapping[str, tuple[str, str]]] = {
        "cards_passed": ("cards passed", "{:,.1f}")
    }

    @property
    def landmarks(self) -> dict[str, float]:
        return {"1/e": 1 / np.e} if self.game.goal == "best" else {}

    def scene(self, obs: Array, info: Mapping[str, Any]) -> Scene:
        game, position, is_highest = self.game, int(info["position"]), obs[1]
        if is_highest:
            standing = "the highest so far"
        elif game.shows_rank:
            standing = f"number {round(1 / obs[2])} so far"
        else:
            standing = "not the highest so far"
        if game.deck == "hidden":
            face, caption = f"card {position:,}", f"This card is {standing}."
        else:
            face = face_of(game, obs[-2])
            highest = "" if is_highest else f" Highest: {face_of(game, obs[-1])}."
            caption = f"{face} is {standing}.{highest}"
        look = Look.FOCUS if is_highest else Look.PLAIN
        legend: tuple[tuple[Look, str], ...] = _LEGEND
        if "rank" in info:
            rank = int(info["rank"])
            won = {"second": rank == 2, "top": rank <= game.top}.get(game.goal, rank == 1)
            verdict = (": you win." if won else ": you lose.") if game.win_or_lose else "."
            caption = f"You took card {position:,}, number {rank:,} in the whole deck{verdict}"
            look = Look.GOOD if won else Look.BAD if game.win_or_lose else look
            legend = _LEGEND_OF_ENDINGS if game.win_or_lose else _LEGEND_OF_SCORES
        tiles = [
            Tile(f"{position - 1:,}", "gone", Look.FADED),
            Tile(face, "", look),
            Tile(f"{game.deck_size - position:,}", "to come", Look.FADED),
        ]
        return Scene(f"Card {position:,} of {game.deck_size:,}", tiles, caption, legend)

    def move_in_words(self, action: int) -> str:
        return f"Your move: {_MOVES[action]}"

    def dialogue(self) -> Dialogue:
        return CardDialogue(self.game)

    def policy_chart(self, policy: PolicyFn) -> PolicyChart:
        """Charts the chance of taking the highest card so far, at up to 200 places in the deck."""
        game = self.game
        cards = np.unique(np.linspace(1, max(game.deck_size - 1, 1), 200).round())
        observations = game.blank_observations(len(cards)) + 1
        observations[:, 0] = cards / game.deck_size
        curves = {}
        if game.deck == "hidden":
            curves[""] = policy(observations)[:, TAKE]
        else:
            for face in 0.7, 0.85, 0.95:
                numbered = round(face * game.deck_size) / game.deck_size
                observations[:, -2:] = numbered if game.deck == "numbered" else face
                curves[f"value {face}"] = policy(observations)[:, TAKE]
        return PolicyChart(
            "Chance of taking the highest card so far", "card", cards.tolist(), curves
        )
