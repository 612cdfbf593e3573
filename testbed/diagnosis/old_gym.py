"""What a script gets for `import gym`: Gymnasium, or the interface of Gym before 0.26 on top of it.

In that interface `reset` returns only the observation, and `step` returns one `done` flag, with
`info["TimeLimit.truncated"]` for a time limit. Gym itself no longer works with NumPy.
"""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.step_api_compatibility import (
    convert_to_done_step_api,
    convert_to_terminated_truncated_step_api,
)
from gymnasium.vector.utils import batch_space

_LOG_LEVELS = {"DEBUG": 10, "INFO": 20, "WARN": 30, "ERROR": 40, "DISABLED": 50}


class OldWrapper(gym.Env[Any, Any]):
    """Gym's `Wrapper`, which passes on all that a subclass does not define."""

    def __init__(self, env: Any, new_step_api: bool = False) -> None:
        self.env, self.spec, self.metadata = env, env.spec, env.metadata

    def __getattr__(self, name: str) -> Any:
        if name == "env" or name.startswith("__"):  # A copy asks before it has an env.
            raise AttributeError(name)
        return getattr(self.env, name)

    @property
    def unwrapped(self) -> Any:
        return self.env.unwrapped

    def reset(self, **options: Any) -> Any:
        return self.env.reset(**options)

    def step(self, action: Any) -> Any:
        return self.env.step(action)

    def render(self, *args: Any, **options: Any) -> Any:
        return self.env.render()


class _ObservationWrapper(OldWrapper):
    def reset(self, **options: Any) -> Any:
        return self.observation(self.env.reset(**options))

    def step(self, action: Any) -> Any:
        obs, *rest = self.env.step(action)
        return self.observation(obs), *rest


class _RewardWrapper(OldWrapper):
    def step(self, action: Any) -> Any:
        obs, reward, *rest = self.env.step(action)
        return obs, self.reward(reward), *rest


class _ActionWrapper(OldWrapper):
    def step(self, action: Any) -> Any:
        return self.env.step(self.action(action))


class _AsOldEnv(gym.Env[Any, Any]):
    """Presents a Gymnasium env through the old interface."""

    reward_range = -float("inf"), float("inf")

    def __init__(self, env: Any, new_step_api: bool = False) -> None:
        self._env, self._new_step_api, self.spec = env, new_step_api, env.spec
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self._max_episode_steps = env.spec and env.spec.max_episode_steps
        for name, space in ("nS", self.observation_space), ("nA", self.action_space):
            if isinstance(space, gym.spaces.Discrete):
                setattr(self, name, int(space.n))
        if hasattr(env, "env"):
            self.env = _AsOldEnv(env.env, new_step_api)

    def __getattr__(self, name: str) -> Any:
        if name == "env" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._env, name)

    @property
    def unwrapped(self) -> Any:
        return self.env.unwrapped if hasattr(self, "env") else self

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Accept a seed. The diagnosis has seeded the env already."""
        return [seed]

    def reset(self, *, return_info: bool = False, **options: Any) -> Any:
        obs, info = self._env.reset(**options)
        return (obs, info) if return_info else obs

    def step(self, action: Any) -> Any:
        result = self._env.step(action)
        return result if self._new_step_api else convert_to_done_step_api(result)

    def render(self, *args: Any, **options: Any) -> Any:
        return self._env.render()


class _AsNewEnv(gym.Env[Any, Any]):
    """Presents an env of the old interface as a Gymnasium env."""

    def __init__(self, env: Any) -> None:
        self._env, self.spec = env, env.spec
        self.observation_space, self.action_space = env.observation_space, env.action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return self._env.reset(), {}

    def step(self, action: Any) -> Any:
        return convert_to_terminated_truncated_step_api(self._env.step(action))


class _OldDiscrete(gym.spaces.Discrete):
    """Gym's `Discrete`, whose samples are Python's integers."""

    def sample(self, *args: Any, **options: Any) -> Any:
        return int(super().sample(*args, **options))


class _OldVectorEnv:
    """Gym's vector env, which resets at once and returns a list of infos."""

    def __init__(self, env_fns: list[Callable[[], Any]], *args: Any, **options: Any) -> None:
        self.envs = [make_env() for make_env in env_fns]
        self.num_envs, first = len(self.envs), self.envs[0]
        self.single_observation_space = first.observation_space
        self.single_action_space = first.action_space
        self.observation_space = batch_space(first.observation_space, self.num_envs)
        self.action_space = batch_space(first.action_space, self.num_envs)

    def reset(self, **options: Any) -> Any:
        return np.array([env.reset() for env in self.envs])

    def step(self, actions: Any) -> Any:
        results = []
        for env, action in zip(self.envs, actions, strict=True):
            obs, reward, done, info = env.step(action)
            if done:
                info["terminal_observation"], obs = obs, env.reset()
            results.append((obs, reward, done, info))
        *columns, infos = zip(*results, strict=True)
        return *map(np.array, columns), list(infos)

    def seed(self, seeds: Any = None) -> None:
        """Do nothing, as the diagnosis has seeded the envs."""

    def close(self) -> None:
        """Do nothing, as the envs hold no resources."""


