"""Lets a probe see the steps of a vector env that only reset it, and pay a reward for them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import gymnasium as gym
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from .probe_env import ProbeEnv


@contextmanager
def watching_reset_steps(modes_seen: set[str]) -> Iterator[None]:
    """Watch every vector env and `Autoreset` wrapper, and note the autoreset modes that they use.

    An env in another process could not be watched, so an asynchronous one becomes synchronous.
    """
    with ExitStack() as stack:
        for owner in SyncVectorEnv, gym.wrappers.Autoreset:
            stack.enter_context(patch.object(owner, "step", _watched(owner.step, modes_seen)))
        stack.enter_context(patch.object(gym.vector, "AsyncVectorEnv", _InThisProcess))
        yield


def _watched(usual_step: Callable[..., Any], modes_seen: set[str]) -> Callable[..., Any]:
    def step(owner: Any, actions: Any) -> Any:
        is_vector = isinstance(owner, SyncVectorEnv)
        mode = owner.autoreset_mode if is_vector else AutoresetMode.NEXT_STEP
        modes_seen.add(mode.value)
        probes = [env.unwrapped for env in (owner.envs if is_vector else [owner])]
        reset_rewards = {
            index: env.reset_step(actions[index] if is_vector else actions)
            for index, env in enumerate(probes)
            if mode is AutoresetMode.NEXT_STEP and isinstance(env, ProbeEnv) and env.ended_by
        }
        obs, rewards, *rest = usual_step(owner, actions)
        for index, reward in reset_rewards.items():
            if is_vector:
                rewards[index] += reward
            else:
                rewards += reward
        return obs, rewards, *rest

    return step


class _InThisProcess(SyncVectorEnv):
    def __init__(self, env_fns: Any, *_: Any, **options: Any) -> None:
        shared = options.keys() & {"copy", "observation_mode", "autoreset_mode"}
        super().__init__(env_fns, **{name: options[name] for name in shared})
