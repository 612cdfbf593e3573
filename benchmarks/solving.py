"""The solver beside bettermdptools, its growth, and its refusals. Usage: solving.py PEER_PYTHON"""

import json
import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from publish import machine, publish, table

import knowwhen

GAMMA, MAPS = 0.99, range(5)
TARGET = 3  # The ratio to reach.
PLANNER = "value_iteration_vectorized"  # Its other two loop over every transition in Python.


def lake(side: int, seed: int, frozen: float = 0.9):
    return gym.make("FrozenLake-v1", -1, desc=generate_random_map(side, frozen, seed))


@dataclass(frozen=True)
class Tangle(knowwhen.Problem):
    """Each move leads to three states at random, which is the hardest shape for a direct solver."""

    states: int
    actions = 4

    def start(self):
        yield 1.0, 0

    def step(self, state, action):
        for branch in range(3):
            code = hash((state, action, branch))
            yield 1 / 3, code % self.states, code // self.states % 7, False


@dataclass(frozen=True)
class Endless(knowwhen.Problem):
    keeps_history: bool
    actions = 2

    def start(self):
        yield 1.0, () if self.keeps_history else 0

    def step(self, state, action):
        yield 1.0, (*state, 0) if self.keeps_history else state + action, 0, False


def timed_optimum(env) -> tuple[float, float | None]:
    started = time.perf_counter()
    try:
        value = knowwhen.optimal_value(env, gamma=GAMMA)
    except ValueError:
        value = None
    return time.perf_counter() - started, value


def beside_the_peer(ask: Callable[[list[str]], list[float]], frozen: float) -> list[str]:
    ours, theirs = [], []
    for seed in MAPS:  # A new map each time, as answers are cached.
        env = lake(100, seed, frozen)
        seconds, value = timed_optimum(env)
        peer_seconds, peer_value = ask([b"".join(row).decode() for row in env.unwrapped.desc])
        if abs(value - peer_value) > 1e-6:
            raise RuntimeError(f"the values differ: {value} and {peer_value}")
        ours.append(seconds)
        theirs.append(peer_seconds)
    ratio = median(np.divide(theirs, ours))
    return [f"{1 - frozen:.0%}", f"{median(ours):.3f}", f"{median(theirs):.3f}", f"{ratio:.1f}x"]


def cost(make: Callable[..., object], *arguments: object) -> tuple[float, float]:
    """Seconds, and the rise in the process's peak memory in MB, which counts SciPy's own."""
    timed_optimum(lake(8, 0))
    timed_optimum(Tangle(2500))
    scale = 2**20 if sys.platform == "darwin" else 2**10
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds = timed_optimum(make(*arguments))[0]
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / scale


def cost_alone(*job: object) -> tuple[float, float]:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(cost, job)


def main(peer_python: str) -> None:
    # First, since a new process inherits the peak memory of the one that starts it.
    jobs = {
        "FrozenLake, 100 by 100": (lake, 100, 0),
        "FrozenLake, 316 by 316": (lake, 316, 0),
        "a tangled `Problem` of 120,000 transitions": (Tangle, 10_000),
        "a tangled `Problem` of 1,200,000 transitions": (Tangle, 100_000),
        "refusing a `Problem` that counts up for ever": (Endless, False),
        "refusing a `Problem` whose state is its history": (Endless, True),
        "refusing a `Problem` of a billion states": (Tangle, 10**9),
    }
    costs = [[name, *map("{:.3g}".format, cost_alone(*job))] for name, job in jobs.items()]

    command, pipe = [peer_python, str(Path(__file__).with_name("planner_peer.py"))], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as peer:
        versions = peer.stdout.readline().strip()

        def ask(rows: list[str]) -> list[float]:
            print(json.dumps([PLANNER, rows, GAMMA]), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        timed_optimum(lake(8, 0))
        rows = [beside_the_peer(ask, frozen) for frozen in (0.8, 0.9, 0.98)]
    publish(
        "benchmarks/speed.md",
        "solving",
        table(["holes", "knowwhen, s", "bettermdptools, s", "ratio"], rows),
        table(["game", "seconds", "memory, MB"], costs),
        f"{machine('numba', 'scipy')} Peer: {versions}.",
    )
    targets = [[f"{holes} holes", ratio, f"{TARGET}x"] for holes, *_, ratio in rows]
    print(table(["for developers", "ratio", "at least"], targets))


if __name__ == "__main__":
    main(*sys.argv[1:])
