"""Reaches the envs that a script builds from a subclass of `gym.Env` of its own.

An instance keeps its attributes and spaces, but a stand-in answers its `reset` and `step`.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any
from unittest.mock import patch

import gymnasium as gym
from gymnasium.utils.step_api_compatibility import (
    convert_to_done_step_api,
    convert_to_terminated_truncated_step_api,
)

from ...core.libraries import is_users_module
from ...interop.envs.hooks import attributes_set
from .old_gym import OldWrapper
from .probe_env import StandIns

_REPLACEMENT = "_knowwhen_replacement"  # The attribute of an instance that holds its stand-in.


@contextmanager
def replacing_own_env_classes(stand_ins: StandIns) -> Iterator[None]:
    """Redirect `reset` and `step` of each env class that users' code defines meanwhile."""

    def on_subclass(cls: Any, /, **options: Any) -> None:
        super(gym.Env, cls).__init_subclass__(**options)
        is_wrapper = issubclass(cls, gym.Wrapper | OldWrapper)
        if is_users_module(sys.modules.get(cls.__module__)) and not is_wrapper:
            _redirect(cls, stand_ins)

    with patch.object(gym.Env, "__init_subclass__", classmethod(on_subclass)):
        yield


def _redirect(cls: Any, stand_ins: StandIns) -> None:
    own_reset, own_step = cls.reset, cls.step

    @wraps(own_reset)
    def reset(env: Any, *args: Any, **options: Any) -> Any:
        if _REPLACEMENT not in vars(env) and _is_ready_to_replace(env):
            vars(env)[_REPLACEMENT] = None  # Its own code runs while it is being examined.
            real = _RealEnv(env, lambda: own_reset(env, *args, **options), own_step)
            vars(env)[_REPLACEMENT] = real, stand_ins.in_place_of(real)
            # With a single `done` flag, the script has no way to hear of a time limit.
            stand_ins.has_time_limits &= real.step_returns_truncated
        if not (replacement := vars(env).get(_REPLACEMENT)):
            return own_reset(env, *args, **options)
        real, stand_in = replacement
        obs, info = stand_in.reset(seed=options.get("seed"))
        return (obs, info) if real.reset_returns_info else obs

    @wraps(own_step)
    def step(env: Any, action: Any, *args: Any, **options: Any) -> Any:
        if not (replacement := vars(env).get(_REPLACEMENT)):
            return own_step(env, action, *args, **options)
        real, stand_in = replacement
        result = stand_in.step(action)
        return result if real.step_returns_truncated else convert_to_done_step_api(result)

    cls.reset, cls.step = reset, step


def _is_ready_to_replace(env: gym.Env[Any, Any]) -> bool:
    """Whether the instance is an env that nothing else has replaced, and has its spaces.

    `gym.make` gives a spec to the env that it builds, and has replaced that already. An instance
    that holds another env is a wrapper in all but name. A constructor may reset before it has set
    the spaces.
    """
    holds_an_env = any(isinstance(value, gym.Env) for value in vars(env).values())
    has_spaces = hasattr(env, "observation_space") and hasattr(env, "action_space")
    return has_spaces and not holds_an_env and env.spec is None


class _RealEnv(gym.Env[Any, Any]):
    """Runs an instance's own code as a Gymnasium env. One trial step shows its interface."""

    def __init__(self, env: Any, reset: Callable[[], Any], step: Callable[..., Any]) -> None:
        self._env, self._reset, self._step = env, reset, step
        self.observation_space, self.action_space = env.observation_space, env.action_space
        first = reset()
        is_pair = isinstance(first, tuple) and len(first) == 2
        self.reset_returns_info = is_pair and isinstance(first[1], dict)
        self.step_returns_truncated = self.reset_returns_info
        with suppress(Exception):  # The env may refuse a random action.
            self.step_returns_truncated = len(step(env, self.action_space.sample())) == 5

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        with attributes_set(self._env, {_REPLACEMENT: None}):
            first = self._reset()
        return first if self.reset_returns_info else (first, {})

    def step(self, action: Any) -> Any:
        with attributes_set(self._env, {_REPLACEMENT: None}):
            return convert_to_terminated_truncated_step_api(self._step(self._env, action))
