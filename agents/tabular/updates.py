"""Q-learning, Sarsa and Monte Carlo control. They see observations, masks and rewards only.

A learner plays a rollout, which is a whole episode where that is short. It records each step in a
trajectory, and then updates the table from the last step back to the first, towards the λ-return:

    G[t] = r[t] + gamma * ((1 - λ) * Q(s[t+1], a') + λ * G[t+1])
    Q(s[t], a[t]) += step size * (G[t] - Q(s[t], a[t]))

λ is the setting `trace`. In Sarsa(λ), a' is the action that was played, so the values include the
cost of exploring. In Watkins's Q(λ), a' is the greedy action, and λ counts as 0 where another was
played. Monte Carlo is Sarsa with a λ of 1.

A *choice* is a column of the table, usually an action. `memory` holds the learner's random stream
and its plan of *trials*, the steps at which it explores (see `trials.py`).
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Ints
from ...core.engine.episode import show
from ...core.engine.jit import compiled
from ...core.engine.rules import HasActionCount, Rules
from ...core.engine.streams import STREAM, below, substream, uniform
from .q_table import ABSENT, QTable
from .trials import (
    ANY,
    REPEATED,
    choice_between_trials,
    first_on_policy_step,
    is_trial,
    last_trial,
    plan_rollout,
)

ROW, CHOICE, GREEDY, IS_REVISIT, TRAJECTORY_WIDTH = range(5)  # The columns of a trajectory.


class TabularSettings(NamedTuple):
    """A tabular learner's hyperparameters. None turns a feature off, and Numba omits its code."""

    gamma: float = 1.0
    epsilon: float = 0.0  # The chance of a random action.
    bonus: float = 0.0  # Explore by adding bonus * (state's visits) ** 0.25 / sqrt(action's).
    recency: float = 1.0  # An action's n-th update has the step size (recency + 1) / (recency + n).
    learning_rate: float = 0.0  # The step size never falls below this.
    trace: float = 0.0  # Lambda: how far returns replace the table's own estimates.
    repeat: float | None = None  # The chance that a rollout starts by repeating one random choice.
    # The rest are not the user's to set.
    on_policy: bool = False
    first_visit: bool | None = None  # Learn only from the first visit to (s, a) in a rollout.


@compiled
def _explores(settings: TabularSettings, memory: Ints) -> bool:
    return settings.epsilon > 0 and uniform(memory) < settings.epsilon


@compiled
def _any_choice(
    table: QTable, actions: HasActionCount, obs: Array, mask: Array, memory: Ints
) -> int:
    """Returns an unmasked choice, uniformly at random."""
    offered = 0
    for choice in range(table.width(actions)):
        offered += table.action_for(obs, mask, choice) != ABSENT
    to_skip, chosen = below(memory, offered), 0
    for choice in range(table.width(actions) - 1):
        to_skip -= table.action_for(obs, mask, choice) != ABSENT
        chosen += to_skip >= 0
    return chosen


@compiled
def _optimistic_choice(
    table: QTable, actions: HasActionCount, bonus: float, obs: Array, mask: Array, row: int
) -> int:
    """Returns the unmasked choice that maximises Q(s, a) + bonus * N(s)**0.25 / sqrt(N(s, a))."""
    state_visits = 1.0  # This visit counts too.
    for choice in range(table.width(actions)):
        state_visits += table.visits[row, choice]
    # A power and not UCB's logarithm: an action's value drifts as later play improves, so one that
    # looked bad early has to be tried again.
    bonus *= math.sqrt(math.sqrt(state_visits))
    best, best_score = 0, -np.inf
    for choice in range(table.width(actions)):
        score = table.values[row, choice] + bonus / math.sqrt(table.visits[row, choice] + 1e-9)
        if score > best_score and table.action_for(obs, mask, choice) != ABSENT:
            best, best_score = choice, score
    return best


@compiled
def _planned_choice(
    repeat: float | None,
    memory: Ints,
    trajectory: Ints,
    step: int,
    row: int,
    optimistic: int,
    greedy: int,
    visits: float,
) -> tuple[int, int]:
    """Returns the choice to play, and the choice that the update is to treat as greedy.

    A trial plays `optimistic`. Other steps play `greedy`, a repeated choice, or ANY (a random one).
    """
    choice = optimistic
    if repeat is not None:  # Numba leaves a branch out only on a test of an argument.
        if step == 0:
            plan_rollout(memory, repeat, len(trajectory))
        trial_step = last_trial(memory)
        if trial_step < step and trajectory[trial_step, ROW] == row:
            # Where many steps share a row, a trial at only one of them would change too little.
            choice = greedy = trajectory[trial_step, CHOICE]
        elif not is_trial(memory, step, visits):
            choice = choice_between_trials(memory, step, len(trajectory), greedy)
    return choice, greedy


