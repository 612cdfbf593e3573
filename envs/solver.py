"""The generic solver and grader: a backward and a forward pass over any game's model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .arrays import Array, Floats, Ints
from .game import Chances, Game
from .jit import kernel
from .model import END, Model, NotExactError, model_of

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
    for junction in range(len(worth) - 1, -1, -1):
        total = 0.0
        for state in range(first_state[junction], first_state[junction + 1]):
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
        worth[junction] = total


def _forward(
    states: Ints,
    junction_of: Ints,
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
        visits = reach[junction_of[state]] * arrival[state]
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
        self._worth = np.zeros((model.laps + 1, model.junctions))
        self._action_values = np.empty(model.chance.shape[:2])
        self._lap_in_hand = -1
        for lap in reversed(range(model.laps)):
            self.action_values(lap)
        self.value = float(self._worth[0, 0])

    def action_values(self, lap: int = 0) -> Floats:
        """[state, action]: the return from acting so and playing best from then on."""
        if lap != self._lap_in_hand:
            model, worth = self._model, self._worth
            kernel(_backward)(
                *(model.first_state, model.arrival, model.leads_to, model.chance, model.reward),
                *(worth[lap + model.looped], worth[lap], self._action_values),
            )
            self._lap_in_hand = lap
        return self._action_values


class Traffic(NamedTuple):
    """How often, per episode, a policy plays each action in some states, and what that earns."""

    lap: int
    states: Ints
    flow: Floats
    earned: float


def follow(model: Model, policy: Chances) -> Iterator[Traffic]:
    """Push the chance of every history through a memoryless policy, asking it in batches."""
    junction_of = model.junction_of
    width = model.observe(np.zeros(1, np.int64), 0).size
    batch_size = max(1, _CELLS_PER_QUERY // width)
    possible = model.arrival > 0
    reach = np.zeros(model.junctions)
    reach[0] = 1
    for lap in range(model.laps):
        ahead = np.zeros_like(reach) if model.looped else reach
        asked = np.flatnonzero(possible & (reach[junction_of] > 0) if model.looped else possible)
        for start in range(0, len(asked), batch_size):
            states = asked[start : start + batch_size]
            flow = np.array(policy(model.observe(states, lap)), np.float64, order="C")
            earned = kernel(_forward)(
                *(states, junction_of, model.arrival, model.leads_to, model.chance, model.reward),
                *(reach, ahead, flow),
            )
            yield Traffic(lap, states, flow, earned)
        reach = ahead


def solved_value(game: Game) -> float | None:
    """The optimum by the generic solver, or None if the game has no model."""
    try:
        return Solution(model_of(game)).value
    except NotExactError:
        return None
