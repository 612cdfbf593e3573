"""What a user hands over as `env`: the game inside, and whether the wrappers change it."""

from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from ...core.adapters.single import GameEnv
from ...core.adapters.vector import GameVectorEnv
from ...core.game import Game
from ...core.making import make_game

# By exact class, since a subclass may do anything. By name, so as not to import torch.
_HARMLESS_WRAPPERS = {
    "gymnasium": {"OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics"},
    "stable_baselines3": {"Monitor", "VecCheckNan", "VecMonitor"},
}


@dataclass(frozen=True)
class ResolvedEnv:
    game: Game
    env: gym.Env[Any, Any] | None = None  # The user's own env, when play has to go through it.
    why_not_exact: str | None = None  # Why it has to.
    keeps_rewards: bool = True  # Whether returns are still those of the bare game.
    normalizer: Any = None  # A VecNormalize, to be applied to what the policy sees.

    @property
    def observation_space(self) -> gym.Space[Any]:
        return self.env.observation_space if self.env else self.game.observation_space

    @property
    def action_space(self) -> gym.Space[Any]:
        return self.env.action_space if self.env else gym.spaces.Discrete(self.game.actions)


def resolve_env(env: Any) -> ResolvedEnv:
    if isinstance(env, ResolvedEnv):
        return env
    if isinstance(env, str):
        return ResolvedEnv(make_game(env, {}))
    if isinstance(env, Game):
        return ResolvedEnv(env)
    if isinstance(env, gym.Env):
        return _resolve_single(env)
    if isinstance(env, gym.vector.VectorEnv):
        return _resolve_vector(env)
    if is_from_sb3(env, "VecEnv"):
        return _resolve_sb3(env)
    raise TypeError(f"env must be a game's id or an env made from one, not {env!r}")


def is_from_sb3(thing: object, class_name: str) -> bool:
    return any(_origin(base) == ("stable_baselines3", class_name) for base in type(thing).__mro__)


def _origin(cls: type) -> tuple[str, str]:
    return cls.__module__.partition(".")[0], cls.__name__


def _is_harmless(package: str, name: str) -> bool:
    return name in _HARMLESS_WRAPPERS.get(package, ())


def _resolve_single(env: gym.Env[Any, Any]) -> ResolvedEnv:
    core = env.unwrapped
    if not isinstance(core, GameEnv):
        raise ValueError(f"{core} is not one of knowwhen's games")
    changing_wrappers: list[object] = []
    layer = env
    while isinstance(layer, gym.Wrapper):
        limit = layer._max_episode_steps if type(layer) is gym.wrappers.TimeLimit else 0
        if not (_is_harmless(*_origin(type(layer))) or limit >= core.game.longest_episode):
            changing_wrappers.append(layer)
        layer = layer.env
    if _origin(type(core))[0] != "knowwhen":
        changing_wrappers.append(core)
    if not changing_wrappers:
        return ResolvedEnv(core.game)
    plain_steps = gym.ObservationWrapper.step, gym.ActionWrapper.step, gym.Wrapper.step
    keeps_rewards = all(
        getattr(type(one), "step", None) in plain_steps for one in changing_wrappers
    )
    return ResolvedEnv(core.game, env, _blame(type(changing_wrappers[0]).__name__), keeps_rewards)


def _blame(wrapper: str) -> str:
    return f"{wrapper} may change the observations, actions, rewards or episode length"


def _resolve_vector(env: gym.vector.VectorEnv[Any, Any, Any]) -> ResolvedEnv:
    if isinstance(env, GameVectorEnv):
        return ResolvedEnv(env.game)
    if isinstance(env, gym.vector.SyncVectorEnv):
        return _resolve_single(env.envs[0])
    raise TypeError(f"cannot see through {type(env).__name__}; pass one env, from gym.make")


def _resolve_sb3(venv: Any) -> ResolvedEnv:
    package, name = _origin(type(venv))
    if _is_harmless(package, name):
        return _resolve_sb3(venv.venv)
    if (package, name) == ("stable_baselines3", "VecNormalize"):
        inner = _resolve_sb3(venv.venv)
        if inner.normalizer is not None:
            raise ValueError("env has two VecNormalize wrappers; knowwhen can apply only one")
        return replace(inner, normalizer=venv)
    if package == "knowwhen":
        return ResolvedEnv(venv.game)
    if (package, name) == ("stable_baselines3", "DummyVecEnv"):
        return _resolve_single(venv.envs[0])

    core = venv.unwrapped
    bare = _resolve_sb3(core).game if core is not venv else venv.get_attr("game", 0)[0]
    if name == "SubprocVecEnv" and (spec := venv.get_attr("spec", 0)[0]):
        origins = [
            (one.entry_point.partition(".")[0], one.name) for one in spec.additional_wrappers
        ]
        if spec.max_episode_steps is None and all(_is_harmless(*origin) for origin in origins):
            return ResolvedEnv(bare)
    return ResolvedEnv(bare, _FirstOfMany(venv), _blame(name), keeps_rewards=False)


class _FirstOfMany(gym.Env[Any, Any]):
    """Env 0 of a Stable-Baselines3 `VecEnv` that can be played only as a whole."""

    def __init__(self, venv: Any) -> None:
        self._venv = venv
        self.observation_space, self.action_space = venv.observation_space, venv.action_space
        self._next: Any = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._venv.seed(seed)
        if seed is not None or self._next is None:
            self._next = self._venv.reset()[0]
        return self._next, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, rewards, dones, infos = self._venv.step(np.full(self._venv.num_envs, action))
        self._next = observations[0]
        return self._next, float(rewards[0]), bool(dones[0]), False, infos[0]

    def action_masks(self) -> Any:
        return self._venv.env_method("action_masks", indices=[0])[0]