@compiled
def choose(
    table: QTable,
    actions: HasActionCount,
    settings: TabularSettings,
    obs: Array,
    mask: Array,
    memory: Ints,
    trajectory: Ints,
    step: int,
) -> int:
    """Returns the action to play, and records the step in the trajectory."""
    row = table.row_for(obs)
    greedy = table.greedy(actions, obs, mask, row)
    choice = _optimistic_choice(table, actions, settings.bonus, obs, mask, row)
    if settings.repeat is not None:
        visits = table.visits[row, choice]
        choice, greedy = _planned_choice(
            settings.repeat, memory, trajectory, step, row, choice, greedy, visits
        )
        if choice != ANY and table.action_for(obs, mask, choice) == ABSENT:
            choice = ANY
    if choice == ANY or _explores(settings, memory):
        choice = _any_choice(table, actions, obs, mask, memory)
    if step == 0:
        memory[REPEATED] = choice
    trajectory[step, ROW], trajectory[step, CHOICE], trajectory[step, GREEDY] = row, choice, greedy
    return max(0, table.action_for(obs, mask, choice))


@compiled
def _flag_revisits(
    first_visit: bool | None, visits: Floats, trajectory: Ints, first: int, length: int
) -> None:
    """Flags the steps that repeat an earlier row and choice, for first-visit Monte Carlo.

    Compiled code cannot allocate a set. So the first loop marks what it meets by storing its count
    n as -1 - n, and the second restores the counts.
    """
    if first_visit is None:
        return
    for step in range(first, length):
        move = trajectory[step, ROW], trajectory[step, CHOICE]
        trajectory[step, IS_REVISIT] = visits[move] < 0
        if not trajectory[step, IS_REVISIT]:
            visits[move] = -1 - visits[move]
    for step in range(first, length):
        move = trajectory[step, ROW], trajectory[step, CHOICE]
        if not trajectory[step, IS_REVISIT]:
            visits[move] = -1 - visits[move]


@compiled
def update(
    table: QTable,
    actions: HasActionCount,
    settings: TabularSettings,
    obs: Array,
    mask: Array,
    memory: Ints,
    trajectory: Ints,
    rewards: Floats,
    length: int,
    terminated: bool,
) -> None:
    """Learns from a rollout. Unless the episode has terminated, it bootstraps from `obs`."""
    next_value = 0.0
    row = ABSENT if terminated else table.slots[table.slot_of(obs)]
    if row != ABSENT:
        choice = table.greedy(actions, obs, mask, row)
        if settings.on_policy and _explores(settings, memory):  # The next action is not yet played.
            choice = _any_choice(table, actions, obs, mask, memory)
        next_value = table.values[row, choice]
    # Only Q-learning is off-policy, and so can learn from the steps before a trial.
    first = first_on_policy_step(memory, length) if settings.on_policy else 0
    _flag_revisits(settings.first_visit, table.visits, trajectory, first, length)
    for step in range(length - 1, first - 1, -1):
        row, choice = trajectory[step, ROW], trajectory[step, CHOICE]
        target = rewards[step] + settings.gamma * next_value
        if not trajectory[step, IS_REVISIT]:
            table.visits[row, choice] += 1
            step_size = (settings.recency + 1) / (settings.recency + table.visits[row, choice])
            error = target - table.values[row, choice]
            table.values[row, choice] += max(step_size, settings.learning_rate) * error
        if settings.on_policy:
            next_value = (1 - settings.trace) * table.values[row, choice] + settings.trace * target
        else:  # Watkins's Q(lambda): a return counts only while play was greedy.
            greedy = trajectory[step, GREEDY]
            next_value = table.values[row, greedy]
            next_value += settings.trace * (choice == greedy) * (target - next_value)


def play_and_learn(
    rules: Rules,
    table: QTable,
    settings: TabularSettings,
    state: Ints,
    obs: Array,
    mask: Array,
    memory: Ints,
    trajectory: Ints,
    rewards: Floats,
    time_limit: int,
    key: int,
    episode: int,
    episode_step: int,
    budget: int,
) -> tuple[int, float, int, int]:
    """Plays and learns from rollouts until the budget of steps or the table's room is used up.

    Returns the steps played, their total reward, and the `episode` and `episode_step` to resume at.
    `key` and the episode's number seed each episode.
    """
    steps, earned = 0, 0.0
    while steps < budget and table.used[0] + len(trajectory) <= len(table.keys):
        if episode_step == 0:
            state[STREAM] = substream(key, episode)
            rules.deal(state)
            episode += 1
        length, over = 0, False
        while not over:
            show(rules, state, False, obs, mask)
            if length == len(trajectory) or episode_step + length == time_limit:
                break
            action = choose(table, rules, settings, obs, mask, memory, trajectory, length)
            rewards[length], over = rules.step(state, action)
            earned += rewards[length]
            length += 1
        update(table, rules, settings, obs, mask, memory, trajectory, rewards, length, over)
        steps += length
        episode_step = 0 if over or episode_step + length == time_limit else episode_step + length
    return steps, earned, episode, episode_step
