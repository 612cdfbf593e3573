"""A probe as Gymnasium envs, which keep a record of all that the learner does in them."""

import copy
import math
import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from ...core.arrays import Array
from ...core.checks import count_up_to
from .probe import CLOSING, OPENING, Move, Probe
from .spaces import Spaces

_MOST_ENVS = 10_000
_MOST_SEEDINGS = 20  # With the same seed for every episode, a learner would meet one situation.
Episode = list[tuple[str, float]]  # Each situation, and what was paid in it.


class Stop(BaseException):
    """Ends a run. It is no `Exception`, so that the learner's own handlers let it through."""


class ProbeEnvs:
    """Makes a run's envs, and holds what happened in them.

    Attributes:
        actions: Those taken in each situation, in order, with each dimension from 0 to 1.
        histories: For each situation, the last episode that came to it, and how far in that was.
        unit: What every reward is multiplied by.
        least_length: Episodes go round the probe again until they have lasted this many steps.
        stepped_after: "truncated" or "terminated", if the learner took a step without a reset.
        was_just_cut: Whether the first time limit has struck, and its env has done nothing since.
    """

    def __init__(self, probe: Probe, spaces: Spaces, seed: int) -> None:
        self.probe, self.spaces, self.seed = probe, spaces, seed
        self.actions: dict[str, list[list[float]]] = {name: [] for name in probe.situations}
        self.histories: dict[str, tuple[Episode, int]] = {}
        self.autoreset_modes: set[str] = set()
        self.steps = self.episodes = self.made = self.cuts = self.least_length = 0
        self.most_steps, self.unit = math.inf, 1.0
        self.stepped_after: str | None = None
        self.was_just_cut = self.repeats_a_seed = False

    def single(self) -> gym.Env[Any, Any]:
        return ProbeEnv(self)

    def vector(self, num_envs: int, **options: Any) -> gym.vector.VectorEnv[Any, Any, Any]:
        return _MaskedVectorEnv(
            [self.single] * count_up_to("num_envs", num_envs, _MOST_ENVS), **options
        )

    def __deepcopy__(self, memo: object) -> "ProbeEnvs":
        return self

    @contextmanager
    def watching_vector_envs(self) -> Iterator[None]:
        """See the steps that only reset an env, whoever made the vector env or the wrapper.

        An env in another process could not be watched, so an asynchronous one becomes synchronous.
        """
        with ExitStack() as stack:
            for owner in SyncVectorEnv, gym.wrappers.Autoreset:
                stack.enter_context(patch.object(owner, "step", self._watched(owner.step)))
            stack.enter_context(patch.object(gym.vector, "AsyncVectorEnv", _InThisProcess))
            yield

    def _watched(self, usual_step: Callable[..., Any]) -> Callable[..., Any]:
        def step(owner: Any, actions: Any) -> Any:
            is_vector = isinstance(owner, SyncVectorEnv)
            mode = owner.autoreset_mode if is_vector else AutoresetMode.NEXT_STEP
            self.autoreset_modes.add(mode.value)
            inner = [one.unwrapped for one in (owner.envs if is_vector else [owner])]
            owed = {
                at: env.idle(actions[at] if is_vector else actions)
                for at, env in enumerate(inner)
                if mode is AutoresetMode.NEXT_STEP and isinstance(env, ProbeEnv) and env.ended_by
            }
            obs, rewards, *rest = usual_step(owner, actions)
            for at, reward in owed.items():
                if is_vector:
                    rewards[at] += reward
                else:
                    rewards += reward
            return obs, rewards, *rest

        return step


class _MaskedVectorEnv(SyncVectorEnv):
    def action_masks(self) -> Array:
        return np.array(self.call("action_masks"))


class _InThisProcess(SyncVectorEnv):
    def __init__(self, env_fns: Any, *_: Any, **options: Any) -> None:
        shared = options.keys() & {"copy", "observation_mode", "autoreset_mode"}
        super().__init__(env_fns, **{name: options[name] for name in shared})


