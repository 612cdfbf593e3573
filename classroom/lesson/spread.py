"""Computes the exact standard deviation and kurtosis of a strategy's score, for the intervals.

Each node has four moments of the return from there on: the mean, and the second, third and fourth
central moments. Given the lower moments, the k-th obeys a Bellman equation with discount gamma**k.
For the variance, it is Var(s) = E[(r + gamma * V(s') - V(s))**2 + gamma**2 * Var(s')].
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


class _RewardProcess(NamedTuple):
    """The Markov reward process of a policy, as branches. An extra last node stands for the end."""

    source: Ints
    target: Ints
    chance: Floats
    reward: Floats
    reward_moments: Floats  # [moment, branch]: the central moments of the reward.


def spread_of(
    solution: Solution, policies: Sequence[Array], reward_moments: Floats
) -> Spread | None:
    """Returns the exact spread of a strategy's score, or None if its games may go on for ever.

    Args:
        solution: It gives the model, the discount and the time limit.
        policies: [steps left - 1][state, action]: probabilities. The last is for any more steps.
        reward_moments: [moment, branch]: the central moments of each branch's reward.
    """
    start, gamma = solution.model.graph.start, solution.objective.gamma
    moments = np.zeros((len(_ORDERS), len(start) + 1))
    if solution.stages:
        for steps_left in range(solution.stages):
            if steps_left < len(policies):
                chain = _chain_of(solution, policies[steps_left], reward_moments)
            later, moments = moments, _back_up(chain, moments, gamma)
            if steps_left >= len(policies) and np.array_equal(later, moments):
                break
    else:
        chain = _chain_of(solution, policies[-1], reward_moments)
        if (transitions := _reachable_transitions(chain, start, gamma)) is None:
            return None
        for row, order in enumerate(_ORDERS):
            system = identity(len(start) + 1) - gamma**order * transitions
            moments[row] = spsolve(system.tocsc(), _back_up(chain, moments, gamma)[row])

    # One more backup, from a single node whose branches are the start distribution.
    nodes = np.arange(len(start))
    no_reward = np.zeros(len(start))
    opening = _RewardProcess(np.zeros_like(nodes), nodes, start, no_reward, np.zeros((1, 1)))
    mean, variance, _, fourth = _back_up(opening, moments, 1.0)[:, 0].tolist()
    if variance <= (_ROUNDING * mean) ** 2:
        return Spread(0.0, 0.0)
    return Spread(variance**0.5, fourth / variance / variance)


def _chain_of(solution: Solution, policy: Array, reward_moments: Floats) -> _RewardProcess:
    model, graph = solution.model, solution.model.graph
    states, actions = np.divmod(move_of_branches(graph), graph.allowed.shape[1])
    chance = graph.arrival[states] * policy[states, actions] * graph.chance
    taken = np.flatnonzero(chance)
    source = model.node_of[states[taken]]
    target = np.where(graph.leads_to == END, len(graph.start), graph.leads_to)[taken]
    reward, moments = graph.reward[taken], reward_moments[:, taken]
    return _RewardProcess(source, target, chance[taken], reward, moments)


def _back_up(chain: _RewardProcess, later: Floats, gamma: float) -> Floats:
    """Returns the moments of the return, as [moment, node], given those one step `later`."""

    def expected(by_branch: Floats) -> Floats:
        return np.bincount(chain.source, chain.chance * by_branch, later.shape[1]).astype(float)

    ahead = gamma ** _ORDERS[:, None] * later[:, chain.target] + chain.reward_moments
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


def _reachable_transitions(chain: _RewardProcess, start: Floats, gamma: float) -> csr_array | None:
    """Returns the transition matrix of the reachable nodes.

    It is None if there is no discount, and some reachable node cannot reach the end.
    """
    end = len(start)
    transitions = csr_array((chain.chance, (chain.source, chain.target)), (end + 1, end + 1))
    steps_from_start = dijkstra(transitions, indices=np.flatnonzero(start), min_only=True)
    is_reached = np.isfinite(steps_from_start)
    if gamma == 1 and np.isinf(dijkstra(transitions.T, indices=end)[is_reached]).any():
        return None
    return transitions.multiply(is_reached[:, None]).tocsr()
