"""The decisions that a policy's regret comes from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.exact.model import Model, NotExactError, PolicyFn
from ..core.exact.solver import Solution, follow
from ..core.game import model_of
from .grading import exact_view
from .intake.envs import resolve_env
from .intake.policies import agent_for

_TIE = 1e-13  # Below this, a gap between two actions is rounding.


@dataclass(frozen=True)
class Mistake:
    situation: str
    action: int
    best_action: int
    does: str
    should: str
    frequency: float  # Times per episode that the policy is in this situation and acts so.
    cost: float  # Its share of the regret: the frequency times what the action loses.
    chances: dict[str, float]  # Of what is hidden, given what was seen, where the game tells.

    def __str__(self) -> str:
        return f"{self.situation}: {self.does}, should {self.should}"


def explain(
    policy: Any, env: Any, *, deterministic: bool = True, limit: int | None = None
) -> list[Mistake]:
    """Where a memoryless policy departs from the best action, most costly first.

    The costs sum to the regret, unless `limit` cuts the list short. Raises `ValueError` where
    `evaluate(..., exact=True)` would.
    """
    resolved = resolve_env(env)
    try:
        chances = exact_view(agent_for(policy, resolved), resolved, deterministic, trusted=True)
        model = model_of(resolved.game)
        frequency, cost, best = _losses(model, chances)
    except NotExactError as refusal:
        raise NotExactError(f"mistakes cannot be listed exactly: {refusal}") from None

    states, actions = np.nonzero(cost)
    groups = model.topics(states) * cost.shape[1] + actions
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    frequencies, costs = (np.bincount(group, table[states, actions]) for table in (frequency, cost))
    mistakes = []
    for at in np.argsort(-costs, kind="stable")[:limit]:
        state, action = int(states[first[at]]), int(actions[first[at]])
        best_action = int(best[state])
        mistakes.append(
            Mistake(
                model.describe(state),
                action,
                best_action,
                model.describe_action(state, action)[0],
                model.describe_action(state, best_action)[1],
                float(frequencies[at]),
                float(costs[at]),
                model.beliefs(state),
            )
        )
    return mistakes


def beliefs_met(
    policy: Any, env: Any, deterministic: bool
) -> Iterator[tuple[str, dict[str, float]]]:
    """The situations that a policy meets, with the chances of what is hidden, if the game tells."""
    resolved = resolve_env(env)
    model = model_of(resolved.game)
    if model.beliefs(0):
        chances = exact_view(agent_for(policy, resolved), resolved, deterministic, trusted=True)
        for occupancy in follow(model, chances):
            for state in occupancy.states[occupancy.flow.any(axis=1)].tolist():
                yield model.describe(state), model.beliefs(state)


def _losses(model: Model, policy: PolicyFn) -> tuple[Array, Array, Array]:
    """How often each state and action is a mistake, what that costs, and each state's best."""
    solution = Solution(model)
    frequency, cost = np.zeros((2, *model.chance.shape[:2]))
    best = np.zeros(len(cost), np.int64)
    for stage, states, flow, _ in follow(model, policy):
        values = solution.action_values(stage)[states]
        gap = values.max(axis=1, keepdims=True) - values
        mistaken = flow * (gap > _TIE)
        frequency[states] += mistaken
        cost[states] += mistaken * gap
        best[states] = values.argmax(axis=1)
    return frequency, cost, best
