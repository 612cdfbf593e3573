"""The scorecards of our own learners."""

import os

from publish import machine, publish, table

import knowwhen
from knowwhen.agents.presets.defaults import LEARNERS


def cpu_seconds() -> float:
    """Of this process and of the runs that it has started."""
    return sum(os.times()[:4])


def timed(learner: str, quick: bool = False):
    started = cpu_seconds()
    card = knowwhen.scorecard(learner, quick=quick, progress=True)
    return card, f"{cpu_seconds() - started:.0f}"


def cell(score) -> str:
    return "refused" if any("a table cannot" in one for one in score.errors) else str(score)


if __name__ == "__main__":
    columns = {}
    for learner in LEARNERS:
        card, seconds = timed(learner)
        scores = map(cell, card.results[learner].values())
        columns[learner] = [*scores, f"{card.scores[learner]:.2f}", seconds]
    names = [*(task.name for task in card.tasks), "overall", "CPU seconds"]
    publish(
        "benchmarks/scorecards.md",
        "scorecards",
        table(["task", *columns], zip(names, *columns.values(), strict=True)),
        f"{card.legend} With `--quick`, `ppo` took {timed('ppo', quick=True)[1]} CPU seconds.",
        machine("torch", "stable-baselines3"),
    )
