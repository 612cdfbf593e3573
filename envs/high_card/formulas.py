"""The optimal stopping rules at any deck size."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.engine.lazy import lazy_kernel
from .options import CardOptions

_MOST_WORK = 2e9  # Of the recursion for goal="top", which takes deck_size * top steps.
_SUMMED_TERMS = 1000


class Rule(NamedTuple):
    """Takes card k if the number that it `reads` is from `lowest[k - 1]` to `highest[k - 1]`.

    Attributes:
        value: The rule's expected reward.
        reads: "rank" for the rank among the cards turned, "face" for the card's value, or "record"
            for the value of a card that is the highest so far.
    """

    value: float
    reads: str
    lowest: Floats
    highest: Floats


@lru_cache(maxsize=4)
def best_rule(game: CardOptions) -> Rule | None:
    """Returns the optimal rule, or None if it is not known."""
    if game.deck == "hidden":
        return order_rule(game)
    if game.deck == "numbered":
        return _wait_for_the_card(game)
    if game.deck == "uniform" and game.goal == "value":
        return _highest_expected_value(game.deck_size)
    if game.deck == "uniform" and game.goal == "best":
        return _full_information_best(game.deck_size)
    return None


def order_rule(game: CardOptions) -> Rule | None:
    """Returns the best rule that uses only the cards' order, or None if it takes too long."""
    cards = game.deck_size
    highest = np.zeros(cards)
    lowest = np.full(cards, 2.0 if game.goal == "second" else 1.0)
    if game.goal == "rank":
        return Rule(-lazy_kernel(_least_expected_rank)(highest), "rank", lowest, highest)
    last_winner = {"second": 2, "top": game.top}.get(game.goal, 1)
    if cards * last_winner > _MOST_WORK:
        return None
    wins = np.zeros(last_winner + 2)
    wins[int(lowest[0]) : last_winner + 1] = 1
    chance = lazy_kernel(_best_chance, passes=len(wins))(wins, int(lowest[0]), highest)
    return Rule(chance, "rank", lowest, highest)


def _best_chance(wins: Floats, lowest: int, highest: Floats) -> float:
    """Returns the best chance of winning by backward induction, and fills in `highest`.

    V(k) is the mean over ranks r of max(wins[r], V(k + 1)), where `wins[r]` is the chance that
    card k wins if it has rank r so far. `going_on` is V(k + 1).
    """
    going_on = 0.0
    for card in range(len(highest), 0, -1):
        gain = 0.0
        for rank in range(lowest, min(card, len(wins) - 2) + 1):
            if wins[rank] > going_on:
                gain += wins[rank] - going_on
                highest[card - 1] = rank
        going_on += gain / card
        for rank in range(1, min(card, len(wins) - 1)):  # This card may push an earlier one down.
            wins[rank] += (wins[rank + 1] - wins[rank]) * rank / card
    return going_on


def _least_expected_rank(highest: Floats) -> float:
    """Returns the least expected rank by backward induction, and fills in `highest`."""
    cards = len(highest)
    going_on = (cards + 1) / 2
    for card in range(cards - 1, 0, -1):
        stretch = (cards + 1) / (card + 1)  # Rank r so far is rank r * stretch in the end.
        taken = min(card, int(going_on / stretch))
        highest[card - 1] = taken
        going_on = (stretch * taken * (taken + 1) / 2 + (card - taken) * going_on) / card
    return going_on


def _wait_for_the_card(game: CardOptions) -> Rule:
    """Returns the rule for the numbered deck, where a winning card can be recognised."""
    cards = game.deck_size
    first, last = {"second": (2, 2), "top": (1, game.top)}.get(game.goal, (1, 1))
    lowest, highest = (
        np.full(cards, (cards + 1 - rank) / cards) for rank in (last + 0.5, first - 0.5)
    )
    return Rule(-1.0 if game.goal == "rank" else 1.0, "face", lowest, highest)


def _highest_expected_value(cards: int) -> Rule:
    """Returns the rule from Moser's recursion, v(i + 1) = (1 + v(i)^2) / 2 with i cards left."""
    going_on = [0.0]
    for _ in range(cards):
        going_on.append((1 + going_on[-1] ** 2) / 2)
    return Rule(going_on[-1], "face", np.array(going_on[-2::-1]), np.ones(cards))


def _full_information_best(cards: int) -> Rule:
    """Returns Gilbert and Mosteller's rule for finding the best of uniform values."""
    thresholds = _indifference_values(np.arange(cards - 1.0, 0, -1))
    value = (1 + _power_sums(thresholds).sum()) / cards
    return Rule(float(value), "record", np.append(thresholds, 0), np.ones(cards))


def _indifference_values(left: Floats) -> Floats:
    """Returns the value 1 / (1 + y) at which taking a record and going on are equally good.

    Newton's method solves: the sum over j of C(left, j) y^j / j is 1.
    """
    y = 1 / left
    for _ in range(6):
        term, total, slope = np.ones_like(y), np.zeros_like(y), np.zeros_like(y)
        for j in range(1, 20):  # As left * y <= 1, term j is below 1 / j!.
            term *= (left - j + 1) * y / j
            total += term / j
            slope += term
        y *= 1 - (total - 1) / slope
    return 1 / (1 + y)


def _power_sums(thresholds: Floats) -> Floats:
    """Returns for each threshold d_j the sum of d_j^k / k, for k from j to len(thresholds)."""
    from scipy.special import exp1

    last = len(thresholds)
    sums = np.zeros(last)
    for k in range(1, min(last, _SUMMED_TERMS) + 1):
        sums[:k] += thresholds[:k] ** k / k
    if last > _SUMMED_TERMS:  # The rest by Euler-Maclaurin, which is good to 1e-12 from here on.
        decay = -np.log(thresholds)

        def tail(start: Floats | float) -> Floats:
            slope = np.exp(-decay * start) * (decay + 1 / start) / start
            return np.asarray(exp1(decay * start) - slope / 24)

        sums += tail(np.maximum(np.arange(last), _SUMMED_TERMS) + 0.5) - tail(last + 0.5)
    return sums
