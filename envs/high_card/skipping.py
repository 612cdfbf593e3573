"""The value of the rule "pass K cards, then take the next that is the highest so far"."""

import numpy as np

from ...core.arrays import Floats
from .options import CardOptions


def skip_values(game: CardOptions) -> Floats:
    """Returns the rule's value for each K. It uses only order, so the deck makes no difference."""
    cards = game.deck_size
    turned = np.arange(1.0, cards + 1)
    # The expected reward for taking card k if it is the highest so far, and for a card at random.
    if game.goal in ("rank", "value"):  # A uniform card's expected value is linear in its rank.
        leader, any_card = -(cards + 1) / (turned + 1), -(cards + 1) / 2
    elif game.goal == "second":
        leader, any_card = turned * (cards - turned) / (cards * (cards - 1)), 1 / cards
    elif game.goal == "best" or game.top == 1:
        leader, any_card = turned / cards, 1 / cards
    else:
        from scipy.special import gammaln

        top = game.top
        left = np.maximum(cards - turned, top)
        ways = gammaln(left + 1) - gammaln(left - top + 1)
        all_to_come = np.exp(ways - gammaln(cards + 1) + gammaln(cards - top + 1))
        all_to_come[cards - turned < top] = 0
        leader, any_card = 1 - all_to_come, top / cards
    if cards == 1:
        return np.array([any_card])
    # After K cards, the next leader is card k with chance K / (k (k - 1)). The last card is
    # reached with chance K / (cards - 1), and is then as good as any.
    middle = turned[1:-1]
    later = np.cumsum((leader[1:-1] / (middle * (middle - 1)))[::-1])[::-1]
    values = turned[:-1] * (np.append(later, 0) + any_card / (cards - 1))
    values = np.append(any_card, values)
    return 1 + values / (cards + 1) if game.goal == "value" else values
