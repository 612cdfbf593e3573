"""Commands, the cost of exact grades, and how time and memory grow with ten times the work."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import gymnasium as gym
import numpy as np
from publish import machine, publish, table
from stepping import native_vector

import knowwhen
from knowwhen.core.engine import lazy

lazy.MOST_PYTHON_WORK = 0  # So that a small warm-up compiles every loop.

ROUNDS = 5
GAMES = MONTY, CARDS, BAR = "MontyHall-v0", "HighCard-v0", "BarBrawl-v0"
COMMAND = [sys.executable, "-m", "knowwhen.scripts.cli"]


def seconds(work: Callable[[], object]) -> float:
    """The median of some calls, after one that is not timed."""
    times = []
    for _ in range(ROUNDS + 1):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times[1:])


def run(*command: object) -> None:
    subprocess.run(command, check=True, capture_output=True)


def optimum(game: str, option: str, largest: int) -> Callable[[], object]:
    sizes = iter(range(largest, 0, -1))  # A new size each time, as answers are cached.
    return lambda: knowwhen.optimal_value(gym.make(game, **{option: next(sizes)}))


def grading(game: str, **options: object) -> Callable[[], object]:
    env = gym.make(game, **options)
    model = knowwhen.train("ppo", env, seed=0, steps=200_000, record=False).model
    return partial(knowwhen.evaluate, model, env, exact=True)


def kwik(folder: str, evenings: int) -> Callable[[], object]:
    crowds, file = np.random.default_rng(0).integers(2, size=(evenings, 50)), Path(folder, "record")
    file.write_text(f"{crowds.tolist()}\n{(crowds[:, 3] > crowds[:, 7]).tolist()}")
    return partial(run, *COMMAND, "kwik", file)


def simulation(episodes: int, deck_size: int = 100) -> Callable[[], object]:
    env = gym.make(CARDS, deck_size=deck_size)
    return partial(knowwhen.evaluate, "skip", env, episodes=episodes, seed=0)


def growth(make: Callable[[int], Callable[[], object]], size: int) -> list[str]:
    figures = []
    for scale in 1, 10:
        work = make(size * scale)
        taken = seconds(work)
        tracemalloc.start()
        work()
        figures.append((taken, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    return [f"{large / small:.1f}x" for small, large in zip(*figures, strict=True)]


def main(folder: str) -> None:
    limits = {
        "`knowwhen --help`": (partial(run, *COMMAND, "--help"), 0.5),
        "`knowwhen kwik`, 50 patrons by 5,000 evenings": (kwik(folder, 5000), 2),
        "the optimum of 1,000 doors": (optimum(MONTY, "doors", 1000), 1),
        "the optimum of 1,000,000 cards": (optimum(CARDS, "deck_size", 10**6), 1),
        "grading PPO exactly on MontyHall-v0": (grading(MONTY), 0.05),
        "grading PPO exactly on HighCard-v0": (grading(CARDS), 0.05),
        "grading PPO exactly on BarBrawl-v0 with suspects": (grading(BAR, suspects=True), 2),
    }
    times = [[name, f"{seconds(work):.2g}", limit] for name, (work, limit) in limits.items()]
    grown = [
        *([f"4,096 envs of {g}", *growth(partial(native_vector, g), 4096)] for g in GAMES),
        ["1,000 cards, simulated", *growth(lambda cards: simulation(10**5, cards), 1000)],
        ["2M episodes, simulated", *growth(simulation, 2 * 10**6)],
        ["5,000 evenings for `knowwhen kwik`", growth(partial(kwik, folder), 5000)[0], ""],
    ]
    publish(
        "benchmarks/speed.md",
        "scaling",
        table(["job", "seconds"], [row[:2] for row in times]),
        table(["ten times the", "time", "peak memory"], grown),
        machine("numba", "torch"),
    )
    print(table(["for developers", "seconds", "at most"], times))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
