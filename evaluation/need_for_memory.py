"""Tries to prove that no policy without memory is optimal, not even a stochastic one.

An optimal policy must play a best action in every state that it reaches. The search follows play
from the start, through only the states that every optimal policy reaches. If two of them have the
same observation and no best action in common, no policy without memory is optimal.
"""

from functools import lru_cache
from itertools import count

import numpy as np

from ..core.arrays import Bools, Ints
from ..core.exact.model import END, Model
from ..core.exact.solver import Solution

_CLEAR_LOSS = 1e-9  # As a share of a value. It is far above rounding.
_MOST_WORK, _WORK_PER_STAGE = 200_000, 20  # In states looked at, which is a second or two.


@lru_cache(maxsize=2)
def surely_needs_memory(solution: Solution) -> bool:
    """Whether the proof succeeds. False means only that no proof was found."""
    model, graph = solution.model, solution.model.graph
    nodes = set(np.flatnonzero(graph.start).tolist())
    met, work = set(nodes), 0
    always_best: dict[bytes, Bools] = {}  # By observation, the actions that were best each time.
    for stage in count():
        states = np.flatnonzero(np.isin(model.node_of, list(nodes)) & (graph.arrival > 0))
        work += len(states) + _WORK_PER_STAGE
        if not nodes or stage == solution.stages or work > _MOST_WORK:
            break
        observations = [
            obs.tobytes() for obs in model.observe(states, stage if model.stages else 0)
        ]
        for obs, are_best in zip(observations, _are_best(solution, states, stage), strict=True):
            always_best[obs] = always_best.get(obs, are_best) & are_best
            if not always_best[obs].any():
                return True
        if solution.objective.gamma == 0:  # Nothing later counts.
            break
        nodes = {
            node
            for state, obs in zip(states.tolist(), observations, strict=True)
            for node in _common_successors(model, state, always_best[obs])
        }
        if not solution.stages:  # A state is then the same at any time.
            nodes -= met
            met |= nodes
    return False


def _are_best(solution: Solution, states: Ints, stage: int) -> Bools:
    values = solution.action_values(stage)[states]
    allowed = np.where(solution.model.graph.allowed[states], values, -np.inf)
    best = allowed.max(axis=1, keepdims=True)
    return np.asarray(values >= best - _CLEAR_LOSS * np.maximum(1, abs(best)))


def _common_successors(model: Model, state: int, actions: Bools) -> set[int]:
    """Returns the chance nodes that can follow every one of these actions."""
    graph, after = model.graph, []
    for move in state * len(actions) + np.flatnonzero(actions):
        branches = slice(*graph.first_branch[move : move + 2])
        after.append(set(graph.leads_to[branches][graph.chance[branches] > 0].tolist()))
    return set.intersection(*after) - {END}
