"""The compiled loops over a batch."""

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from .episode import show
from .jit import compiled
from .registers import load_row, on_stack, store_packed_row, store_row
from .rules import Rules
from .states import count_envs, declare_height
from .streams import STREAM, substream

ALL_GOOD = -1
_BLOCK = 32  # Envs.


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
    """Step the running envs and maybe deal to the others, or return an env with a bad action.

    Each pass does one thing to few arrays, so that it can run in SIMD.
    """
    declare_height(rules, states, height)
    offender = _bad_action(rules, over, actions)
    if offender != ALL_GOOD:
        return offender
    if redeal:
        _open_streams(rules, states, streams, over)
    spare = on_stack(states, rules.widths()[0])
    for env in range(count_envs(rules, states)):
        state, action, reward, done = load_row(states, env, spare), actions[env], 0.0, False
        if not over[env]:
            reward, done = rules.step(state, action)
        elif redeal:
            rules.deal(state)
        store_row(states, env, spare)
        rewards[env], ended[env] = reward, done
    for env in range(count_envs(rules, states)):
        over[env] = ended[env] | (over[env] & (not redeal))
    _show_all(rules, states, over, observations, masks)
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
    """`step_all` for rules that cannot run in SIMD. `reports` has a row of zeros for each env.

    Their states can be large, so it finishes a block of envs while that is in the nearest cache.
    """
    offender = _bad_action(rules, over, actions)
    if offender != ALL_GOOD:
        return offender
    for first in range(0, height, _BLOCK):
        block = range(np.uint64(first), np.uint64(min(first + _BLOCK, height)))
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
    declare_height(rules, states, height)
    _open_streams(rules, states, streams, chosen)
    spare = on_stack(states, rules.widths()[0])
    for env in range(count_envs(rules, states)):
        state = load_row(states, env, spare)
        if chosen[env]:
            rules.deal(state)
        store_row(states, env, spare)
        over[env] &= ~chosen[env]
    _show_all(rules, states, over, observations, masks)


@compiled
def _bad_action(rules: Rules, over: Bools, actions: Ints) -> int:
    offender = len(over)
    for env in range(len(over)):
        bad = ((actions[env] < 0) | (actions[env] >= rules.choices())) & ~over[env]
        offender = min(offender, env if bad else len(over))
    return offender if offender < len(over) else ALL_GOOD


@compiled
def _open_streams(rules: Rules, states: Ints, streams: Ints, chosen: Bools) -> None:
    for env in range(count_envs(rules, states)):
        fresh, old = substream(streams[0, env], streams[1, env]), states[env, STREAM]
        states[env, STREAM] = fresh if chosen[env] else old
        streams[1, env] += chosen[env]


@compiled
def _show_all(rules: Rules, states: Ints, over: Bools, observations: Array, masks: Array) -> None:
    state_width, obs_width, _ = rules.widths()
    spare_state, spare_obs = on_stack(states, state_width), on_stack(observations, obs_width)
    spare_mask = on_stack(masks, rules.choices() if state_width else 0)
    for env in range(count_envs(rules, states)):
        obs, mask = load_row(observations, env, spare_obs), load_row(masks, env, spare_mask)
        show(rules, load_row(states, env, spare_state), over[env], obs, mask)
        store_packed_row(observations, env, spare_obs)
        store_packed_row(masks, env, spare_mask)


@compiled
def _report_all(rules: Rules, states: Ints, ended: Bools, queue: Ints, reports: Array) -> None:
    """Neither way branches on `ended`, which would be a coin toss to predict."""
    state_width, _, report_width = rules.widths()
    spare_state, spare_report = on_stack(states, state_width), on_stack(reports, report_width)
    if report_width:
        for env in range(count_envs(rules, states)):
            rules.report(load_row(states, env, spare_state), spare_report)
            for at in range(report_width):
                reports[env, at] = spare_report[at] * ended[env]
    else:
        for at in range(reports.shape[1]):
            for env in range(count_envs(rules, states)):
                reports[env, at] = 0
        count = 0
        for env in range(count_envs(rules, states)):
            queue[count] = env
            count += ended[env]
        for at in range(count):
            rules.report(states[queue[at]], reports[queue[at]])