class ProbeEnv(gym.Env[Any, Any]):
    def __init__(self, source: ProbeEnvs) -> None:
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 30}
        self.observation_space = copy.deepcopy(source.spaces.observations)
        self.action_space = copy.deepcopy(source.spaces.actions)
        source.made += 1
        self._source, self._probe, self._stream = (
            source,
            source.probe,
            f"{source.seed} {source.made}",
        )
        # Not `np_random`. A learner that seeds its own generator with the same number would draw
        # in step with it, and its actions would follow the situations.
        self._rng = random.Random(self._stream)
        self.action_space.seed(self._rng.getrandbits(63))
        situations = self._probe.situations
        self._masks = {name: source.spaces.mask(one.only) for name, one in situations.items()}
        self._state, self._turns, self._seeds = OPENING, 0, list[int]()
        self._episode: Episode = []
        self._next_start: str | None = None
        self.ended_by: str | None = None
        self._is_first_cut = False
        if source.least_length:
            entries = situations[OPENING].moves[0].to
            self._last_entries = tuple(filter(self._ends_early, entries))
            self._entries = tuple(one for one in entries if one not in self._last_entries)
            # Each round takes back what best play gains in it. Values that grew without end would
            # leave an action that is seldom tried far behind, even in a sound learner.
            self._toll = float(self._probe.action_values(1)[OPENING].max())

    def _ends_early(self, entry: str) -> bool:
        ahead = [
            self._probe.situations[one] for one in self._probe.reached_from([entry]) - {CLOSING}
        ]
        return any(move.cut or not move.to for one in ahead for move in one.moves)

    def action_masks(self) -> Array:
        return np.array(self._masks[self._state], bool)

    def render(self) -> Any:
        return np.zeros((16, 16, 3), np.uint8)

    def _show(self, name: str) -> tuple[Any, dict[str, Any]]:
        self._state = name
        obs = self._source.spaces.observation(self._probe.look_of(name))
        return obs, {"action_mask": self._masks[name].copy()}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None and len(self._seeds) < _MOST_SEEDINGS:
            self._seeds.append(seed)
            self._rng.seed(f"{self._stream} {seed}")
            self._next_start = None
            self._source.repeats_a_seed |= self._seeds.count(seed) == _MOST_SEEDINGS
        self._source.episodes += bool(self._episode)
        start = self._next_start or self._due() or self._rng.choice(self._probe.starts)
        self._episode, self._next_start, self.ended_by = [], None, None
        return self._show(start)

    def _due(self) -> str | None:
        """A situation that is tied to the coming step of the rollout."""
        if not self._probe.rollout:
            return None
        step = self._turns % self._probe.rollout + 1
        due = [name for name, one in self._probe.situations.items() if one.at_step == step]
        return self._rng.choice(due) if due else None

    def idle(self, action: Any) -> float:
        """Count a step that only resets this env, and return what it pays."""
        self._take_turn()
        first, second = self._probe.situations[self._state].on_reset
        share = self._source.spaces.shares(action)[-1] if first or second else 0
        return (first + (second - first) * share) * self._source.unit

    def _take_turn(self) -> None:
        self._turns += 1
        if self._is_first_cut:
            self._source.was_just_cut = self._is_first_cut = False

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        source, name = self._source, self._state
        source.stepped_after = source.stepped_after or self.ended_by
        if source.stepped_after or source.steps >= source.most_steps:
            raise Stop
        shares, situation = source.spaces.shares(action), self._probe.situations[name]
        self._take_turn()
        source.steps += 1
        source.actions[name].append(shares)
        source.histories[name] = self._episode, len(self._episode)
        # A continuous action mixes the two moves, so that its value has a slope to follow.
        share, (first, second) = shares[-1], situation.moves
        move = second if self._rng.random() < share else first
        reward = (1 - share) * first.reward + share * second.reward
        if situation.target is not None:
            misses = map(abs, np.subtract(shares, targets(situation.target, len(shares))))
            reward -= 2 * sum(misses) / len(shares)
        if source.least_length:
            move = self._stretched(name, move)
            reward -= self._toll * (name == CLOSING)
        self._episode.append((name, reward))
        is_cut = move.cut and self._rng.random() < self._probe.cut_chance
        if is_cut or not move.to:
            self.ended_by, self._next_start = "truncated" if is_cut else "terminated", move.then
        if is_cut and not source.cuts:
            source.was_just_cut = self._is_first_cut = True
        source.cuts += is_cut
        following = self._rng.choice(move.to) if move.to else move.shows
        if move.to and (name == OPENING or following == CLOSING):
            following = self._due() or following
        obs, info = self._show(following)
        return obs, float(reward) * source.unit, not move.to, is_cut, info

    def _stretched(self, name: str, move: Move) -> Move:
        """What would end the episode is kept for its last round."""
        is_early = len(self._episode) < self._source.least_length
        if name == CLOSING and (is_early or self._last_entries):
            return move._replace(to=(OPENING,))
        if name == OPENING:
            entries = self._entries if is_early else self._last_entries or self._entries
            return move._replace(to=entries or (CLOSING,))
        return move


def targets(target: float, dimensions: int) -> list[float]:
    """Neighbouring dimensions have opposite targets, so that each must be learned."""
    return [1 - target if dimension % 2 else target for dimension in range(dimensions)]
