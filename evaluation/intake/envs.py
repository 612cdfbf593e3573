"""What a user hands over as `env`: the game inside, and whether the wrappers change it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from ...agents.manifest import SavedGame
from ...core.adapters.problem_envs import env_of
from ...core.adapters.single import GameEnv
from ...core.adapters.untabled_env import UntabledEnv
from ...core.adapters.vector import GameVectorEnv
from ...core.checks import number
from ...core.game import Game
from ...core.making import is_own_id, own_game
from ...core.objective import Objective, shortest
from ...core.outline import GameOutline
from ...core.problems.options import is_problem
from ...core.registry import REGISTRY
from ...core.spaces import as_array_space
from ...core.tabled_game import TabledGame
from .toy_text import game_of_env
from .user_code import load_reference, names_code

# By exact class, since a subclass may do anything. By name, so as not to import torch.
_HARMLESS_WRAPPERS = {
    "gymnasium": {"OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics"},
    "stable_baselines3": {"Monitor", "VecCheckNan", "VecMonitor"},
}


@dataclass(frozen=True)
class ResolvedEnv:
    """A user's env, taken apart.

    Attributes:
        game: The game inside.
        objective: The time limit, if it can cut an episode short, and the discount.
        env: The user's own env, when play has to go through it.
        why_not_exact: Why it has to.
        keeps_rewards: Whether returns are still those of the bare game.
        normalizer: A VecNormalize, to be applied to what the policy sees.
    """

    game: Game
    objective: Objective = Objective()  # noqa: RUF009
    env: gym.Env[Any, Any] | None = None
    why_not_exact: str | None = None
    keeps_rewards: bool = True
    normalizer: Any = None

    @property
    def observation_space(self) -> gym.Space[Any]:
        return (
            as_array_space(self.env.observation_space) if self.env else self.game.observation_space
        )

    @property
    def action_space(self) -> gym.Space[Any]:
        return self.env.action_space if self.env else self.game.action_space

    def playable_env(self) -> gym.Env[Any, Any]:
        """The user's env if play has to go through it, and else a new one."""
        return self.env or env_of(self.game, self.objective.horizon)

    def __str__(self) -> str:
        return ", ".join(filter(None, [str(self.game), str(self.objective)]))


def resolve_env(env: Any, gamma: float | None = None) -> ResolvedEnv:
    """Take apart an id, a problem, an env or a vector env. `gamma` is the discount to grade by."""
    resolved = _resolve(env)
    if gamma is None:
        return resolved
    return replace(resolved, objective=resolved.objective._replace(gamma=number("gamma", gamma)))


def resolve_name(name: str, options: Mapping[str, Any]) -> ResolvedEnv:
    """An id or "file.py:Class", with options as `gym.make` takes them."""
    if names_code(name):
        if not is_problem(found := load_reference(name)):
            raise ValueError(f"{name} is not a subclass of knowwhen.Problem")
        return _bare(*own_game(found, options))
    if is_own_id(name):
        return _bare(*own_game(name, options))
    try:
        return _resolve_single(gym.make(name, **options))
    except gym.error.DependencyNotInstalled as error:
        raise ImportError(f"{name} needs another package: {error}") from None
    except gym.error.Error as error:
        raise ValueError(
            f"unknown game {name!r}; choose from {', '.join(REGISTRY)}, or give a Gymnasium id "
            f"or file.py:Class. Gymnasium says: {error}"
        ) from None


def resolve_saved(game: Game, options: Mapping[str, Any]) -> ResolvedEnv:
    """The game that an agent was saved with, if it can be made without running a user's file."""
    is_others = game.id in gym.registry and not is_own_id(game.id)
    if isinstance(game, SavedGame) and not (is_others and game.has_all_options):
        raise ValueError(
            f"the agent is for {game}, which its file cannot rebuild; name the game too, "
            "as the env itself or as file.py:Class"
        )
    return resolve_name(game.id, {**game.options, **options})


def _bare(game: Game, time_limit: int | None = None) -> ResolvedEnv:
    """A time limit longer than any episode is none."""
    if time_limit and time_limit >= (game.longest_episode or math.inf):
        time_limit = None
    return ResolvedEnv(game, Objective(time_limit))


def _resolve(env: Any) -> ResolvedEnv:
    if isinstance(env, ResolvedEnv):
        return env
    if isinstance(env, str):
        return resolve_name(env, {})
    if is_problem(env):
        return _bare(*own_game(env, {}))
    if isinstance(env, SavedGame) or type(env) is GameOutline:
        return resolve_saved(env, {})
    if isinstance(env, Game):
        return _bare(env)
    if isinstance(env, gym.Env):
        return _resolve_single(env)
    if isinstance(env, gym.vector.VectorEnv):
        return _resolve_vector(env)
    if is_from_sb3(env, "VecEnv"):
        return _resolve_sb3(env)
    raise TypeError(f"env must be an id, a knowwhen.Problem or a Gymnasium env, not {env!r}")


def is_from_sb3(thing: object, class_name: str) -> bool:
    return any(_origin(base) == ("stable_baselines3", class_name) for base in type(thing).__mro__)


def _origin(cls: type) -> tuple[str, str]:
    return cls.__module__.partition(".")[0], cls.__name__


def _is_harmless(package: str, name: str) -> bool:
    return name in _HARMLESS_WRAPPERS.get(package, ())


def _resolve_single(env: gym.Env[Any, Any]) -> ResolvedEnv:
    core = env.unwrapped
    is_ours = isinstance(core, GameEnv | UntabledEnv)
    game = core.game if is_ours else game_of_env(core)  # type: ignore[attr-defined]
    changing_wrappers: list[object] = []
    time_limit, layer = None, env
    while isinstance(layer, gym.Wrapper):
        if type(layer) is gym.wrappers.TimeLimit:
            time_limit = shortest(time_limit, layer._max_episode_steps)
        elif not _is_harmless(*_origin(type(layer))):
            changing_wrappers.append(layer)
        layer = layer.env
    if is_ours and _origin(type(core))[0] != "knowwhen":
        changing_wrappers.append(core)
    bare = _bare(game, time_limit)
    if not changing_wrappers:
        return bare if is_ours or isinstance(game, TabledGame) else replace(bare, env=env)
    plain_steps = gym.ObservationWrapper.step, gym.ActionWrapper.step, gym.Wrapper.step
    keeps_rewards = all(
        getattr(type(one), "step", None) in plain_steps for one in changing_wrappers
    )
    why = _blame(type(changing_wrappers[0]).__name__)
    return replace(bare, env=env, why_not_exact=why, keeps_rewards=keeps_rewards)


def _blame(wrapper: str) -> str:
    return f"{wrapper} may change the observations, actions, rewards or episode length"


def _resolve_vector(env: gym.vector.VectorEnv[Any, Any, Any]) -> ResolvedEnv:
    if isinstance(env, GameVectorEnv):
        return _bare(env.game, env.max_episode_steps)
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
    if (package, name) == ("knowwhen", "GameVecEnv"):
        return _bare(venv.game, venv.max_episode_steps)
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
    return ResolvedEnv(bare, Objective(), _FirstOfMany(venv), _blame(name), keeps_rewards=False)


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
