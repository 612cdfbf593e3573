"""The narrators of knowwhen's games, which describe each move to a language model."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.exact.model import Model
from ..core.game import Game
from ..core.text.narrator import Narrator
from . import stories
from .bar_brawl.game import BarBrawl
from .bar_brawl.knowledge import all_pairs
from .bar_brawl.rules import DONT_KNOW, FIGHT
from .high_card.display import face_of
from .high_card.game import HighCard
from .monty_hall.rules import HELD, OPEN


def _name_each(noun: str, flags: Iterable[Any]) -> str:
    """Returns "door 2 and door 3". The noun is repeated, as a story finds labels by it."""
    *others, last = [f"{noun} {n}" for n, flag in enumerate(flags, 1) if flag] or [f"no {noun}"]
    return f"{', '.join(others)} and {last}" if others else last


class DoorsNarrator(Narrator[Game]):
    stories = stories.DOORS

    def scene(self, obs: Array) -> str:
        if HELD not in obs:
            return "You have not picked a door yet."
        held, opened = _name_each("door", obs == HELD), _name_each("door", obs == OPEN)
        return f"You hold {held}. The host has opened {opened}, and no prize was there."


class StoppingNarrator(Narrator[Game]):
    stories = stories.CARDS


class SaleNarrator(Narrator[Game]):
    stories = stories.SALES


class CardNarrator(Narrator[HighCard]):
    stories = stories.CARDS
    action_names = "go on", "take"

    def needs_past(self, model: Model | None) -> bool:
        return self.game.deck != "hidden"

    def scene(self, obs: Array) -> str:
        game = self.game
        card = f"Card {round(float(obs[0]) * game.deck_size):,} of {game.deck_size:,}"
        value = "" if game.deck == "hidden" else f" has the value {face_of(game, obs[-2])}, and"
        if obs[1]:
            return f"{card}{value} is the highest so far."
        if game.shows_rank:
            return f"{card}{value} is number {round(1 / float(obs[2])):,} so far, from the highest."
        return f"{card}{value} is not the highest so far."


class BarNarrator(Narrator[BarBrawl]):
    stories = stories.BARS
    action_names = "no fight", "fight", "I don't know"

    def needs_past(self, model: Model | None) -> bool:
        return not self.game.suspects

    def scene(self, obs: Array) -> str:
        game, crowd = self.game, obs[: self.game.patrons].tolist()
        evening = round(float(obs[game.patrons]) * game.evenings) + 1
        verb = "are" if sum(crowd) > 1 else "is"
        text = f"Evening {evening:,}: {_name_each('patron', crowd)} {verb} in."
        if not game.suspects:
            return text
        pairs = np.column_stack(all_pairs(game.patrons))[obs[-game.pairs :] > 0] + 1
        listed = ", ".join(f"(patron {first}, patron {second})" for first, second in pairs.tolist())
        return f"{text} The pairs still possible, each with its instigator first, are {listed}."

    def outcome(self, action: int, reward: float, next_obs: Array) -> str:
        # Play has gone on, so an answer was right.
        fought = next_obs[self.game.patrons + 2] if action == DONT_KNOW else action == FIGHT
        return "There was a fight." if fought else "There was no fight."
