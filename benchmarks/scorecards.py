"""The scorecards of our own learners. Name `feed-forward` or `recurrent` to run only that part."""

import os
import sys

from publish import machine, publish, table

import knowwhen
from knowwhen.agents.presets.defaults import LEARNERS

PARTS = {
    "feed-forward": [learner for learner in LEARNERS if learner != "recurrent-ppo"],
    "recurrent": ["recurrent-ppo"],  # It takes longer than all the others together.
}


def cpu_seconds() -> float:
    """Of this process and of the runs that it has started."""
    return sum(os.times()[:4])


def timed(learner: str):
    started = cpu_seconds()
    card = knowwhen.scorecard(learner, progress=True)
    return card, f"{cpu_seconds() - started:.0f}"


def cell(score) -> str:
    return "refused" if any("a table cannot" in error for error in score.errors) else str(score)


def measured(learners: list[str]) -> list[str]:
    columns = {}
    for learner in learners:
        card, seconds = timed(learner)
        scores = map(cell, card.results[learner].values())
        columns[learner] = [*scores, f"{card.scores[learner]:.2f}", seconds]
    names = [*(task.name for task in card.tasks), "overall", "CPU seconds"]
    return [table(["task", *columns], zip(names, *columns.values(), strict=True)), card.legend]


if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        tables = measured(PARTS[part])
        publish("benchmarks/scorecards.md", part, *tables, machine("torch", "stable-baselines3"))
