"""Many episodes of one game side by side: the engine of both vector envs and of batched play."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from .arrays import Array, Bools, Floats, Ints
from .game import Game, Rules
from .jit import kernel
from .single import show
from .streams import STREAM, substream

_ALL_GOOD = -1


class Steps(NamedTuple):
    """What a step of the batch gave, in arrays that nothing writes to again."""

    observations: Array
    masks: Array
    rewards: Floats
    ended: Bools
    reports: Ints  # A column per env, filled where its episode has just ended.


def _step_all(
    rules: Rules,
    states: Ints,
    streams: Ints,
    over: Bools,
    actions: Ints,
    redeal: bool,
    observations: Array,
    masks: Array,
    rewards: Floats,
    ended: Bools,
    reports: Ints,
) -> int:
    """Step the running envs and maybe deal to the others, or return an env with a bad action."""
    rules = rules.constants()
    bad = False
    for env in range(len(states)):
        bad |= ((actions[env] < 0) | (actions[env] >= rules.choices())) & ~over[env]
    if bad:
        for env in range(len(states)):
            if not (over[env] or 0 <= actions[env] < rules.choices()):
                return env
    for env in range(len(states)):
        state = states[env]
        reward, done = 0.0, False
        if not over[env]:
            reward, done = rules.step(state, actions[env])
            over[env] = done
            if done:
                rules.report(state, reports[:, env])
        elif redeal:
            state[STREAM] = substream(streams[env, 0], streams[env, 1])
            streams[env, 1] += 1
            rules.deal(state)
            over[env] = False
        rewards[env], ended[env] = reward, done
        show(rules, state, over[env], observations[env], masks[env])
    return _ALL_GOOD


def _deal_some(
    rules: Rules,
    states: Ints,
    streams: Ints,
    over: Bools,
    chosen: Bools,
    observations: Array,
    masks: Array,
) -> None:
    rules = rules.constants()
    for env in range(len(states)):
        state = states[env]
        if chosen[env]:
            state[STREAM] = substream(streams[env, 0], streams[env, 1])
            streams[env, 1] += 1
            rules.deal(state)
            over[env] = False
        show(rules, state, over[env], observations[env], masks[env])


class Batch:
    def __init__(self, game: Game, size: int) -> None:
        self.game, self.size = game, size
        self.states = np.zeros((size, game.state_size), np.int64)
        self.streams = np.zeros((size, 2), np.int64)  # Each env's key, and its next episode.
        self.over = np.ones(size, bool)
        self.started = False
        self._rules, self._facts = game.rules, game.facts
        self._widths = game.observation_size, game.actions, game.report_size
        self._dtype = game.observation_space.dtype

    def _views(self) -> tuple[Array, Array]:
        columns, actions, _ = self._widths
        return np.empty((self.size, columns), self._dtype), np.empty((self.size, actions), np.int8)

    def deal(self, chosen: Bools) -> tuple[Array, Array]:
        """Start the next episode of the chosen envs. Returns every env's observation and mask."""
        if not (self.started or chosen.all()):
            raise gym.error.ResetNeeded("the first reset() must reset every env")
        self.started = True
        views = self._views()
        kernel(_deal_some, self._rules)(self.states, self.streams, self.over, chosen, *views)
        return views

    def look(self) -> tuple[Array, Array]:
        return self.deal(np.zeros(self.size, bool))

    def step(self, actions: Any, redeal: bool = False) -> Steps:
        """Step each running env. Those that had ended wait, or with `redeal` start again."""
        if not self.started:
            raise gym.error.ResetNeeded("no episode is under way; call reset() before step()")
        given = np.asarray(actions)
        if given.shape != (self.size,) or given.dtype.kind not in "iub":
            raise ValueError(
                f"actions must be {self.size} whole numbers, one per env, "
                f"not {given.dtype} of shape {given.shape}"
            )
        steps = Steps(
            *self._views(),
            np.empty(self.size),
            np.empty(self.size, bool),
            np.zeros((self._widths[2], self.size), np.int64),
        )
        whole = np.ascontiguousarray(given, np.int64)
        step_all = kernel(_step_all, self._rules)
        env = step_all(self.states, self.streams, self.over, whole, redeal, *steps)
        if env != _ALL_GOOD:
            raise ValueError(
                f"action must be a whole number from 0 to {self._widths[1] - 1}, "
                f"not {given[env]} (env {env})"
            )
        return steps

    def live_info(self, masks: Array) -> dict[str, Array]:
        """The keys of every `info`, with a row per env."""
        slots = self.game.live_slots.items()
        return {"action_mask": masks} | {name: self.states[:, at].copy() for name, at in slots}

    def final_info(self, reports: Ints) -> dict[str, Array]:
        """The keys of the last `info`, with a row per env."""
        return {name: reports[at].T.astype(kind, copy=False) for name, kind, at in self._facts}

    def render(self, mode: str) -> list[Any]:
        observations, masks = self.look()
        reports = np.zeros((self._widths[2], self.size), np.int64)
        for env in np.flatnonzero(self.over).tolist():
            self._rules.report(self.states[env], reports[:, env])
        live, final = self.live_info(masks), self.final_info(reports)
        frames = []
        for env, obs in enumerate(observations):
            info = live | final if self.over[env] else live
            scene = self.game.scene(obs, {name: rows[env] for name, rows in info.items()})
            frames.append(scene.render(mode))
        return frames
