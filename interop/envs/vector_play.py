"""Plays a vector env as one env, and fetches copies of the envs that run in worker processes."""

import io
import sys
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from ...core.copying import view_recipe
from ...core.seeds import spawn_seeds
from .borrowing import quiet
from .layers import layers_of

Info = dict[str, Any]
_COPIER = "knowwhen_copy"


class InTurn(gym.Env[Any, Any]):
    """Plays each episode in the next of some envs, which may differ from each other."""

    def __init__(self, envs: list[gym.Env[Any, Any]]) -> None:
        self.envs, self._episode = envs, -1
        self._seeds: list[int] = []
        self.observation_space, self.action_space = envs[0].observation_space, envs[0].action_space
        if envs[0].has_wrapper_attr("action_masks"):
            self.action_masks = lambda: self._current.get_wrapper_attr("action_masks")()

    @property
    def _current(self) -> gym.Env[Any, Any]:
        return self.envs[self._episode % len(self.envs)]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Info]:
        if seed is not None:
            self._episode, self._seeds = -1, [seed, *spawn_seeds(seed, len(self.envs) - 1)]
        self._episode += 1
        return self._current.reset(seed=self._seeds.pop(0) if self._seeds else None)

    def step(self, action: Any) -> Any:
        return self._current.step(action)


class OneOfMany(gym.Env[Any, Any]):
    """Resets a whole vector env for each episode and follows one of its envs, each in turn.

    The others are given the same actions.
    """

    def __init__(self, venv: Any) -> None:
        self.venv, self._followed = venv, -1
        self._is_gymnasiums = isinstance(venv, gym.vector.VectorEnv)
        prefix = "single_" if self._is_gymnasiums else ""
        self.observation_space = getattr(venv, f"{prefix}observation_space")
        self.action_space = getattr(venv, f"{prefix}action_space")

    def _followed_observation(self, batch: Any) -> Any:
        if self._is_gymnasiums:
            return list(iterate(self.venv.observation_space, batch))[self._followed]
        if isinstance(batch, dict):
            return {name: rows[self._followed] for name, rows in batch.items()}
        return batch[self._followed]

    def _followed_info(self, infos: Any) -> Info:
        if not isinstance(infos, dict):
            return dict(infos[self._followed])
        # Gymnasium gives an array per key, and under "_key" the flags of the envs that have it.
        arrays = {name: rows for name, rows in infos.items() if isinstance(rows, np.ndarray)}
        return {
            name: rows[self._followed]
            for name, rows in arrays.items()
            if f"_{name}" in arrays and np.any(arrays[f"_{name}"][self._followed])
        }

    def _with_mask(self, info: Info) -> Info:
        if not self._is_gymnasiums and self.venv.has_attr("action_masks"):
            info["action_mask"] = self.venv.env_method("action_masks", indices=[self._followed])[0]
        return info

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Info]:
        self._followed = 0 if seed is not None else (self._followed + 1) % self.venv.num_envs
        seed = None if seed is None else seed % 2**31
        if self._is_gymnasiums:
            batch, infos = self.venv.reset(seed=seed)
            return self._followed_observation(batch), self._followed_info(infos)
        if seed is not None:
            self.venv.seed(seed)
        return self._followed_observation(self.venv.reset()), self._with_mask({})

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        count, env = self.venv.num_envs, self._followed
        blank: Any = create_empty_array(self.action_space, count)
        actions = concatenate(self.action_space, [action] * count, blank)
        batch, rewards, terminated, *rest, infos = self.venv.step(actions)
        truncated = rest[0] if rest else np.zeros(count, bool)  # Stable-Baselines3 has one flag.
        obs, info = self._followed_observation(batch), self._with_mask(self._followed_info(infos))
        ended = terminated | truncated
        if self._must_reset_by_hand and ended.any() and not ended[env]:
            self.venv.reset(options={"reset_mask": ended})
        return obs, float(rewards[env]), bool(terminated[env]), bool(truncated[env]), info

    @property
    def _must_reset_by_hand(self) -> bool:
        disabled = gym.vector.AutoresetMode.DISABLED
        return self._is_gymnasiums and autoreset_mode_of(self.venv) is disabled


def autoreset_mode_of(venv: Any) -> Any:
    """Reads the attribute first, since before Gymnasium 1.4 vector envs share their metadata."""
    return getattr(venv.unwrapped, "autoreset_mode", None) or venv.metadata.get("autoreset_mode")


def copies_from_workers(venv: Any) -> list[gym.Env[Any, Any]] | None:
    """Returns a copy of each env that runs in a worker, or None if one cannot be pickled."""
    venv.set_attr(_COPIER, _pickled_env)
    call = venv.call if hasattr(type(venv), "call") else venv.env_method
    pickles = call(_COPIER)
    return [cloudpickle.loads(pickled) for pickled in pickles] if all(pickles) else None


class _ViewPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        return view_recipe(thing) or super().reducer_override(thing)


def _pickled_env() -> bytes | None:
    """Runs in a worker, and returns its env as a pickle, or None if that cannot be done.

    The env is taken from the worker's loop, which is the caller, because asking for it is unsafe. A
    reply that holds a lambda kills the worker. And a proxy around the env would forward the
    request, so that the copy would lack whatever the proxy does to the rewards.
    """
    worker_locals = sys._getframe(1).f_locals.values()
    env = next((value for value in worker_locals if isinstance(value, gym.Env)), None)
    if env is None:
        return None
    for layer in layers_of(env):
        vars(layer).pop(_COPIER, None)
    try:
        with quiet(env):
            _ViewPickler(file := io.BytesIO()).dump(env)
            return file.getvalue()
    except Exception:  # Pickling fails in many ways, and none may reach the worker's loop.
        return None
