"""Vector envs that have to be played as they are, made to look like one env."""

import sys
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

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
        prefix = "single_" * self._is_gymnasiums
        self.observation_space = getattr(venv, f"{prefix}observation_space")
        self.action_space = getattr(venv, f"{prefix}action_space")

    def _own_observation(self, batch: Any) -> Any:
        if self._is_gymnasiums:
            return list(iterate(self.venv.observation_space, batch))[self._followed]
        if isinstance(batch, dict):
            return {name: rows[self._followed] for name, rows in batch.items()}
        return batch[self._followed]

    def _own_info(self, infos: Any) -> Info:
        if isinstance(infos, dict):
            infos = {name: rows for name, rows in infos.items() if isinstance(rows, np.ndarray)}
            held = [
                name
                for name in infos
                if np.any(infos.get(f"_{name}", [False] * self.venv.num_envs)[self._followed])
            ]
            return {name: infos[name][self._followed] for name in held}
        return dict(infos[self._followed])

    def _with_mask(self, info: Info) -> Info:
        if not self._is_gymnasiums and self.venv.has_attr("action_masks"):
            info["action_mask"] = self.venv.env_method("action_masks", indices=[self._followed])[0]
        return info

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Info]:
        self._followed = 0 if seed is not None else (self._followed + 1) % self.venv.num_envs
        seed = None if seed is None else seed % 2**31
        if self._is_gymnasiums:
            batch, infos = self.venv.reset(seed=seed)
            return self._own_observation(batch), self._own_info(infos)
        if seed is not None:
            self.venv.seed(seed)
        return self._own_observation(self.venv.reset()), self._with_mask({})

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        count, at = self.venv.num_envs, self._followed
        blank: Any = create_empty_array(self.action_space, count)
        actions = concatenate(self.action_space, [action] * count, blank)
        batch, rewards, terminated, *truncated, infos = self.venv.step(actions)
        cut = truncated[0] if truncated else np.zeros(count, bool)
        obs, info = self._own_observation(batch), self._with_mask(self._own_info(infos))
        ended = terminated | cut
        if self._must_reset_by_hand and ended.any() and not ended[at]:
            self.venv.reset(options={"reset_mask": ended})
        return obs, float(rewards[at]), bool(terminated[at]), bool(cut[at]), info

    @property
    def _must_reset_by_hand(self) -> bool:
        disabled = gym.vector.AutoresetMode.DISABLED
        return self._is_gymnasiums and autoreset_mode_of(self.venv) is disabled


def autoreset_mode_of(venv: Any) -> Any:
    """Before Gymnasium 1.4, vector envs share their metadata, so the attribute is surer."""
    return getattr(venv.unwrapped, "autoreset_mode", None) or venv.metadata.get("autoreset_mode")


def copies_from_workers(venv: Any) -> list[gym.Env[Any, Any]] | None:
    """A copy of each env that runs in a worker process, or None if one cannot be pickled."""
    venv.set_attr(_COPIER, _pickled_env)
    call = venv.call if hasattr(type(venv), "call") else venv.env_method
    pickles = call(_COPIER)
    return [cloudpickle.loads(one) for one in pickles] if all(pickles) else None


def _pickled_env() -> bytes | None:
    """Runs in a worker. Asking for the env itself would kill the worker if it held a lambda."""
    callers = sys._getframe(1).f_locals.values()
    env = next((one for one in callers if isinstance(one, gym.Env)), None)
    if env is None:
        return None
    for layer in layers_of(env):
        vars(layer).pop(_COPIER, None)
    try:
        with quiet(env):
            return bytes(cloudpickle.dumps(env))
    except Exception:  # Pickling fails in many ways, and none may reach the worker's loop.
        return None
