"""How long a short program takes on first use, which includes compiling, and afterwards."""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median

from publish import machine, publish, table

ROUNDS = 3
SOLVE = "knowwhen.solve('FrozenLake-v1', gamma=0.99)"
TRAIN = """
env = gym.make("MontyHall-v0")
knowwhen.evaluate(knowwhen.train("q-learning", env, seed=0), env)
knowwhen.explain("skip:30", "HighCard-v0")
"""
PROGRAMS = {
    "`solve` FrozenLake": SOLVE,
    "`train` Q-learning on Monty Hall, `evaluate`, `explain` and `solve`": TRAIN + SOLVE,
    **{
        f"make and step {game}": f"env = gym.make('{game}'); env.reset(); env.step(0)"
        for game in ("MontyHall-v0", "HighCard-v0", "BarBrawl-v0")
    },
}


def first_and_second_run(program: str) -> list[float]:
    """The seconds of two whole processes, which share a cache that starts empty."""
    command = [sys.executable, "-c", f"import gymnasium as gym, knowwhen\n{program}"]
    times = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            started = time.perf_counter()
            subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
            times.append(time.perf_counter() - started)
    return times


if __name__ == "__main__":
    rows = []
    for name, program in PROGRAMS.items():
        runs = [first_and_second_run(program) for _ in range(ROUNDS)]
        first, later = map(median, zip(*runs, strict=True))
        rows.append([name, f"{first:.1f}", f"{later:.1f}", f"{first / later:.1f}x"])
    headers = ["program", "first use, seconds", "afterwards", "ratio"]
    publish("benchmarks/speed.md", "waits", table(headers, rows), machine("numba"))
