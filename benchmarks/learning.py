"""Trains each preset on seeds 0 to 4, one run at a time, and writes the table in the docs."""

import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any, NamedTuple

import gymnasium as gym
from publish import machine, publish, table

import knowwhen

SEEDS = range(5)
MONTY, CARDS, BAR = "MontyHall-v0", "HighCard-v0", "BarBrawl-v0"
TABLES = ["q-learning", "monte-carlo"]
MEMORIZATION_AT_3_PATRONS = 12.55


class Target(NamedTuple):
    words: str
    met: Callable[[list[Any]], bool]
    seconds: float | None = None

    def within(self, seconds: float) -> "Target":
        return Target(f"{self.words}, in {seconds} s", self.met, seconds)


def shares(results: list[Any]) -> list[float]:
    return [result.value / result.optimal for result in results]


def median_of(least: float, worst: float = 0) -> Target:
    words = f"median {least:.1%}" + f", worst {worst:.0%}" * (worst > 0)
    return Target(words, lambda all_: median(shares(all_)) >= least and min(shares(all_)) >= worst)


OPTIMUM = Target("the optimum", lambda results: all(one.regret == 0 for one in results))
SWITCHES = Target(
    "always switches", lambda results: all(one.stats["switch_rate"] == 1 for one in results)
)
NEVER_WRONG = Target(
    "99.9%, wrong under 1e-4",
    lambda all_: min(shares(all_)) >= 0.999 and max(one.stats["wrong"] for one in all_) < 1e-4,
)
REMEMBERS = Target(
    f"above {MEMORIZATION_AT_3_PATRONS}",
    lambda results: all(one.low > MEMORIZATION_AT_3_PATRONS for one in results),
)
HOSTS = [
    {"host": "angel"},
    {"host": "devil"},
    {"prize_odds": [0.5, 0.3, 0.2]},
    {"doors": 4, "rounds": 2},
]
ROWS = [
    (MONTY, {}, [*TABLES, "dqn", "a2c", "maskable-ppo"], OPTIMUM),
    (MONTY, {}, ["ppo"], OPTIMUM.within(15)),
    (MONTY, {}, ["recurrent-ppo"], SWITCHES),
    *((MONTY, options, [*TABLES, "ppo"], OPTIMUM) for options in HOSTS),
    (CARDS, {}, TABLES, median_of(0.995, worst=0.98).within(10)),
    (CARDS, {}, ["ppo"], median_of(0.995, worst=0.98).within(60)),
    (CARDS, {}, ["dqn", "a2c"], median_of(0.97)),
    (CARDS, {"deck": "uniform", "deck_size": 20}, ["ppo"], median_of(0.98)),
    (BAR, {"patrons": 3, "suspects": True}, [*TABLES, "ppo"], NEVER_WRONG),
    (BAR, {"suspects": True}, ["ppo"], median_of(0.99).within(180)),
    (BAR, {"patrons": 3}, ["recurrent-ppo"], REMEMBERS.within(600)),
]


def row_for(env: Any, learner: str, target: Target) -> list[str]:
    knowwhen.train(learner, env, seed=100, steps=100)  # So that no seed pays for compiling.
    results, times = [], []
    for seed in SEEDS:
        started = time.perf_counter()
        agent = knowwhen.train(learner, env, seed=seed)
        times.append(time.perf_counter() - started)
        results.append(knowwhen.evaluate(agent, env, seed=seed))
    values = " ".join(f"{share:.2%}".replace(".00%", "%") for share in shares(results))
    if not results[0].exact:
        values += f" (±{max((one.high - one.low) / 2 / one.optimal for one in results):.2%})"
    if "wrong" in results[0].stats:
        values += f"; wrong at most {max(one.stats['wrong'] for one in results):.1g}"
    met = target.met(results) and max(times) <= (target.seconds or max(times))
    verdict = f"{target.words}: {'met' if met else '**missed**'}"
    row = [str(env.unwrapped.game), learner, values, f"{max(times):.1f}", verdict]
    print(*row, sep=" | ", file=sys.stderr, flush=True)
    return row


if __name__ == "__main__":
    rows = [
        row_for(gym.make(env_id, **options), learner, target)
        for env_id, options, learners, target in ROWS
        for learner in learners
    ]
    headers = ["game", "learner", "share of the optimum, seeds 0 to 4", "slowest, s", "target"]
    publish("learning.md", "learning", table(headers, rows), machine("torch", "stable-baselines3"))
