"""Turns whatever a user calls a policy into an agent that fits the env."""

import os
from collections.abc import Callable
from copy import copy
from typing import Any

import gymnasium as gym
import numpy as np

from ...agents.agent import Agent
from ...agents.catalogue import hand_coded_agent
from ...agents.manifest import SavedGame
from ...agents.sb3.network import NetworkAgent
from ...core.arrays import Array, Bools, Ints
from ...core.checks import action_in
from ...core.exact.model import NotExactError
from ...core.spaces import count_of
from .envs import ResolvedEnv, is_from_sb3, resolve_env

_PROBES = 1000
_SUM_TOLERANCE = 1e-5  # A float32 softmax is this close, and a mistake is not.


class UserAgent(Agent):
    """A user's function, or an object with `act`. It is asked one observation at a time."""

    def __init__(self, policy: Any, resolved: ResolvedEnv) -> None:
        self._answer: Callable[[Any], Any] = getattr(policy, "act", policy)
        if resolved.normalizer is not None:
            answer, normalize = self._answer, resolved.normalizer.normalize_obs
            self._answer = lambda obs: answer(normalize(obs))
        self._forget = getattr(policy, "reset", None)
        self._hear_reward = getattr(policy, "observe_reward", None)
        self.name = getattr(policy, "__name__", type(policy).__name__)
        self.game = None
        self.observation_space, self.action_space = (
            resolved.observation_space,
            resolved.action_space,
        )
        self._actions = count_of(self.action_space)
        self.vouched_for = getattr(policy, "memoryless", None) is True
        denies = getattr(policy, "memoryless", None) is False
        self.memoryless = self.vouched_for or not (denies or self._forget or self._hear_reward)
        self._known: dict[bytes, Array] = {}
        self._rng = np.random.default_rng()

    def seed(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(seed)

    def reset(self) -> None:
        if self._forget:
            self._forget()

    def observe_reward(self, reward: float) -> None:
        if self._hear_reward:
            self._hear_reward(reward)

    def act(self, obs: Any) -> Any:
        answer = self._answer(obs)
        if not self._actions:  # A wrapper has its own kind of action.
            return answer
        if np.ndim(answer) == 0:
            return action_in(self._actions, answer)
        return int(
            self._checked(answer, obs).cumsum()[:-1].searchsorted(self._rng.random(), "right")
        )

    def decide(
        self,
        observations: Array,
        state: Any,
        starts: Bools,
        deterministic: bool,
        masks: Bools | None,
    ) -> tuple[Ints, Any]:
        return np.array([self.act(obs) for obs in observations]), None

    def action_probs(self, observations: Array, deterministic: bool, masks: Bools | None) -> Array:
        """Ask once per observation, then probe: memory and random draws change the answers."""
        rows = []
        for obs in observations:
            key = obs.tobytes()
            if key not in self._known:
                self._known[key] = self._row(obs)
            rows.append(self._known[key])
        order = np.random.default_rng(len(self._known)).permutation(len(observations))
        for at in np.resize(order, _PROBES):
            if np.abs(self._row(observations[at]) - rows[at]).max() > 1e-9:
                raise NotExactError(
                    f"{self.name} gave different answers for the observation {observations[at]}, "
                    "so it keeps state or draws random numbers; "
                    "return probabilities instead of drawing"
                )
        return np.array(rows)

    def _row(self, obs: Array) -> Array:
        answer = self._answer(obs.copy() if obs.ndim else obs.item())
        if np.ndim(answer):
            return self._checked(answer, obs)
        row = np.zeros(self._actions)
        row[action_in(self._actions, answer)] = 1
        return row

    def _checked(self, answer: Any, obs: Any) -> Array:
        try:
            row = np.array(answer, np.float64)
        except (TypeError, ValueError):
            row = np.zeros(0)
        if row.shape != (self._actions,):
            fault = f"an action or {self._actions} probabilities are needed"
        elif np.isnan(row).any():
            fault = "a probability is NaN"
        elif row.min() < 0:
            fault = "a probability is negative"
        elif abs(row.sum() - 1) > _SUM_TOLERANCE:
            fault = f"the probabilities sum to {row.sum():.6g}, not to 1"
        else:
            return np.asarray(row / row.sum())
        raise ValueError(f"{self.name} returned {answer!r} for the observation {obs}: {fault}")


def agent_for(policy: Any, resolved: ResolvedEnv) -> Agent:
    """Our own agents are copied, so that grading leaves their state as it was."""
    agent = _as_agent(policy, resolved)
    if isinstance(agent, NetworkAgent):
        agent.normalizer = resolved.normalizer or agent.normalizer
        if agent.lost_its_normalizer:
            raise ValueError(
                f"{agent.name} was trained under a VecNormalize, whose statistics it lacks; "
                "pass that VecNormalize as env (VecNormalize.load restores a saved one)"
            )
    elif resolved.normalizer is not None and not isinstance(agent, UserAgent):
        raise ValueError(f"{agent.name} reads raw observations; pass the env without VecNormalize")
    if agent.game and agent.game.layout != resolved.game.layout:
        raise ValueError(f"{agent.name} is for {agent.game}, not for {resolved.game}")
    theirs, ours = ((one.observation_space, one.action_space) for one in (agent, resolved))
    if not all(map(_same_layout, theirs, ours)):
        origin = f" (from {agent.game})" if agent.game else ""
        raise ValueError(
            f"{agent.name} is for the spaces {theirs[0]} and {theirs[1]}{origin}, "
            f"but {resolved.game} has {ours[0]} and {ours[1]}"
        )
    if isinstance(agent.game, SavedGame):
        agent.game = resolved.game  # It has the masks.
    return agent


def _same_layout(one: gym.Space[Any], other: gym.Space[Any]) -> bool:
    """Boxes may differ in their bounds, which wrappers often widen."""
    if isinstance(one, gym.spaces.Box) and isinstance(other, gym.spaces.Box):
        return one.shape == other.shape
    return one == other


def _as_agent(policy: Any, resolved: ResolvedEnv) -> Agent:
    if isinstance(policy, str):
        return hand_coded_agent(policy, resolved.game, resolved.objective)
    if isinstance(policy, Agent):
        return copy(policy)
    if is_from_sb3(policy, "BaseAlgorithm"):
        agent = NetworkAgent(policy)
        home = getattr(policy.predict, "__module__", "")  # A user's own `predict` may do anything.
        agent.memoryless &= home.startswith(("stable_baselines3.", "sb3_contrib."))
        return agent
    if is_from_sb3(policy, "BasePolicy"):
        raise TypeError("pass the Stable-Baselines3 model itself, not its policy")
    if isinstance(policy, type):
        raise TypeError(f"pass an instance of {policy.__name__}, not the class")
    if not (callable(policy) or callable(getattr(policy, "act", None))):
        hint = "; read a file with knowwhen.load" if isinstance(policy, os.PathLike) else ""
        raise TypeError(
            "a policy is an agent or its name, a Stable-Baselines3 model, an object with act(obs) "
            f"or a function, not {policy!r}{hint}"
        )
    return UserAgent(policy, resolved)


def make_agent(
    name: str, env: Any, seed: int | None = None, *, gamma: float | None = None
) -> Agent:
    """Build a hand-coded agent.

    Args:
        name: Such as "random", "optimal", "switch" or "skip:37". `knowwhen list` shows them.
        env: The game to play: an id, a problem or an env.
        seed: Seeds the agent's own random numbers.
        gamma: The discount for which "optimal" is to be optimal. By default there is none.

    Returns:
        An agent with `act(obs)`. If it has memory, call its `reset()` before each episode and its
        `observe_reward(reward)` after each step.
    """
    resolved = resolve_env(env, gamma)
    return hand_coded_agent(name, resolved.game, resolved.objective, seed)
