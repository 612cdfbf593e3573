"""Timed loops over Gymnasium's interface, the same for our envs and the peers'.

Each case sets itself up, and returns a function that does some work and says how much.
"""

import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

Work = Callable[[], float]
Player = Callable[[], Any]  # Gives the next `STEPS_PER_CALL` rows of actions.
ENVS = 4096
STEPS_PER_CALL = 64


def rate(work: Work, seconds: float = 0.3, clock: Callable[[], float] = time.perf_counter) -> float:
    done, started = 0.0, clock()
    while (elapsed := clock() - started) < seconds:
        done += work()
    return done / elapsed


def figure(per_second: float) -> str:
    return f"{per_second / 1e6:.3g}M" if per_second >= 1e6 else f"{per_second / 1e3:.0f}k"


def random_actions(choices: int, *shape: int) -> Any:
    return np.random.default_rng(0).integers(choices, size=shape)


def single(env_id: str) -> Work:
    env: Any = gym.make(env_id)
    env.reset(seed=0)
    actions = random_actions(env.action_space.n, 2000).tolist()

    def work() -> float:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return work


def random_player(choices: int, size: int = ENVS) -> Player:
    actions = random_actions(choices, STEPS_PER_CALL, size)
    return lambda: actions


def vector(envs: Any, player: Player, resets_take_a_step: bool = True) -> Work:
    """A step that an env spends on a reset is timed but not counted."""

    def work() -> float:
        actions, resets = player(), 0
        for row in actions:
            _, _, terminated, truncated, _ = envs.step(row)
            resets += np.count_nonzero(terminated | truncated)
        return len(actions) * len(row) - resets * resets_take_a_step

    return work


def started_envs(env_id: str, size: int = ENVS, **options: Any) -> Any:
    envs: Any = gym.make_vec(env_id, size, vectorization_mode="vector_entry_point", **options)
    envs.reset(seed=0)
    return envs


def native_vector(
    env_id: str, size: int = ENVS, player: Player | None = None, **options: Any
) -> Work:
    """The actions are random, unless a player is given."""
    envs = started_envs(env_id, size, **options)
    player = player or random_player(envs.single_action_space.n, size)
    same_step = envs.metadata["autoreset_mode"] is gym.vector.AutoresetMode.SAME_STEP
    return vector(envs, player, resets_take_a_step=not same_step)
