"""Watches a script briefly on the env that it asked for, to see whether it finds a rare reward.

The probes pay at once, so they cannot show that exploration ends too soon for the real task.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from . import thresholds as limits
from .learner_run import LearnerRun
from .probe_env import USUAL_TIME_LIMIT, StopRun

# What {steps} stands for. With fewer, we would ourselves be cutting its exploration short.
_STEPS_OF_FULL_TRAINING = 1_000_000
_STEPS_TO_SEE_DENSE_REWARDS = 500


@dataclass(frozen=True)
class OwnEnvRun(LearnerRun):
    def result(self, learner: Any) -> dict[str, Any]:
        watch = _Watch(self.steps, self.seed)
        with suppress(StopRun):
            self.run_script(learner, watch, _STEPS_OF_FULL_TRAINING, 0.99)
        return {
            "env_truncates": watch.env_truncates,
            "env_terminates": watch.env_terminates,
            "time_limit": watch.time_limit,
            "steps": watch.steps,
            "found_reward": watch.found_reward,
            "usual_reward": watch.usual_reward,
            "random_finds": watch.random_finds * watch.steps // self.steps,
            "is_sparse": watch.random_finds >= limits.FEWEST_RANDOM_FINDS,
            "commonest_share": min(map(_commonest_share, filter(None, watch.actions)), default=0),
        }


def _commonest_share(actions: list[str]) -> float:
    """Return the share of the commonest action in late play."""
    late = actions[int((1 - limits.LATE_PART) * len(actions)) :]
    return max(Counter(late).values()) / len(late)


def _are_dense(rewards: Counter[float]) -> bool:
    return max(rewards.values()) < limits.MOSTLY * rewards.total()


class _Watch:
    """Gives a script its real envs, and records its play until it finds a rare reward.

    Attributes:
        actions: Those of each env. They are kept apart, since one env may only serve for tests.
        usual_reward: What most steps of random play pay.
        random_finds: How often random play is paid more than that, in the steps of the watch.
    """

    def __init__(self, steps: int, seed: int) -> None:
        self.steps, self.most_steps, self._seed = 0, steps, seed
        self.has_time_limits, self.found_reward = True, False
        self.env_terminates = self.env_truncates = False
        self.usual_reward, self.random_finds = 0.0, 0
        self.time_limit: int | None = None
        self.actions: list[list[str]] = []

    def in_place_of(self, real: gym.Env[Any, Any] | None) -> gym.Env[Any, Any]:
        if real is None:
            self.env_terminates = self.env_truncates = True
            self.time_limit = USUAL_TIME_LIMIT
            raise StopRun
        real.reset(seed=self._seed + len(self.actions))
        real.action_space.seed(self._seed + len(self.actions))
        if not self.actions:
            self._play_at_random(real)
        if self.random_finds < limits.FEWEST_RANDOM_FINDS:
            raise StopRun  # Its rewards are dense, or too rare for so short a watch.
        return _WatchedEnv(real, self)

    def _play_at_random(self, env: gym.Env[Any, Any]) -> None:
        self.time_limit = env.spec.max_episode_steps if env.spec else None
        self.env_truncates = bool(self.time_limit)
        rewards = Counter[float]()
        for step in range(1, self.most_steps + 1):
            _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
            rewards[float(reward)] += 1
            self.env_terminates |= bool(terminated)
            self.env_truncates |= bool(truncated)
            if terminated or truncated:
                env.reset()
            # An env without a spec must be played on, to see whether it ever truncates.
            if step == _STEPS_TO_SEE_DENSE_REWARDS and env.spec and _are_dense(rewards):
                return
        if _are_dense(rewards):
            return
        [(self.usual_reward, _)] = rewards.most_common(1)
        self.random_finds = sum(rewards[reward] for reward in rewards if reward > self.usual_reward)


class _WatchedEnv(gym.Env[Any, Any]):
    def __init__(self, real: gym.Env[Any, Any], watch: _Watch) -> None:
        self.observation_space, self.action_space = real.observation_space, real.action_space
        self._real, self._watch, self._actions = real, watch, list[str]()
        watch.actions.append(self._actions)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return self._real.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        watch = self._watch
        if watch.found_reward or watch.steps >= watch.most_steps:
            raise StopRun
        env = self._real if watch.has_time_limits else self._real.unwrapped
        _, reward, *_ = result = env.step(action)
        watch.steps += 1
        self._actions.append(str(action))
        watch.found_reward = float(reward) > watch.usual_reward
        return result

    def render(self) -> None:
        """Draw nothing, as nobody is looking."""


def is_stuck(result: dict[str, Any]) -> bool:
    """Whether it settled on one action, and never found a reward that random play finds often."""
    return bool(
        not result["found_reward"]
        and result["random_finds"] >= limits.FEWEST_RANDOM_FINDS
        and result["commonest_share"] >= limits.MOSTLY
    )


def stuck_in_words(result: dict[str, Any]) -> str:
    return (
        f"On its own env it was never paid more than {result['usual_reward']:g} in "
        f"{result['steps']:,} steps, in which random play is paid more about "
        f"{result['random_finds']:,} times. By then it took one action "
        f"{result['commonest_share']:.0%} of the time."
    )
