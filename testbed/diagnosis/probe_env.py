"""A probe as Gymnasium envs, which keep a record of all that the learner does in them."""

import random
import time
from bisect import bisect
from itertools import accumulate
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from ...core.arrays import Array
from ...core.checks import action_in, count_up_to
from .probe import Probe

_MOST_ENVS, _TIMED_STEPS = 10_000, 4096
# A situation, the action from 0 to 1, the move made, the reward, the observation that it showed,
# and whether it terminated or was truncated.
Row = tuple[int, float, int, float, int, bool, bool]


class Clock:
    """Counts the learner's calls of `step` on one env or vector env, and notes when they came."""

    def __init__(self) -> None:
        self.steps, self.times = 0, list[float]()

    def tick(self) -> None:
        self.steps += 1
        if self.steps <= _TIMED_STEPS:
            self.times.append(time.process_time())


class ProbeEnvs:
    """Makes a run's envs, and holds their records."""

    def __init__(self, probe: Probe, actions: str, observations: str) -> None:
        self.probe, self.is_continuous, self._is_box = (
            probe,
            actions == "continuous",
            observations == "box",
        )
        self.records: list[list[Row]] = []
        self.clocks: list[Clock] = []
        self.autoreset_modes: set[str] = set()
        self._vectors = np.eye(len(probe.looks), dtype=np.float32)
        for name, one in probe.situations.items():
            self._vectors[probe.look_of(name), probe.look_of(name)] = one.brightness

    def observation_space(self) -> gym.Space[Any]:
        count = len(self._vectors)
        return gym.spaces.Box(0, 1, (count,)) if self._is_box else gym.spaces.Discrete(count)

    def action_space(self) -> gym.Space[Any]:
        return (
            gym.spaces.Box(*self.probe.bounds, (1,))
            if self.is_continuous
            else gym.spaces.Discrete(2)
        )

    def observation(self, look: int) -> Any:
        return self._vectors[look].copy() if self._is_box else look

    def share(self, action: Any) -> float:
        """An action from 0 to 1. A continuous one is clipped, as most envs do."""
        if not self.is_continuous:
            return action_in(2, action)
        numbers, (low, high) = np.ravel(action), self.probe.bounds
        if len(numbers) != 1 or np.isnan(numbers[0]):
            raise ValueError(f"an action is one number from {low:g} to {high:g}, not {action!r}")
        return min(max((float(numbers[0]) - low) / (high - low), 0.0), 1.0)

    def single(self) -> gym.Env[Any, Any]:
        self.clocks.append(Clock())
        return _ProbeEnv(self, self.clocks[-1], ticks=True)

    def vector(self, num_envs: int, **options: Any) -> gym.vector.VectorEnv[Any, Any, Any]:
        self.clocks.append(clock := Clock())
        makers = [lambda: _ProbeEnv(self, clock, ticks=False)] * count_up_to(
            "num_envs", num_envs, _MOST_ENVS
        )
        envs = _ProbeVectorEnv(makers, **options)
        envs.clock = clock
        self.autoreset_modes.add(AutoresetMode(envs.autoreset_mode).value)
        return envs

    def __deepcopy__(self, memo: object) -> "ProbeEnvs":
        return self


class _ProbeVectorEnv(SyncVectorEnv):
    clock: Clock

    def step(self, actions: Any) -> Any:
        self.clock.tick()
        return super().step(actions)

    def action_masks(self) -> Array:
        return np.array(self.call("action_masks"))


class _ProbeEnv(gym.Env[Any, Any]):
    def __init__(self, source: ProbeEnvs, clock: Clock, ticks: bool) -> None:
        self.metadata = {"render_modes": []}  # Its own, as a vector env writes its mode into it.
        self.observation_space, self.action_space = (
            source.observation_space(),
            source.action_space(),
        )
        self._source, self._clock, self._ticks = source, clock, ticks
        probe = source.probe
        self._situations = list(probe.situations.values())
        self._number = {name: number for number, name in enumerate(probe.names)}
        self._look = {name: probe.look_of(name) for name in [*probe.names, probe.looks[-1]]}
        self._names = probe.names
        self._masks = np.array([probe.allowed(state) for state in self._number.values()], np.int8)
        self._starts = list(accumulate(0 if one.at_step else one.start for one in self._situations))
        self._state, self._is_over, self._rng = 0, True, random.Random()
        self._next_start: str | None = None
        self._record: list[Row] = []
        source.records.append(self._record)

    def action_masks(self) -> Array:
        return np.array(self._masks[self._state], bool)

    def _info(self) -> dict[str, Any]:
        return {"action_mask": self._masks[self._state].copy()}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            # Not `np_random` itself. A learner that seeds its own generator with the same number
            # would draw in step with it, and its actions would follow the situations.
            self._rng.seed(int(self.np_random.integers(2**63)))
            self._next_start = None
        self._state, self._is_over, self._next_start = self._start(), False, None
        return self._source.observation(self._look[self._names[self._state]]), self._info()

    def _start(self) -> int:
        if self._next_start:
            return self._number[self._next_start]
        draw = self._rng.random()
        if rollout := self._source.probe.rollout:
            step = self._clock.steps % rollout + 1
            if due := [at for at, one in enumerate(self._situations) if one.at_step == step]:
                return due[int(draw * len(due))]
        return bisect(self._starts, draw * self._starts[-1])

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._is_over:
            raise gym.error.ResetNeeded("no episode is under way; call reset() before step()")
        if self._ticks:
            self._clock.tick()
        state, share = self._state, self._source.share(action)
        situation = self._situations[state]
        # A continuous action mixes the two moves, so that its value has a slope to follow.
        taken = int(share if share in (0, 1) else self._rng.random() < share)
        move, (first, second) = situation.moves[taken], situation.moves
        reward = float((1 - share) * first.reward + share * second.reward)
        if situation.target is not None:
            low, high = self._source.probe.bounds
            reward -= 2 * abs(share - (situation.target - low) / (high - low))
        name = move.shows
        if move.to:
            name = move.to[int(self._rng.random() * len(move.to))]
            self._state = self._number[name]
        cut = move.cut and bool(self._rng.random() < self._source.probe.cut_chance)
        self._is_over = cut or not move.to
        self._next_start = move.then if self._is_over else None
        self._record.append((state, share, taken, reward, self._look[name], not move.to, cut))
        return (
            self._source.observation(self._look[name]),
            reward,
            not move.to,
            cut,
            self._info(),
        )
