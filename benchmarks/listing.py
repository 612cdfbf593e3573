"""Which published envs can be listed, and what that costs beside their own steps.

It needs `pip install gym-classics minigrid mo-gymnasium`. With words as arguments, it prints the
rows of the envs whose names contain them, and writes nothing.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import gym_classics
import gymnasium as gym
import minigrid  # noqa: F401
import mo_gymnasium
import numpy as np
from mo_gymnasium.wrappers import LinearReward
from publish import machine, publish, table
from stable_baselines3.common.envs import BitFlippingEnv

import knowwhen
from knowwhen.interop.envs import any_env
from knowwhen.interop.envs.listing.search import StateSearch

gym_classics.register("gymnasium")
TAXI = next(name for name in gym.registry if name.startswith("Taxi"))
CAUSES = "continuous draw", "too many states", "too many ways", "do not all start alike"
Make = Callable[[], gym.Env[Any, Any]]


def weighted(name: str, *weights: float) -> gym.Env[Any, Any]:
    return LinearReward(mo_gymnasium.make(name), np.array(weights))


def by_id(name: str, gamma: float = 1) -> tuple[str, Make, float]:
    return name, partial(gym.make, name), gamma


ENVS: list[tuple[str, Make, float]] = [
    *map(by_id, ["FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalkingSlippery-v1", TAXI]),
    (f"{TAXI}, fickle passenger", partial(gym.make, TAXI, fickle_passenger=True), 1),
    *map(by_id, ["Blackjack-v1", "CartPole-v1"]),
    *(by_id(name, 0.9) for name in ["ClassicGridworld-v0", "DynaMaze-v0"]),
    *map(by_id, ["WindyGridworldKingsStochastic-v0", "JacksCarRental-v0"]),
    (
        "deep-sea-treasure-v0, weights 0.7, 0.3",
        partial(weighted, "deep-sea-treasure-v0", 0.7, 0.3),
        1,
    ),
    (
        "resource-gathering-v0, weights 1, 1, 1",
        partial(weighted, "resource-gathering-v0", 1, 1, 1),
        1,
    ),
    ("fishwood-v0, weights 1, 1", partial(weighted, "fishwood-v0", 1, 1), 1),
    ("BitFlippingEnv, 4 bits", partial(BitFlippingEnv, 4), 1),
    *(
        by_id(f"MiniGrid-{level}-v0")
        for level in ["Empty-5x5", "Empty-Random-5x5", "Empty-6x6", "Empty-8x8", "DoorKey-5x5"]
    ),
]


def seconds_per_step(env: gym.Env[Any, Any]) -> float:
    """In random play, with the env's own generator."""
    actions, seconds = np.random.default_rng(0).integers(env.action_space.n, size=2000), 0.0
    env.reset(seed=0)
    for action in actions.tolist():
        started = time.thread_time()
        _, _, terminated, truncated, _ = env.step(action)
        seconds += time.thread_time() - started
        if terminated or truncated:
            env.reset()
    return seconds / len(actions)


def row(name: str, make: Make, gamma: float) -> list[str]:
    listing, calls, list_env, call = 0.0, 0, any_env.list_env, StateSearch.call

    def timed(*arguments: Any) -> Any:
        nonlocal listing
        listing -= time.process_time()
        try:
            return list_env(*arguments)
        finally:
            listing += time.process_time()

    def counted(*arguments: Any) -> Any:
        nonlocal calls
        calls += 1
        return call(*arguments)

    started = time.process_time()
    try:
        with (
            mock.patch.object(any_env, "list_env", timed),
            mock.patch.object(StateSearch, "call", counted),
        ):
            game = knowwhen.from_env(make())
    except ValueError as refusal:
        cause = next((cause for cause in CAUSES if cause in str(refusal)), str(refusal))
        return [name, f"refused: {cause}", "", f"{calls:,}", f"{listing:.1f}", "", ""]
    in_all, ratio = time.process_time() - started, listing / calls / seconds_per_step(make())
    optimum = f"{knowwhen.optimal_value(game, gamma=gamma):.6f}" + f" at gamma {gamma}" * (
        gamma < 1
    )
    states = len(game.resolved.game.states)
    return [
        name,
        optimum,
        f"{states:,}",
        f"{calls:,}",
        f"{listing:.1f}",
        f"{ratio:.1f}",
        f"{in_all:.1f}",
    ]


if __name__ == "__main__":
    row(*ENVS[0])  # The solver is compiled on first use.
    headers = ["env", "optimum", "states", "calls", "listing, s", "ratio", "with the check, s"]
    if words := sys.argv[1:]:
        for env in ENVS:
            if any(word in env[0] for word in words):
                print(*row(*env), sep=" | ", flush=True)
    else:
        rows = [row(*env) for env in ENVS]
        packages = "gymnasium", "gym-classics", "mo-gymnasium", "minigrid", "stable-baselines3"
        publish("benchmarks/listing.md", "listing", table(headers, rows), machine(*packages))
