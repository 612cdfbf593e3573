"""The threshold rules for the stopping games that are written as problems.

Each threshold comes from the game's own theory and not from the solver, so that `compare` shows
two independent answers side by side.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Ints
from ...core.checks import whole_number
from ...core.engine.jit import jit_struct
from ...core.engine.rules import HasActionCount
from ...core.game import Game
from ..compiled_agent import CompiledAgent
from .high_card import Skipper
from .playbook import Recipe, Strategies


@jit_struct
class SkipperWithPicks(NamedTuple):
    """Takes a leading card once enough have passed. It observes (card, leads, picks left)."""

    passed: Ints  # [picks left]: the cards to let pass before taking one that leads.

    def act(self, actions: HasActionCount, obs: Array, mask: Array, memory: Ints) -> int:
        picks_left = min(max(int(obs[2]), 0), len(self.passed) - 1)
        return int(obs[0] > self.passed[picks_left] and obs[1] > 0)


@jit_struct
class Reservation(NamedTuple):
    """Accepts the first offer of at least the reservation price."""

    price: int

    def act(self, actions: HasActionCount, obs: Array, mask: Array, memory: Ints) -> int:
        return int(obs[0] >= self.price)


def _skip(game: Game, cards: float) -> CompiledAgent:
    passed = whole_number("K in skip:K", cards, 0, int(game.options["deck_size"]) - 1)
    return CompiledAgent(game, Skipper(passed + 0.5, wants_leader=True))


def _best_skip(payoff: Floats, acceptance: float = 1) -> int:
    """Returns the best number of cards to skip, by backward induction.

    `payoff[k - 1]` is the value of getting card k when it leads, which it does with chance 1 / k.
    So going for every leader from card k on is worth V(k) = V(k+1) + acceptance / k * (payoff -
    V(k+1)).
    """
    value, best_value, best = 0.0, -1.0, 0
    for card in range(len(payoff), 0, -1):
        value += acceptance / card * (payoff[card - 1] - value)
        if value >= best_value:
            best_value, best = value, card - 1
    return best


def _skip_for_unknown_size(game: Game) -> int:
    """Presman and Sonin's rule, which passes about 1 / e**2 of the largest deck."""
    cards = np.arange(1, game.options["deck_size"] + 1)
    return _best_skip(cards * np.cumsum(1 / cards[::-1])[::-1] / len(cards))


def _skip_for_refusal(game: Game) -> int:
    """Smith's rule, which passes about p ** (1 / (1 - p)) of the deck when p is the acceptance."""
    cards = np.arange(1, game.options["deck_size"] + 1)
    return _best_skip(cards / len(cards), game.options["acceptance"])


def _skipping(best_skip: Callable[[Game], int]) -> Strategies:
    recipes = {
        "skip": Recipe("skip:K with the best K", lambda game: _skip(game, best_skip(game))),
        "skip:K": Recipe("passes K cards, then goes for any that is the highest so far", _skip),
    }
    return Strategies(recipes, lambda game: ["random", f"skip:{best_skip(game)}"])


def _thresholds(game: Game) -> CompiledAgent:
    """Gilbert and Mosteller's rule: the more picks are left, the sooner one is used."""
    cards, picks = int(game.options["deck_size"]), int(game.options["picks"])
    passed = np.zeros(picks + 1, np.int64)
    later = np.zeros(picks + 1)  # [picks left]: the chance of winning with a card after this one.
    for card in range(cards, 0, -1):
        gain = card / cards + later[:-1] - later[1:]  # From taking this card, if it leads.
        passed[1:] += gain < 0
        later[1:] += np.maximum(gain, 0) / card
    return CompiledAgent(game, SkipperWithPicks(passed))


def _reserve(game: Game, price: float) -> CompiledAgent:
    return CompiledAgent(game, Reservation(whole_number("R in reserve:R", price, 1)))


def _reservation_price(game: Game) -> int:
    """Returns the least R for which E[max(offer - R, 0)] is at most the cost of another offer."""
    highest, cost = int(game.options["highest"]), game.options["cost"]
    return next(
        price
        for price in range(1, highest + 1)
        if (highest - price) * (highest - price + 1) / 2 / highest <= cost
    )


PICKS = Strategies(
    {
        "thresholds": Recipe("passes more cards, the fewer picks are left", _thresholds),
        "skip:K": Recipe("passes K cards, then takes each that is the highest so far", _skip),
    },
    lambda game: ["random", "thresholds"],
)
UNKNOWN_SIZE = _skipping(_skip_for_unknown_size)
REFUSAL = _skipping(_skip_for_refusal)
HOUSE_SELLING = Strategies(
    {
        "reserve": Recipe(
            "reserve:R with the best R", lambda game: _reserve(game, _reservation_price(game))
        ),
        "reserve:R": Recipe("sells at the first offer of R or more", _reserve),
    },
    lambda game: ["random", f"reserve:{_reservation_price(game)}"],
)
