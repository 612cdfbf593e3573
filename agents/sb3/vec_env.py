"""A native Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from ...core.adapters.batch import Batch, Steps, checked_size
from ...core.adapters.problem_envs import MOST_PYTHON_ENVS, env_of
from ...core.adapters.single import Info
from ...core.adapters.sub_envs import set_attr_error, shared_attribute, single_spec
from ...core.adapters.views import View, make_observation_space, view_of
from ...core.arrays import Array, WritableWhenUnpickled
from ...core.checks import count_up_to, whole_number
from ...core.display.rendering import RENDER_FPS, checked_render_mode
from ...core.game import CompiledGame
from ...core.making import own_game
from ...core.problem import Problem
from ...core.registry import full_id
from ...core.seeds import spawn_seeds
from ..extras import require

require("sb3", "make_sb3_vec_env")
from stable_baselines3.common.env_util import make_vec_env  # noqa: E402
from stable_baselines3.common.monitor import Monitor  # noqa: E402
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices  # noqa: E402


def make_sb3_vec_env(
    env_id: str | Problem | type[Problem],
    n_envs: int = 1,
    seed: int | None = None,
    render_mode: str | None = None,
    **options: Any,
) -> VecEnv:
    """Makes a Stable-Baselines3 `VecEnv` that steps many games in one compiled loop.

    It gives episode statistics, `terminal_observation` and MaskablePPO's masks.

    Args:
        env_id: The id of one of knowwhen's games or of a registered problem, or a problem.
        n_envs: How many games to play side by side.
        seed: Each env's random stream is spawned from it, so neighbouring seeds share none.
        render_mode: As for `gym.make`.
        **options: The game's options, `max_episode_steps` and `observation`.

    Example:
        >>> envs = make_sb3_vec_env("MontyHall-v0", n_envs=8, seed=0, doors=4)
        >>> envs.reset().shape
        (8, 4)
    """
    observation = options.pop("observation", None)
    game, time_limit = own_game(env_id, options)
    if not isinstance(game, CompiledGame):
        n_envs = count_up_to("n_envs", n_envs, MOST_PYTHON_ENVS)
        envs = make_vec_env(partial(env_of, game, time_limit, render_mode, observation), n_envs)
        envs._seeds = [*spawn_seeds(seed, n_envs)]
        return envs
    native = GameVecEnv(
        game, n_envs, seed, render_mode, time_limit=time_limit, observation=observation
    )
    if isinstance(env_id, str):
        settings = {"render_mode": render_mode, "observation": observation}
        options |= {name: value for name, value in settings.items() if value}
        native.spec = single_spec(gym.spec(full_id(env_id)), time_limit, **options)
    return native


class GameVecEnv(WritableWhenUnpickled, VecEnv):
    """A `Batch` of compiled games behind Stable-Baselines3's interface.

    An `info` dict per env and step costs more than the games do, so `train` turns off `with_infos`.
    """

    view: View | None = None
    spec: EnvSpec | None = None  # That of each single env, if the game was named by its id.

    def __init__(
        self,
        game: CompiledGame,
        n_envs: int,
        seed: int | None,
        render_mode: str | None = None,
        with_infos: bool = True,
        time_limit: int | None = None,
        observation: str | None = None,
    ) -> None:
        self.game, self._with_infos = game, with_infos
        self.num_envs = checked_size(game, "n_envs", n_envs)
        self.render_mode = checked_render_mode(render_mode)
        self.view = view_of(game, observation)
        space = make_observation_space(game, self.view)
        super().__init__(self.num_envs, space, gym.spaces.Discrete(game.actions))
        self.metadata["render_fps"] = RENDER_FPS  # type: ignore[assignment]
        self._batch = Batch(game, self.num_envs, time_limit, self.view)
        self._masks = np.ones((self.num_envs, game.actions), np.int8)
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._born = time.monotonic()
        self.seed(seed)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Spawns a seed per env, to be used at the next reset."""
        checked = None if seed is None else whole_number("seed", seed, 0)
        self._seeds = [*spawn_seeds(checked, self.num_envs)]
        return self._seeds

    def set_options(self, options: list[Info] | Info | None = None) -> None:
        """Refuses any option, as a game's options are fixed when it is made."""
        per_env = options if isinstance(options, list) else [options]
        if names := [name for env_options in per_env for name in env_options or ()]:
            raise ValueError(f"reset takes no options; pass {names[0]} to make_sb3_vec_env")

    def reset(self) -> Array:
        self._batch.seed(self._seeds)
        self._reset_seeds()
        self._returns[:], self._lengths[:] = 0, 0
        observations, self._masks = self._batch.deal(np.ones(self.num_envs, bool))
        self.reset_infos = _rows(self._batch.live_info(self._masks))
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[Info]]:
        steps = self._batch.step(self._actions)
        infos = self._infos(steps) if self._with_infos else [{}] * self.num_envs
        if steps.truncated is not None:
            for env in np.flatnonzero(steps.truncated & ~steps.terminated):
                obs = steps.observations[env]
                infos[env] = infos[env] | {"TimeLimit.truncated": True, "terminal_observation": obs}
        observations, self._masks = self._batch.deal(steps.ended)
        if self._with_infos:
            ended = np.flatnonzero(steps.ended)
            live = {name: rows[ended] for name, rows in self._batch.live_info(self._masks).items()}
            for env, info in zip(ended, _rows(live), strict=True):
                self.reset_infos[env] = info
        return observations, steps.rewards.astype(np.float32), steps.ended, infos

    def _infos(self, steps: Steps) -> list[Info]:
        """Returns an `info` per env, with the statistics of each episode that has just ended."""
        self._returns += steps.rewards
        self._lengths += 1
        ended, age = np.flatnonzero(steps.ended), round(time.monotonic() - self._born, 6)
        not_truncated = {"TimeLimit.truncated": np.zeros(self.num_envs, bool)}
        infos = _rows(self._batch.live_info(steps.masks) | not_truncated)
        terminated = np.flatnonzero(steps.terminated)
        facts = self._batch.final_info(steps.reports[:, terminated])
        final_infos = _rows(facts | {"terminal_observation": steps.observations[terminated]})
        for env, final_info in zip(terminated, final_infos, strict=True):
            infos[env].update(final_info)
        episodes = _rows({"r": self._returns[ended], "l": self._lengths[ended]})
        for env, episode in zip(ended, episodes, strict=True):
            infos[env]["episode"] = episode | {"t": age}
        self._returns[ended], self._lengths[ended] = 0, 0
        return infos

    @property
    def max_episode_steps(self) -> int | None:
        """The time limit, if there is one."""
        return self._batch.time_limit

    def action_masks(self) -> Array:
        return self._masks.astype(bool)

    def get_images(self) -> list[Any]:
        return self._batch.render("rgb_array")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if hasattr(self, attr_name):
            shared = getattr(self, attr_name)
        else:
            shared = shared_attribute(attr_name, self.game, self.render_mode, self.view)
        return [shared for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise set_attr_error(attr_name)

    def env_method(
        self,
        method_name: str,
        *method_args: Any,
        indices: VecEnvIndices = None,
        **method_kwargs: Any,
    ) -> list[Any]:
        if method_name == "action_masks":
            answers = list(self.action_masks())
        elif method_name == "render" and self.render_mode:
            answers = self._batch.render(self.render_mode)
        else:
            method = shared_attribute(method_name, self.game, self.render_mode, self.view)
            answers = [method(*method_args, **method_kwargs)] * self.num_envs
        return answers if indices is None else [answers[env] for env in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Claims to have a `Monitor`, so that `evaluate_policy` reads its episode statistics."""
        return [wrapper_class is Monitor and self._with_infos for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""


def _rows(columns: dict[str, Array]) -> list[Info]:
    """Turns a dict of arrays into a dict per env."""
    values = [column.tolist() if column.ndim == 1 else column for column in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]
