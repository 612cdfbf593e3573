"""Trains the presets, one run at a time, and writes the tables in docs/benchmarks/learning.md.

Name `defaults`, `other-networks`, `toy-text` or `options` to run only that part.
"""

import sys
import time
from collections.abc import Iterable, Sequence
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import gymnasium as gym
from grades import Grade, grade
from option_sets import BAR, CARDS, MONTY, Options, drawn_sets
from publish import machine, publish, table

import knowwhen
from knowwhen.agents.presets.fitting import FITTED_LEARNERS, SHORTEST_FITTED_RUN
from knowwhen.agents.sb3.network import ALGORITHMS
from knowwhen.core.game import UnfitForTableError

SEEDS = range(5)
SMALL_CHANGES = [
    {"host": "angel"},
    {"host": "devil"},
    {"prize_odds": [0.5, 0.3, 0.2]},
    {"doors": 4, "rounds": 2},
]
DEFAULTS = [
    *((MONTY, options, FITTED_LEARNERS) for options in [{}, *SMALL_CHANGES]),
    (CARDS, {}, FITTED_LEARNERS),
    (CARDS, {"deck": "uniform", "deck_size": 20}, ["ppo"]),
    (BAR, {"patrons": 3, "suspects": True}, FITTED_LEARNERS),
    (BAR, {"suspects": True}, ["ppo"]),
]
OTHER_NETWORKS = [
    (MONTY, {}, ["dqn", "a2c", "maskable-ppo", "recurrent-ppo"]),
    (CARDS, {}, ["dqn", "a2c"]),
    (BAR, {"patrons": 3}, ["recurrent-ppo"]),
]
TOY_TEXT = "FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "CliffWalkingSlippery-v1"
TOY_TEXT += "Taxi-v4", "Blackjack-v1"
TOY_TEXT_SEEDS = {"q-learning": range(3), "sarsa": range(3), "monte-carlo": range(3), "dqn": [0]}


class Run(NamedTuple):
    env_id: str
    options: Options
    learner: str
    seed: int

    def __str__(self) -> str:
        return f"{name_of(self.env_id, self.options)} | {self.learner} | seed {self.seed}"


def name_of(env_id: str, options: Options) -> str:
    """A long list of odds would swamp a table."""
    shown = [
        f"{name}={'...' if isinstance(value, list) and len(value) > 3 else value}"
        for name, value in options.items()
    ]
    return f"{env_id} ({', '.join(shown)})" if shown else env_id


def percent(share: float) -> str:
    return f"{share:.2%}".replace(".00%", "%")


def timed_training(run: Run) -> tuple[Any, Any, float]:
    """The agent, its env and the CPU seconds. A short run first pays for imports and compiling."""
    env = gym.make(run.env_id, **run.options)
    warm_up = 100 if run.learner in ALGORITHMS else SHORTEST_FITTED_RUN
    knowwhen.train(run.learner, env, seed=100, steps=warm_up, record=False)
    started = time.process_time()
    agent = knowwhen.train(run.learner, env, seed=run.seed, record=False)
    return agent, env, time.process_time() - started


def default_run(run: Run) -> tuple[Any, float]:
    agent, env, seconds = timed_training(run)
    result = knowwhen.evaluate(agent, env, seed=run.seed)
    print(run, result, f"{seconds:.1f} s", sep=" | ", file=sys.stderr, flush=True)
    return result, seconds


def option_run(run: Run) -> tuple[Grade, float] | None:
    """None if the learner refuses the game."""
    try:
        agent, env, seconds = timed_training(run)
        outcome = grade(agent, env), seconds
    except UnfitForTableError:
        outcome = None
    print(run, option_cell(outcome), sep=" | ", file=sys.stderr, flush=True)
    return outcome


def default_cells(outcomes: list[tuple[Any, float]]) -> list[str]:
    results, times = zip(*outcomes, strict=True)
    shares = " ".join(percent(result.value / result.optimal) for result in results)
    if not results[0].exact:
        shares += (
            f" (±{max((result.high - result.low) / 2 / result.optimal for result in results):.2%})"
        )
    if "wrong" in results[0].stats:
        shares += f"; wrong at most {max(result.stats['wrong'] for result in results):.1g}"
    return [shares, f"{max(times):.1f}"]


def option_cell(outcome: tuple[Grade, float] | None) -> str:
    if outcome is None:
        return "refused"
    found, seconds = outcome
    return f"{percent(found.share)}{f' ±{found.margin:.2%}' * bool(found.margin)}, {seconds:.0f} s"


def summary_cells(outcomes: Iterable[tuple[Grade, float] | None]) -> list[object]:
    outcomes = list(outcomes)
    finished = [outcome for outcome in outcomes if outcome]
    shares = [grade.share for grade, _ in finished]
    times = [seconds for _, seconds in finished]
    return [
        percent(median(shares)),
        f"{sum(share > 0.95 for share in shares)} of {len(shares)}",
        outcomes.count(None),
        f"{median(times):.0f}",
        f"{max(times):.0f}",
    ]


def measure_on_each_seed(games: Iterable[tuple[str, Options, Sequence[str]]]) -> list[str]:
    rows = []
    for env_id, options, learners in games:
        for learner in learners:
            outcomes = [default_run(Run(env_id, options, learner, seed)) for seed in SEEDS]
            rows.append([name_of(env_id, options), learner, *default_cells(outcomes)])
    return [table(["game", "learner", "share of the optimum, seeds 0 to 4", "slowest, s"], rows)]


def measure_options() -> list[str]:
    games = list(drawn_sets())
    outcomes = [
        [option_run(Run(*game, learner, 0)) for learner in FITTED_LEARNERS] for game in games
    ]
    rows = [
        [name_of(*game), *map(option_cell, row)] for game, row in zip(games, outcomes, strict=True)
    ]
    summary = [
        [learner, *summary_cells(column)]
        for learner, *column in zip(FITTED_LEARNERS, *outcomes, strict=True)
    ]
    headers = ["learner", "median share", "runs above 95%", "refused", "median, s", "slowest, s"]
    return [table(headers, summary), table(["drawn game", *FITTED_LEARNERS], rows)]


def measure_toy_text() -> list[str]:
    def value(learner: str, env_id: str, seed: int) -> str:
        agent = knowwhen.train(learner, env_id, seed=seed, record=False)
        return f"{knowwhen.evaluate(agent, env_id).value:.3g}"

    rows = []
    for env_id in TOY_TEXT:
        cells = [
            ", ".join(value(learner, env_id, seed) for seed in seeds)
            for learner, seeds in TOY_TEXT_SEEDS.items()
        ]
        rows.append([env_id, f"{knowwhen.optimal_value(env_id):.3g}", *cells])
    return [table(["game", "optimum", *TOY_TEXT_SEEDS], rows)]


PARTS = {
    "defaults": partial(measure_on_each_seed, DEFAULTS),
    "other-networks": partial(measure_on_each_seed, OTHER_NETWORKS),
    "toy-text": measure_toy_text,
    "options": measure_options,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
    for part in sys.argv[1:] or PARTS:
        tables = PARTS[part]()
        publish("benchmarks/learning.md", part, *tables, machine("torch", "stable-baselines3"))
