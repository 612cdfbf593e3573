"""Q-learning and Monte Carlo control, compiled. They see observations, masks and rewards only.

A learner plays a stretch of steps, which is a whole episode where that is short. It notes each step
in a trail, and then updates the table from the last step back to the first.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Ints
from ...core.engine.episode import show
from ...core.engine.jit import compiled
from ...core.engine.rules import Actions, Rules
from ...core.engine.streams import STREAM, substream, uniform
from ..compiled_agent import any_allowed
from .q_table import ABSENT, QTable

ROW, ACTION, GREEDY, TRAIL_WIDTH = range(4)  # The columns of a trail.


class Settings(NamedTuple):
    gamma: float = 1.0
    epsilon: float = 0.0  # The chance of a random action.
    bonus: float = 0.0  # Explore by adding bonus * (state's visits) ** 0.25 / sqrt(action's).
    recency: float = 1.0  # An action's n-th update has the step size (recency + 1) / (recency + n).
    learning_rate: float = 0.0  # The step size never falls below this.
    trace: float = 0.0  # Q-learning's lambda: how far returns replace the table's own estimates.
    monte_carlo: bool = False


@compiled
def _explore(
    table: QTable, actions: Actions, settings: Settings, mask: Array, row: int, rng: Ints
) -> int:
    if settings.epsilon > 0 and uniform(rng) < settings.epsilon:
        return any_allowed(actions, mask, rng)
    visits = 1.0
    for action in range(actions.choices()):
        visits += table.visits[row, action]
    # A power and not UCB's logarithm: an action's value drifts as later play improves, so one that
    # looked bad early has to be tried again.
    bonus = settings.bonus * math.sqrt(math.sqrt(visits))
    best, best_hope = 0, -np.inf
    for action in range(actions.choices()):
        hope = table.values[row, action] + bonus / math.sqrt(table.visits[row, action] + 1e-9)
        if mask[action] and hope > best_hope:
            best, best_hope = action, hope
    return best


@compiled
def choose(
    table: QTable,
    actions: Actions,
    settings: Settings,
    obs: Array,
    mask: Array,
    rng: Ints,
    trail: Ints,
    step: int,
) -> int:
    """Pick an action, and note the step in the trail."""
    row = table.row_for(obs)
    action = _explore(table, actions, settings, mask, row, rng)
    trail[step, ROW], trail[step, ACTION], trail[step, GREEDY] = (
        row,
        action,
        table.greedy(actions, mask, row),
    )
    return action


@compiled
def update(
    table: QTable,
    actions: Actions,
    settings: Settings,
    obs: Array,
    mask: Array,
    trail: Ints,
    rewards: Floats,
    length: int,
    terminated: bool,
) -> None:
    """Learn from a stretch. If the game goes on, the value of `obs` stands for the rest."""
    later, row = 0.0, ABSENT if terminated else table.slots[table.slot_of(obs)]
    if row != ABSENT:
        later = table.values[row, table.greedy(actions, mask, row)]
    for step in range(length - 1, -1, -1):
        row, action, greedy = trail[step, ROW], trail[step, ACTION], trail[step, GREEDY]
        target = rewards[step] + settings.gamma * later
        table.visits[row, action] += 1
        size = (settings.recency + 1) / (settings.recency + table.visits[row, action])
        error = target - table.values[row, action]
        table.values[row, action] += max(size, settings.learning_rate) * error
        if settings.monte_carlo:
            later = target
        else:  # Watkins's Q(lambda): a return counts only while play was greedy.
            later = table.values[row, greedy]
            later += settings.trace * (action == greedy) * (target - later)


def play_and_learn(
    rules: Rules,
    table: QTable,
    settings: Settings,
    state: Ints,
    obs: Array,
    mask: Array,
    rng: Ints,
    trail: Ints,
    rewards: Floats,
    time_limit: int,
    key: int,
    episode: int,
    clock: int,
    budget: int,
) -> tuple[int, int, int]:
    """Play stretches until the budget or the table's room is used.

    Returns the steps played, the episodes begun, and the steps so far in the one under way.
    """
    steps = 0
    while steps < budget and table.used[0] + len(trail) <= len(table.keys):
        if clock == 0:
            state[STREAM] = substream(key, episode)
            rules.deal(state)
            episode += 1
        length, over = 0, False
        while not over:
            show(rules, state, False, obs, mask)
            if length == len(trail) or clock + length == time_limit:
                break
            action = choose(table, rules, settings, obs, mask, rng, trail, length)
            rewards[length], over = rules.step(state, action)
            length += 1
        update(table, rules, settings, obs, mask, trail, rewards, length, over)
        steps += length
        clock = 0 if over or clock + length == time_limit else clock + length
    return steps, episode, clock
