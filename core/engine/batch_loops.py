"""The compiled loops that reset and step many envs of one game at once.

They share these arguments, each with an entry per env: `states` has the games' states, `streams`
the key of each env's random stream and its count of episodes, and `over` whether its episode is
over. To "deal" is to start an episode, and a "report" holds the values for the last `info`.
"""

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from .episode import show
from .jit import compiled
from .registers import load_row, on_stack, store_packed_row, store_row
from .rules import Rules
from .states import count_envs, declare_height
from .streams import STREAM, substream

ALL_GOOD = -1
_ENVS_PER_BLOCK = 32


def step_all(
    rules: Rules,
    height: int,
    states: Ints,
    streams: Ints,
    over: Bools,
    queue: Ints,
    actions: Ints,
    redeal: bool,
    observations: Array,
    masks: Array,
    rewards: Floats,
    ended: Bools,
    reports: Array,
) -> int:
    """Steps every running env, and with `redeal` starts a new episode in each of the others.

    Returns the first env whose action is out of range, before anything has changed, or `ALL_GOOD`.
    Each pass does one thing to few arrays, so that it can run in SIMD.
    """
    declare_height(rules, states, height)
    bad_env = _first_env_with_bad_action(rules, over, actions)
    if bad_env != ALL_GOOD:
        return bad_env
    if redeal:
        _open_streams(rules, states, streams, over)
    local_state = on_stack(states, rules.widths()[0])
    for env in range(count_envs(rules, states)):
        state, action, reward, done = load_row(states, env, local_state), actions[env], 0.0, False
        if not over[env]:
            reward, done = rules.step(state, action)
        elif redeal:
            rules.deal(state)
        store_row(states, env, local_state)
        rewards[env], ended[env] = reward, done
    for env in range(count_envs(rules, states)):
        over[env] = ended[env] | (over[env] & (not redeal))
    _observe_all(rules, states, over, observations, masks)
    _report_all(rules, states, ended, queue, reports.T)
    return ALL_GOOD


def step_in_blocks(
    rules: Rules,
    height: int,
    states: Ints,
    streams: Ints,
    over: Bools,
    actions: Ints,
    redeal: bool,
    observations: Array,
    masks: Array,
    rewards: Floats,
    ended: Bools,
    reports: Array,
) -> int:
    """Does what `step_all` does, for rules that cannot run in SIMD. `reports` must start as zeros.

    Such states can be large, so it finishes a block of envs while that is in the L1 cache.
    """
    bad_env = _first_env_with_bad_action(rules, over, actions)
    if bad_env != ALL_GOOD:
        return bad_env
    for first in range(0, height, _ENVS_PER_BLOCK):
        block = range(np.uint64(first), np.uint64(min(first + _ENVS_PER_BLOCK, height)))
        for env in block:
            rules.prefetch(states[env])
        for env in block:
            state, reward, done = states[env], 0.0, False
            if not over[env]:
                reward, done = rules.step(state, actions[env])
                if done:
                    rules.report(state, reports[env])
            elif redeal:
                state[STREAM] = substream(streams[0, env], streams[1, env])
                streams[1, env] += 1
                rules.deal(state)
            rewards[env], ended[env], over[env] = reward, done, done | (over[env] & (not redeal))
        for env in block:
            show(rules, states[env], over[env], observations[env], masks[env])
    return ALL_GOOD


def deal_some(
    rules: Rules,
    height: int,
    states: Ints,
    streams: Ints,
    over: Bools,
    chosen: Bools,
    observations: Array,
    masks: Array,
) -> None:
    """Starts a new episode in the chosen envs, and writes every env's observation and mask."""
    declare_height(rules, states, height)
    _open_streams(rules, states, streams, chosen)
    local_state = on_stack(states, rules.widths()[0])
    for env in range(count_envs(rules, states)):
        state = load_row(states, env, local_state)
        if chosen[env]:
            rules.deal(state)
        store_row(states, env, local_state)
        over[env] &= ~chosen[env]
    _observe_all(rules, states, over, observations, masks)


@compiled
def _first_env_with_bad_action(rules: Rules, over: Bools, actions: Ints) -> int:
    bad_env = len(over)
    for env in range(len(over)):
        bad = ((actions[env] < 0) | (actions[env] >= rules.choices())) & ~over[env]
        bad_env = min(bad_env, env if bad else len(over))
    return bad_env if bad_env < len(over) else ALL_GOOD


@compiled
def _open_streams(rules: Rules, states: Ints, streams: Ints, chosen: Bools) -> None:
    """Gives each chosen env the random stream of its next episode."""
    for env in range(count_envs(rules, states)):
        fresh, old = substream(streams[0, env], streams[1, env]), states[env, STREAM]
        states[env, STREAM] = fresh if chosen[env] else old
        streams[1, env] += chosen[env]


@compiled
def _observe_all(
    rules: Rules, states: Ints, over: Bools, observations: Array, masks: Array
) -> None:
    state_width, obs_width, _ = rules.widths()
    local_state, local_obs = on_stack(states, state_width), on_stack(observations, obs_width)
    local_mask = on_stack(masks, rules.choices() if state_width else 0)
    for env in range(count_envs(rules, states)):
        obs, mask = load_row(observations, env, local_obs), load_row(masks, env, local_mask)
        show(rules, load_row(states, env, local_state), over[env], obs, mask)
        store_packed_row(observations, env, local_obs)
        store_packed_row(masks, env, local_mask)


@compiled
def _report_all(rules: Rules, states: Ints, ended: Bools, queue: Ints, reports: Array) -> None:
    """Writes the report of each env that has just ended, and zeros for the others.

    Neither method branches on `ended`, which the processor could not predict.
    """
    state_width, _, report_width = rules.widths()
    local_state, local_report = on_stack(states, state_width), on_stack(reports, report_width)
    if report_width:
        for env in range(count_envs(rules, states)):
            rules.report(load_row(states, env, local_state), local_report)
            for column in range(report_width):
                reports[env, column] = local_report[column] * ended[env]
    else:
        for column in range(reports.shape[1]):
            for env in range(count_envs(rules, states)):
                reports[env, column] = 0
        count = 0
        for env in range(count_envs(rules, states)):
            queue[count] = env
            count += ended[env]
        for index in range(count):
            rules.report(states[queue[index]], reports[queue[index]])
