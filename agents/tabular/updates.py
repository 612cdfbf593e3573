"""Q-learning, Sarsa and Monte Carlo control. They see observations, masks and rewards only.

A learner plays a stretch of steps, which is a whole episode where that is short. It notes each step
in a trail, and then updates the table from the last step back to the first.

Q-learning values a step by the best action after it. Sarsa values it by the action that was played,
so it counts the cost of its own exploring. Monte Carlo is Sarsa with a `trace` of 1.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Ints
from ...core.engine.episode import show
from ...core.engine.jit import compiled
from ...core.engine.rules import Actions, Rules
from ...core.engine.streams import STREAM, below, substream, uniform
from .q_table import ABSENT, QTable
from .trials import (
    ANY,
    REPEATED,
    choice_between_trials,
    first_of_greedy_play,
    is_trial,
    last_trial,
    plan_stretch,
)

ROW, CHOICE, GREEDY, IS_REPEAT, TRAIL_WIDTH = range(5)  # The columns of a trail.


class Settings(NamedTuple):
    """A setting that is None is off, and its code is not compiled, which shortens the first use."""

    gamma: float = 1.0
    epsilon: float = 0.0  # The chance of a random action.
    bonus: float = 0.0  # Explore by adding bonus * (state's visits) ** 0.25 / sqrt(action's).
    recency: float = 1.0  # An action's n-th update has the step size (recency + 1) / (recency + n).
    learning_rate: float = 0.0  # The step size never falls below this.
    trace: float = 0.0  # Lambda: how far returns replace the table's own estimates.
    repeat: float | None = None  # The chance that a stretch opens with repeats. See `trials.py`.
    # The rest are not the user's to set.
    on_policy: bool = False
    first_visit: bool | None = None  # Learn only from a move's first play in each stretch.


@compiled
def _explores(settings: Settings, memory: Ints) -> bool:
    return settings.epsilon > 0 and uniform(memory) < settings.epsilon


@compiled
def _any_choice(table: QTable, actions: Actions, obs: Array, mask: Array, memory: Ints) -> int:
    offered = 0
    for choice in range(table.width(actions)):
        offered += table.action_for(obs, mask, choice) != ABSENT
    ticket, chosen = below(memory, offered), 0
    for choice in range(table.width(actions) - 1):
        ticket -= table.action_for(obs, mask, choice) != ABSENT
        chosen += ticket >= 0
    return chosen


@compiled
def _visits(table: QTable, actions: Actions, row: int) -> float:
    """To this row, with the present one."""
    visits = 1.0
    for choice in range(table.width(actions)):
        visits += table.visits[row, choice]
    return visits


@compiled
def _most_hopeful(
    table: QTable, actions: Actions, bonus: float, obs: Array, mask: Array, row: int
) -> int:
    # A power and not UCB's logarithm: an action's value drifts as later play improves, so one that
    # looked bad early has to be tried again.
    bonus *= math.sqrt(math.sqrt(_visits(table, actions, row)))
    best, best_hope = 0, -np.inf
    for choice in range(table.width(actions)):
        hope = table.values[row, choice] + bonus / math.sqrt(table.visits[row, choice] + 1e-9)
        if hope > best_hope and table.action_for(obs, mask, choice) != ABSENT:
            best, best_hope = choice, hope
    return best


@compiled
def _by_plan(
    repeat: float | None,
    memory: Ints,
    trail: Ints,
    step: int,
    row: int,
    hopeful: int,
    greedy: int,
    visits: float,
) -> tuple[int, int]:
    """The choice to play under the plan of trials, and the choice that counts as greedy."""
    choice = hopeful
    if repeat is not None:  # Numba leaves a branch out only on a test of an argument.
        if step == 0:
            plan_stretch(memory, repeat, len(trail))
        tried = last_trial(memory)
        if tried < step and trail[tried, ROW] == row:
            # Where many steps share a row, a trial at only one of them would change too little.
            choice = greedy = trail[tried, CHOICE]
        elif not is_trial(memory, step, visits):
            choice = choice_between_trials(memory, step, len(trail), greedy)
    return choice, greedy


@compiled
def choose(
    table: QTable,
    actions: Actions,
    settings: Settings,
    obs: Array,
    mask: Array,
    memory: Ints,
    trail: Ints,
    step: int,
) -> int:
    """Pick an action, and note the step in the trail."""
    row = table.row_for(obs)
    greedy = table.greedy(actions, obs, mask, row)
    choice = _most_hopeful(table, actions, settings.bonus, obs, mask, row)
    if settings.repeat is not None:
        visits = table.visits[row, choice]
        choice, greedy = _by_plan(settings.repeat, memory, trail, step, row, choice, greedy, visits)
        if choice != ANY and table.action_for(obs, mask, choice) == ABSENT:
            choice = ANY
    if choice == ANY or _explores(settings, memory):
        choice = _any_choice(table, actions, obs, mask, memory)
    if step == 0:
        memory[REPEATED] = choice
    trail[step, ROW], trail[step, CHOICE], trail[step, GREEDY] = row, choice, greedy
    return max(0, table.action_for(obs, mask, choice))


@compiled
def _flag_repeats(
    first_visit: bool | None, visits: Floats, trail: Ints, first: int, length: int
) -> None:
    """Flag the steps that repeat a move. Meanwhile a move that was met has negative visits."""
    if first_visit is None:
        return
    for step in range(first, length):
        move = trail[step, ROW], trail[step, CHOICE]
        trail[step, IS_REPEAT] = visits[move] < 0
        if not trail[step, IS_REPEAT]:
            visits[move] = -1 - visits[move]
    for step in range(first, length):
        move = trail[step, ROW], trail[step, CHOICE]
        if not trail[step, IS_REPEAT]:
            visits[move] = -1 - visits[move]


@compiled
def update(
    table: QTable,
    actions: Actions,
    settings: Settings,
    obs: Array,
    mask: Array,
    memory: Ints,
    trail: Ints,
    rewards: Floats,
    length: int,
    terminated: bool,
) -> None:
    """Learn from a stretch. If the game goes on, the value of `obs` stands for the rest."""
    later, row = 0.0, ABSENT if terminated else table.slots[table.slot_of(obs)]
    if row != ABSENT:
        choice = table.greedy(actions, obs, mask, row)
        if settings.on_policy and _explores(settings, memory):  # The next action is not yet played.
            choice = _any_choice(table, actions, obs, mask, memory)
        later = table.values[row, choice]
    # Only Q-learning can mend a return that repeats or trials have changed.
    first = first_of_greedy_play(memory, length) if settings.on_policy else 0
    _flag_repeats(settings.first_visit, table.visits, trail, first, length)
    for step in range(length - 1, first - 1, -1):
        row, choice, greedy = trail[step, ROW], trail[step, CHOICE], trail[step, GREEDY]
        target = rewards[step] + settings.gamma * later
        if not trail[step, IS_REPEAT]:
            table.visits[row, choice] += 1
            size = (settings.recency + 1) / (settings.recency + table.visits[row, choice])
            error = target - table.values[row, choice]
            table.values[row, choice] += max(size, settings.learning_rate) * error
        if settings.on_policy:
            later = (1 - settings.trace) * table.values[row, choice] + settings.trace * target
        else:  # Watkins's Q(lambda): a return counts only while play was greedy.
            later = table.values[row, greedy]
            later += settings.trace * (choice == greedy) * (target - later)


def play_and_learn(
    rules: Rules,
    table: QTable,
    settings: Settings,
    state: Ints,
    obs: Array,
    mask: Array,
    memory: Ints,
    trail: Ints,
    rewards: Floats,
    time_limit: int,
    key: int,
    episode: int,
    clock: int,
    budget: int,
) -> tuple[int, float, int, int]:
    """Play stretches until the budget or the table's room is used.

    Returns the steps played, their rewards, the episodes begun, and the steps in the last of them.
    """
    steps, earned = 0, 0.0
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
            action = choose(table, rules, settings, obs, mask, memory, trail, length)
            rewards[length], over = rules.step(state, action)
            earned += rewards[length]
            length += 1
        update(table, rules, settings, obs, mask, memory, trail, rewards, length, over)
        steps += length
        clock = 0 if over or clock + length == time_limit else clock + length
    return steps, earned, episode, clock
