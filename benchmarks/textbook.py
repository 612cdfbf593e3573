"""Solves two large textbook problems, beside the time that it takes merely to call their `step`."""

import multiprocessing
import resource
import sys
import time

from publish import machine, publish, table
from textbook_problems import Bandit, CarRental

import knowwhen
from knowwhen.core.engine import lazy

lazy.MOST_PYTHON_WORK = 0  # So that a small warm-up compiles every loop.

MOST_RATIO, MOST_GB = 2, 2
# Each with a small one that compiles the loops, its discount and its known optimum.
PROBLEMS = {
    "the bandit, 595,665 states": (Bandit(), Bandit(3), 1.0, 38.562343247),
    "the car rental, 27 million outcomes": (CarRental(), CarRental(3), 0.9, 574.948324),
}


def by_solve(problem: knowwhen.Problem, gamma: float) -> float:
    return knowwhen.solve(problem, gamma=gamma).value


def by_evaluate(problem: knowwhen.Problem, gamma: float) -> float:
    """This grades random play too."""
    return knowwhen.evaluate("random", problem, gamma=gamma).optimal


def seconds_of_step(problem: Bandit | CarRental) -> float:
    states, actions, step = problem.states(), range(len(problem.actions)), problem.step
    started = time.process_time()
    for state in states:
        for action in actions:
            try:  # noqa: SIM105 (`suppress` would slow the yardstick down)
                list(step(state, action))
            except ValueError:
                pass
    return time.process_time() - started


def cost(way, name: str) -> tuple[float, float]:
    """CPU seconds, and the process's peak memory in GB."""
    problem, small, gamma, optimum = PROBLEMS[name]
    way(small, gamma)
    started = time.process_time()
    if abs((found := way(problem, gamma)) - optimum) > 1e-6:
        raise RuntimeError(f"the optimum of {name} is {optimum}, not {found}")
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return time.process_time() - started, peak / 1e9


def alone(job, *arguments: object):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(job, arguments)


if __name__ == "__main__":
    rows = []
    for name, (problem, *_) in PROBLEMS.items():
        stepping = alone(seconds_of_step, problem)
        for call, way in ("`solve`", by_solve), ("`evaluate`", by_evaluate):
            seconds, memory = alone(cost, way, name)
            ratio = seconds / stepping
            target = "met" if ratio <= MOST_RATIO and memory <= MOST_GB else "missed"
            figures = f"{stepping:.1f}", f"{seconds:.1f}", f"{ratio:.1f}x", f"{memory:.2f}"
            rows.append([name, call, *figures, target])
    headers = ["problem", "by", "`step` alone, CPU s", "knowwhen, CPU s", "ratio", "GB", "target"]
    publish("benchmarks/speed.md", "textbook", table(headers, rows), machine("numba"))
