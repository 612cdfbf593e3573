"""Turns a probe into Gymnasium envs, which keep a record of all that the learner does in them."""

import copy
import math
import random
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.vector import SyncVectorEnv

from ...core.arrays import Array
from ...core.checks import count_up_to
from .probe import CLOSING, OPENING, Move, Probe
from .spaces import Spaces

_MOST_ENVS = 10_000
_MOST_SEEDINGS = 20  # With the same seed for every episode, a learner would meet one situation.
USUAL_TIME_LIMIT = 200
Episode = list[tuple[str, float]]  # Each situation, and what was paid in it.


class StopRun(BaseException):
    """Ends a run. It is no `Exception`, so that the learner's own handlers let it through."""


class StandIns(Protocol):
    """Supplies the envs that a script gets in place of those that it asks for."""

    has_time_limits: bool

    def in_place_of(self, real: gym.Env[Any, Any] | None) -> gym.Env[Any, Any]:
        """Return a stand-in for `real`, which is None if the script asked for a probe."""


class StepResult(NamedTuple):
    situation: str
    reward: float
    terminated: bool
    truncated: bool


class ProbeEnvs:
    """Makes the envs of one run, and records what happened in them.

    Attributes:
        actions: Those taken in each situation, in order, with each dimension from 0 to 1.
        histories: For each situation, the last episode that came to it, and how far in that was.
        reward_unit: What every reward is multiplied by.
        least_length: Episodes go round the probe again until they have lasted this many steps.
        has_time_limits: Whether episodes may be truncated.
        stepped_after: "truncated" or "terminated", if the learner took a step without a reset.
        was_just_truncated: Whether the first truncation is the last thing that its env has done.
    """

    def __init__(self, probe: Probe, spaces: Spaces, seed: int) -> None:
        self.probe, self.spaces, self.seed = probe, spaces, seed
        self.actions: dict[str, list[list[float]]] = {name: [] for name in probe.situations}
        self.histories: dict[str, tuple[Episode, int]] = {}
        self.autoreset_modes: set[str] = set()
        self.steps = self.episodes = self.envs_made = self.truncations = self.least_length = 0
        self.most_steps, self.reward_unit, self.has_time_limits = math.inf, 1.0, True
        self.stepped_after: str | None = None
        self.was_just_truncated = self.repeats_a_seed = False

    def single(self) -> gym.Env[Any, Any]:
        return ProbeEnv(self)

    def vector(self, num_envs: int, **options: Any) -> gym.vector.VectorEnv[Any, Any, Any]:
        return _MaskedVectorEnv(
            [self.single] * count_up_to("num_envs", num_envs, _MOST_ENVS), **options
        )

    def in_place_of(self, real: gym.Env[Any, Any] | None) -> gym.Env[Any, Any]:
        """Return a probe with the spaces of the env that a script asked for, if it named one."""
        if real is not None and not self.envs_made:
            self.spaces = Spaces.like(real, self.probe, self.seed)
        time_limit = real.spec.max_episode_steps if real is not None and real.spec else None
        # Episodes stay well within the real time limit, as the script's own loop may stop there.
        self.least_length = min(self.least_length, (time_limit or USUAL_TIME_LIMIT) // 2)
        return self.single()

    def __deepcopy__(self, memo: object) -> "ProbeEnvs":
        return self  # A copy of an env writes to the same record.


class _MaskedVectorEnv(SyncVectorEnv):
    def action_masks(self) -> Array:
        return np.array(self.call("action_masks"))


class ProbeEnv(gym.Env[Any, Any]):
    """One env of a probe. It counts turns: its steps, with those that only reset it."""

    def __init__(self, record: ProbeEnvs) -> None:
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 30}
        self.observation_space = copy.deepcopy(record.spaces.observations)
        self.action_space = copy.deepcopy(record.spaces.actions)
        record.envs_made += 1
        self._record, self._probe = record, record.probe
        self._stream = f"{record.seed} {record.envs_made}"
        # Not `np_random`. A learner that seeds its own generator with the same number would draw
        # in step with it, and its actions would follow the situations.
        self._rng = random.Random(self._stream)
        self.action_space.seed(self._rng.getrandbits(63))
        situations = self._probe.situations
        self._masks = {
            name: record.spaces.mask(situation.allowed_action)
            for name, situation in situations.items()
        }
        self._situation, self._turns, self._seeds = OPENING, 0, list[int]()
        self._episode: Episode = []
        self._next_start: str | None = None
        self.ended_by: str | None = None
        self._made_first_truncation = False
        if record.least_length:
            entries = situations[OPENING].moves[0].to
            self._last_entries = tuple(filter(self._can_end_early, entries))
            self._entries = tuple(name for name in entries if name not in self._last_entries)
            # Each round takes back what best play gains in it. Values that grew without end would
            # leave an action that is seldom tried far behind, even in a sound learner.
            self._cost_of_a_round = float(self._probe.action_values(1)[OPENING].max())

    def _can_end_early(self, entry: str) -> bool:
        """Whether an episode can end between this situation and the closing step."""
        ahead = self._probe.reached_from([entry]) - {CLOSING}
        moves = [move for name in ahead for move in self._probe.situations[name].moves]
        return any(move.truncates or not move.to for move in moves)

    def action_masks(self) -> Array:
        return np.array(self._masks[self._situation], bool)

    def render(self) -> Any:
        return np.zeros((16, 16, 3), np.uint8)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._record.episodes += bool(self._episode)
        start = self._first_situation(seed)
        self._episode, self._next_start, self.ended_by = [], None, None
        return self._enter(start)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        record, situation = self._record, self._situation
        record.stepped_after = record.stepped_after or self.ended_by
        if record.stepped_after or record.steps >= record.most_steps:
            raise StopRun
        shares = record.spaces.shares(action)
        self._take_turn()
        record.steps += 1
        record.actions[situation].append(shares)
        record.histories[situation] = self._episode, len(self._episode)
        following, reward, terminated, truncated = self._result_of(shares)
        self._episode.append((situation, reward))
        if truncated or terminated:
            self.ended_by = "truncated" if truncated else "terminated"
        if truncated and not record.truncations:
            record.was_just_truncated = self._made_first_truncation = True
        record.truncations += truncated
        obs, info = self._enter(following)
        return obs, float(reward) * record.reward_unit, terminated, truncated, info

    def reset_step(self, action: Any) -> float:
        """Count a vector env's step that only resets this env, and return what it pays."""
        self._take_turn()
        first, second = self._probe.situations[self._situation].reset_step_rewards
        share = self._record.spaces.shares(action)[-1] if first or second else 0
        return (first + (second - first) * share) * self._record.reward_unit

    def _take_turn(self) -> None:
        self._turns += 1
        if self._made_first_truncation:
            self._record.was_just_truncated = self._made_first_truncation = False

    def _enter(self, situation: str) -> tuple[Any, dict[str, Any]]:
        self._situation = situation
        obs = self._record.spaces.observation(self._probe.observation_name(situation))
        return obs, {"action_mask": self._masks[situation].copy()}

    def _first_situation(self, seed: int | None) -> str:
        if seed is not None and len(self._seeds) < _MOST_SEEDINGS:
            self._seeds.append(seed)
            self._rng.seed(f"{self._stream} {seed}")
            self._next_start = None
            self._record.repeats_a_seed |= self._seeds.count(seed) == _MOST_SEEDINGS
        return self._next_start or self._situation_due() or self._rng.choice(self._probe.starts)

    def _result_of(self, shares: list[float]) -> StepResult:
        """Apply an action, which is given as a share of the range of each of its dimensions."""
        name, record = self._situation, self._record
        situation = self._probe.situations[name]
        # A continuous action mixes the two moves, so that its value has a slope to follow.
        share, (first, second) = shares[-1], situation.moves
        move = second if self._rng.random() < share else first
        reward = (1 - share) * first.reward + share * second.reward
        if situation.target is not None:
            misses = map(abs, np.subtract(shares, targets(situation.target, len(shares))))
            reward -= 2 * sum(misses) / len(shares)
        if record.least_length:
            move = self._in_a_long_episode(name, move)
            reward -= self._cost_of_a_round if name == CLOSING else 0
        may_truncate = move.truncates and record.has_time_limits
        truncated = may_truncate and self._rng.random() < self._probe.truncation_chance
        if truncated or not move.to:
            self._next_start = move.next_start
        following = self._rng.choice(move.to) if move.to else move.final
        if move.to and (name == OPENING or following == CLOSING):
            following = self._situation_due() or following
        return StepResult(following, reward, not move.to, truncated)

    def _situation_due(self) -> str | None:
        """Return a situation that is tied to the coming step of the rollout, if there is one."""
        if not self._probe.rollout:
            return None
        step, situations = self._turns % self._probe.rollout + 1, self._probe.situations
        due = [name for name, situation in situations.items() if situation.at_step == step]
        return self._rng.choice(due) if due else None

    def _in_a_long_episode(self, name: str, move: Move) -> Move:
        """Return the move that goes round again, keeping early endings for the last round."""
        is_early = len(self._episode) < self._record.least_length
        if name == CLOSING and (is_early or self._last_entries):
            return move._replace(to=(OPENING,))
        if name == OPENING:
            entries = self._entries if is_early else self._last_entries or self._entries
            return move._replace(to=entries or (CLOSING,))
        return move


def targets(target: float, dimensions: int) -> list[float]:
    """Return the best share of each dimension. Neighbours are opposite, so each must be learned."""
    return [1 - target if dimension % 2 else target for dimension in range(dimensions)]
