"""Defines what a *rejected* move does: a masked move for which a problem has no valid answer.

It must never be the best move. If no reward is negative, it ends the game with no reward. Otherwise
ending early may pay, and no fixed fine outweighs that under every discount and time limit. So the
first allowed action is played as a stand-in, with a fine. That is always worse than choosing the
stand-in itself, and it adds no loop and no ending that the rules do not have.
"""

import numpy as np

from ..arrays import Array, Bools, ranges
from ..exact.model import Graph
from ..exact.table import MOST_TRANSITIONS
from .calls import StepOutcome, TooLargeError

_BLOCK = 2**16  # Branches that are moved at a time.


def fined(outcomes: list[StepOutcome]) -> list[StepOutcome]:
    """Returns a stand-in's outcomes with the fine, for a game that is too large to enumerate."""
    fine = max(1.0, *(abs(reward) for _, _, reward, _ in outcomes))
    return [(chance, state, reward - fine, ends) for chance, state, reward, ends in outcomes]


def with_stand_ins(graph: Graph, shown: Array, rejected: Bools) -> tuple[Graph, Array]:
    """Replaces each rejected move, which so far just ends the game, by its fined stand-in.

    `shown` is each branch's next observation, and `rejected` is [state, action]. It returns the
    new graph and `shown`. Their arrays grow in place, since a copy would double a game's memory.
    """
    if not rejected.any() or (least_reward := graph.reward.min()) >= 0:
        return graph, shown
    moves = np.arange(rejected.size).reshape(rejected.shape)
    stand_ins = moves[:, 0] + graph.allowed.argmax(axis=1)
    played = np.where(rejected, stand_ins[:, None], moves)
    sizes, fines = (
        np.diff(graph.first_branch)[played],
        rejected * max(-least_reward, graph.reward.max()),
    )
    first_branch = np.append(0, sizes.cumsum())
    if first_branch[-1] > MOST_TRANSITIONS:
        raise TooLargeError(
            f"the game has over {MOST_TRANSITIONS:,} transitions with its masked moves"
        )
    columns = graph.leads_to, graph.chance, graph.reward, shown
    for column in columns:
        column.resize(first_branch[-1], refcheck=False)
    # From the last states back, so that no branch is written over before it has been moved.
    first_of_state, block = first_branch[:: rejected.shape[1]], max(1, _BLOCK // sizes.sum(1).max())
    for stop in range(len(played), 0, -block):
        states = slice(max(0, stop - block), stop)
        sources = ranges(graph.first_branch[played[states]].ravel(), sizes[states].ravel())
        targets = slice(first_of_state[states.start], first_of_state[stop])
        for column in columns:
            column[targets] = column[sources]
        graph.reward[targets] -= fines[states].repeat(sizes[states].ravel())
    return graph._replace(first_branch=first_branch), shown
