"""What becomes of a masked move for which a problem has no answer. It never pays.

Where no reward is negative, nothing is worse than to end the game with no reward, so it does that.
Elsewhere an ending may be a relief, and no fixed fine would outweigh it under every discount and
time limit. So the first allowed action is played in its place, for a fine. That is always worse
than to choose that action, and it opens no loop and no way out that the rules do not have.
"""

import numpy as np

from ..arrays import Bools, Ints
from ..exact.model import MOST_CELLS, Graph
from .calls import Outcome, TooLargeError


def fined(outcomes: list[Outcome]) -> list[Outcome]:
    """The stand-in's outcomes in a game that is not listed, whose other rewards are unknown."""
    fine = max(1.0, *(abs(reward) for _, _, reward, _ in outcomes))
    return [(chance, state, reward - fine, ends) for chance, state, reward, ends in outcomes]


def with_stand_ins(graph: Graph, shown: Ints, rejected: Bools) -> tuple[Graph, Ints]:
    """A table's graph and what its branches show, from those in which rejected moves just end."""
    if not rejected.any() or graph.reward.min() >= 0:
        return graph, shown
    moves = np.arange(rejected.size).reshape(rejected.shape)
    stand_ins = moves[:, 0] + graph.allowed.argmax(axis=1)
    played = np.where(rejected, stand_ins[:, None], moves).ravel()
    sizes = np.diff(graph.first_branch)[played]
    first_branch = np.append(0, sizes.cumsum())
    if first_branch[-1] > MOST_CELLS:
        raise TooLargeError(f"the game has over {MOST_CELLS:,} transitions with its masked moves")
    offsets = np.repeat(graph.first_branch[played] - first_branch[:-1], sizes)
    copied = offsets + np.arange(first_branch[-1])
    fines = np.repeat(rejected.ravel(), sizes) * abs(graph.reward).max()
    graph = graph._replace(
        first_branch=first_branch,
        leads_to=graph.leads_to[copied],
        chance=graph.chance[copied],
        reward=graph.reward[copied] - fines,
    )
    return graph, shown[copied]
