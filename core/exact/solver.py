"""The generic solver and grader: a backward and a forward pass over any game's model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints
from ..engine.jit import kernel
from .model import END, Model, PolicyFn

_CELLS_PER_QUERY = 2**19


def _backward(
    first_state: Ints,
    arrival: Floats,
    leads_to: Array,
    chance: Floats,
    reward: Floats,
    ahead: Floats,
    worth: Floats,
    action_values: Floats,
) -> None:
    for node in range(len(worth) - 1, -1, -1):
        total = 0.0
        for state in range(first_state[node], first_state[node + 1]):
            best = -np.inf
            for action in range(chance.shape[1]):
                value = 0.0
                for branch in range(chance.shape[2]):
                    target = leads_to[state, action, branch]
                    later = 0.0 if target == END else ahead[target]
                    value += chance[state, action, branch] * (reward[state, action, branch] + later)
                action_values[state, action] = value
                best = max(best, value)
            total += arrival[state] * best
        worth[node] = total


def _forward(
    states: Ints,
    node_of: Ints,
    arrival: Floats,
    leads_to: Array,
    chance: Floats,
    reward: Floats,
    reach: Floats,
    ahead: Floats,
    flow: Floats,
) -> float:
    """Turn the policy's probabilities in `flow` into how often each action is played."""
    earned = 0.0
    for row in range(len(states)):
        state = states[row]
        visits = reach[node_of[state]] * arrival[state]
        for action in range(chance.shape[1]):
            flow[row, action] *= visits
            for branch in range(chance.shape[2]):
                mass = flow[row, action] * chance[state, action, branch]
                earned += mass * reward[state, action, branch]
                if leads_to[state, action, branch] != END:
                    ahead[leads_to[state, action, branch]] += mass
    return earned


class Solution:
    """The best play of a model."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._worth = np.zeros((model.stages + 1, model.nodes))
        self._action_values = np.empty(model.chance.shape[:2])
        self._current_stage = -1
        for stage in reversed(range(model.stages)):
            self.action_values(stage)
        self.value = float(self._worth[0, 0])

    def action_values(self, stage: int = 0) -> Floats:
        """[state, action]: the return from acting so and playing best from then on."""
        if stage != self._current_stage:
            model, worth = self._model, self._worth
            kernel(_backward)(
                *(model.first_state, model.arrival, model.leads_to, model.chance, model.reward),
                *(worth[stage + model.looped], worth[stage], self._action_values),
            )
            self._current_stage = stage
        return self._action_values


class Occupancy(NamedTuple):
    """How often, per episode, a policy plays each action in some states, and what that earns."""

    stage: int
    states: Ints
    flow: Floats
    earned: float


def follow(model: Model, policy: PolicyFn) -> Iterator[Occupancy]:
    """Push the chance of every history through a memoryless policy, asking it in batches."""
    node_of = model.node_of
    width = model.observe(np.zeros(1, np.int64), 0).size
    batch_size = max(1, _CELLS_PER_QUERY // width)
    possible = model.arrival > 0
    reach = np.zeros(model.nodes)
    reach[0] = 1
    for stage in range(model.stages):
        ahead = np.zeros_like(reach) if model.looped else reach
        asked = np.flatnonzero(possible & (reach[node_of] > 0) if model.looped else possible)
        for start in range(0, len(asked), batch_size):
            states = asked[start : start + batch_size]
            flow = np.array(policy(model.observe(states, stage)), np.float64, order="C")
            earned = kernel(_forward)(
                *(states, node_of, model.arrival, model.leads_to, model.chance, model.reward),
                *(reach, ahead, flow),
            )
            yield Occupancy(stage, states, flow, earned)
        reach = ahead
