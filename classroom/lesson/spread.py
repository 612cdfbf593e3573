"""How widely a strategy's score varies from game to game, which the page's intervals rest on.

Each node has four moments of the score from there on: its mean, and its second, third and fourth
central moments. Each obeys a Bellman equation, given the lower ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, identity
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import spsolve

from ...core.arrays import Array, Floats, Ints
from ...core.exact.model import END, move_of_branches
from ...core.exact.solver import Solution

_ORDERS = np.arange(1, 5)
_ROUNDING = 1e-11  # A deviation below this share of the mean counts as none.


class Spread(NamedTuple):
    """The standard deviation of one game's score, and its kurtosis, which is 3 for a normal one."""

    deviation: float
    kurtosis: float


class _Chain(NamedTuple):
    """The branches that a policy takes, each from a node to a node. The last node is the end."""

    source: Ints
    target: Ints
    chance: Floats
    reward: Floats
    last_reward: Floats  # [moment, branch]: those of an ending's reward, about its mean.


def spread_of(solution: Solution, policies: Sequence[Array], endings: Floats) -> Spread | None:
    """The exact spread of a strategy's score, or None if its games may go on for ever.

    Args:
        solution: It gives the model, the discount and the time limit.
        policies: [steps left - 1][state, action]: chances. The last serves for any more steps.
        endings: [moment, branch]: the moments of each ending's reward about what the model pays.
    """
    start, gamma = solution.model.graph.start, solution.objective.gamma
    moments = np.zeros((len(_ORDERS), len(start) + 1))
    if solution.stages:
        for steps_left in range(solution.stages):
            if steps_left < len(policies):
                chain = _chain_of(solution, policies[steps_left], endings)
            later, moments = moments, _back_up(chain, moments, gamma)
            if steps_left >= len(policies) and np.array_equal(later, moments):
                break
    else:
        chain = _chain_of(solution, policies[-1], endings)
        if (transitions := _transitions_in_reach(chain, start, gamma)) is None:
            return None
        for row, order in enumerate(_ORDERS):
            system = identity(len(start) + 1) - gamma**order * transitions
            moments[row] = spsolve(system.tocsc(), _back_up(chain, moments, gamma)[row])

    nodes = np.arange(len(start))
    opening = _Chain(np.zeros_like(nodes), nodes, start, np.zeros(len(start)), np.zeros((1, 1)))
    mean, variance, _, fourth = _back_up(opening, moments, 1.0)[:, 0].tolist()
    if variance <= (_ROUNDING * mean) ** 2:
        return Spread(0.0, 0.0)
    return Spread(variance**0.5, fourth / variance / variance)


def _chain_of(solution: Solution, policy: Array, endings: Floats) -> _Chain:
    model, graph = solution.model, solution.model.graph
    states, actions = np.divmod(move_of_branches(graph), graph.allowed.shape[1])
    chance = graph.arrival[states] * policy[states, actions] * graph.chance
    taken = np.flatnonzero(chance)
    source = model.node_of[states[taken]]
    target = np.where(graph.leads_to == END, len(graph.start), graph.leads_to)[taken]
    return _Chain(source, target, chance[taken], graph.reward[taken], endings[:, taken])


def _back_up(chain: _Chain, later: Floats, gamma: float) -> Floats:
    """[moment, node]: those of the score with one more step, from those that follow the step."""

    def expected(by_branch: Floats) -> Floats:
        return np.bincount(chain.source, chain.chance * by_branch, later.shape[1]).astype(float)

    ahead = gamma ** _ORDERS[:, None] * later[:, chain.target] + chain.last_reward
    mean_ahead, second, third, fourth = ahead
    mean = expected(chain.reward + mean_ahead)
    gap = chain.reward + mean_ahead - mean[chain.source]
    squared = gap * gap
    return np.array(
        [
            mean,
            expected(squared + second),
            expected(squared * gap + 3 * gap * second + third),
            expected(squared * squared + 6 * squared * second + 4 * gap * third + fourth),
        ]
    )


def _transitions_in_reach(chain: _Chain, start: Floats, gamma: float) -> csr_array | None:
    """[node, node]: the chances from the nodes that play reaches, unless it may never end."""
    end = len(start)
    transitions = csr_array((chain.chance, (chain.source, chain.target)), (end + 1, end + 1))
    steps_from_start = dijkstra(transitions, indices=np.flatnonzero(start), min_only=True)
    is_reached = np.isfinite(steps_from_start)
    if gamma == 1 and np.isinf(dijkstra(transitions.T, indices=end)[is_reached]).any():
        return None
    return transitions.multiply(is_reached[:, None]).tocsr()
