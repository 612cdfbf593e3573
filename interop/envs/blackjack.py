"""A model of Gymnasium's Blackjack, which has no `P` and too many hands to list."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.display.grid import Grid
from ...core.exact.model import Model
from ...core.game import model_of
from ...core.objective import Objective
from ...core.outline import Identity
from ...core.problem import Problem
from ...core.problems.games import TabledProblem, game_of
from ...core.tabled_game import TabledGame

NATURAL = "natural"  # A fourth item in a state, if the first two cards make 21.
_CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}  # The deck is endless.
_DEALER_STICKS, _BUST, _DEALERS_NATURAL = 17, 0, 22

Hand = tuple[int, int]  # The total, and 1 if an ace counts as 11 in it.


def _with_card(hand: Hand, card: int) -> Hand:
    lowest = hand[0] - 10 * hand[1] + card
    is_usable = (hand[1] or card == 1) and lowest <= 11
    return lowest + 10 * is_usable, int(is_usable)


@cache
def _dealers_results(hand: Hand, cards: int = 1) -> dict[int, float]:
    """Returns the chance of each total that the dealer ends with, from a hand of so many cards."""
    if hand[0] >= _DEALER_STICKS:
        total = _DEALERS_NATURAL if (hand[0], cards) == (21, 2) else hand[0]
        return {_BUST if hand[0] > 21 else total: 1}
    results = defaultdict[int, float](float)
    for card, chance in _CARDS.items():
        for result, later in _dealers_results(_with_card(hand, card), min(cards + 1, 3)).items():
            results[result] += chance * later
    return results


@dataclass(frozen=True)
class Blackjack(Problem):
    """A state is the player's total, the dealer's card and whether the player has a usable ace."""

    natural: bool
    sab: bool
    actions = "stick", "hit"
    observation_space = spaces.MultiDiscrete([32, 11, 2])

    def rules(self) -> str:
        bonus = " A win with 21 from your first two cards scores 1.5." if self.natural else ""
        if self.sab:
            bonus = " With 21 from your first two cards you win, unless the dealer has that too."
        return (
            "You and the dealer get two cards each from an endless deck, and you see one of the "
            "dealer's. A picture counts 10. An ace counts 11, and is called usable, unless that "
            "takes the total past 21, and then it counts 1.\n\n"
            "Hit to take another card, or stick. If you go past 21, you lose. Once you stick, the "
            "dealer draws to 17 or more, and loses by going past 21. Otherwise the higher total "
            f"wins. You score 1 for a win, 0 for a draw and -1 for a loss.{bonus}"
        )

    def start(self) -> Iterator[tuple[float, Hashable]]:
        for first, second, shown in product(_CARDS, repeat=3):
            total, has_ace = _with_card(_with_card((0, 0), first), second)
            chance = _CARDS[first] * _CARDS[second] * _CARDS[shown]
            state = total, shown, has_ace
            yield chance, (*state, NATURAL) if total == 21 else state

    def step(self, state: Any, action: int, /) -> Iterator[tuple[float, Any, float, bool]]:
        total, shown, has_ace = state[:3]
        if action:
            for card, chance in _CARDS.items():
                after, usable = _with_card((total, has_ace), card)
                yield chance, (after, shown, usable), -(after > 21), after > 21
        else:
            for result, chance in _dealers_results(_with_card((0, 0), shown)).items():
                yield chance, None, self._reward(total, NATURAL in state, result), True

    def _reward(self, total: int, is_natural: bool, dealers: int) -> float:
        if self.sab and is_natural and dealers != _DEALERS_NATURAL:
            return 1
        outcome = float(np.sign(total - min(dealers, 21)))
        return 1.5 if self.natural and not self.sab and is_natural and outcome == 1 else outcome

    def observe(self, state: Any, /) -> Any:
        return state[:3]


@lru_cache(maxsize=4)
def _enumerated(natural: bool, sab: bool) -> TabledProblem:
    game = game_of(Blackjack(natural, sab))
    assert isinstance(game, TabledProblem)
    return game


class BlackjackGame(TabledGame):
    """The table of the `Blackjack` problem, under the id and the options of a user's env."""

    def __init__(self, identity: Identity, env: Any) -> None:
        listed = _enumerated(bool(getattr(env, "natural", False)), bool(getattr(env, "sab", False)))
        super().__init__(identity, listed.observation_space, listed.table)
        self._states, self._rules_in_words = listed.states, listed.rules_in_words

    @property
    def rules_in_words(self) -> str:
        return self._rules_in_words

    @property
    def states(self) -> Sequence[Hashable]:
        return self._states

    @property
    def action_names(self) -> tuple[str, ...]:
        return Blackjack.actions

    def describe_observation(self, number: int) -> str:
        total, shown, has_ace = self.table.observations[number]
        card = "an ace" if shown == 1 else shown
        return f"{total} with {'a' if has_ace else 'no'} usable ace, against {card}"

    def model_of_knowledge(self, objective: Objective) -> Model:
        """Returns the model over states. A natural looks like any 21, but the player knows it."""
        return model_of(self)

    @property
    def grid(self) -> Grid:
        total, shown, has_ace = self.table.observations.T
        cells, names = np.column_stack([21 - total, shown - 1]), ("no usable ace", "usable ace")
        return Grid(range(21, 3, -1), range(1, 11), cells, (None, None), {}, has_ace, names)