def _make(id: str, new_step_api: bool = False, **options: Any) -> _AsOldEnv:
    env: Any = gym.make(id, **options)
    if type(env.action_space) is gym.spaces.Discrete:
        env.action_space.__class__ = _OldDiscrete
    # Where the real env has no time limit, `done` can only mean that the episode terminated.
    has_time_limit = new_step_api or env.spec.max_episode_steps
    return _AsOldEnv(env if has_time_limit else env.env, new_step_api)


def _old_wrapper_named(name: str) -> Callable[..., gym.Env[Any, Any]]:
    if name.startswith("__"):  # Such as `__file__`, which `inspect` asks every module for.
        raise AttributeError(name)
    if name in ("Monitor", "RecordVideo"):  # There is nothing to film.
        return lambda env, *args, **options: env
    wrapper = getattr(gym.wrappers, name)

    def wrap(env: Any, *args: Any, **options: Any) -> gym.Env[Any, Any]:
        wrapped = _AsOldEnv(wrapper(_AsNewEnv(env), *args, **options))
        wrapped.env = env
        return wrapped

    return wrap


def _module(name: str, others: Callable[[str], Any], **members: Any) -> ModuleType:
    """Return a module with these members, which asks `others` for any that it lacks."""
    module = ModuleType(name)
    vars(module).update(members, __getattr__=others, __path__=[])
    return module


def gym_modules(is_old: bool) -> dict[str, ModuleType]:
    """Return `gym` and its submodules, by the names that a script imports."""
    modules = {
        name.replace("gymnasium", "gym", 1): module
        for name, module in [*sys.modules.items()]
        if name.partition(".")[0] == "gymnasium"
    }
    if not is_old:
        return modules
    logger = _module(
        "gym.logger", gym.logger.__getattribute__, set_level=lambda level: None, **_LOG_LEVELS
    )
    wrappers = _module("gym.wrappers", _old_wrapper_named)
    vector_envs = {"SyncVectorEnv": _OldVectorEnv, "AsyncVectorEnv": _OldVectorEnv}
    vector = _module("gym.vector", gym.vector.__getattribute__, **vector_envs)
    old_gym = _module(
        "gym",
        gym.__getattribute__,
        make=_make,
        logger=logger,
        wrappers=wrappers,
        vector=vector,
        Wrapper=OldWrapper,
        ObservationWrapper=_ObservationWrapper,
        RewardWrapper=_RewardWrapper,
        ActionWrapper=_ActionWrapper,
    )
    replaced = {module.__name__: module for module in (old_gym, logger, wrappers, vector)}
    return modules | replaced | {"gym.core": old_gym}
