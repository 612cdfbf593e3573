"""Renders a scorecard as an HTML page, with a row for each algorithm so that any number fit."""

from collections.abc import Callable

from ...reports.pages import render
from ...reports.tables import Shaded, Table
from .card import LOWEST_DRAWN, Scorecard, TaskScore
from .tasks import scale_of


def page_of(card: Scorecard) -> str:
    return render(
        "testbed/scorecard/report.html",
        title="knowwhen scorecard",
        card=card,
        scores=_scores_table(card),
        percent=_bar_scale(card),
        lowest=LOWEST_DRAWN,
        tasks=_tasks_table(card),
        findings={name: _findings(row) for name, row in card.results.items()},
    )


def _shade(credit: float) -> str:
    return "high" if credit >= 0.9 else "middle" if credit >= 0.5 else "low"


def _scores_table(card: Scorecard) -> Table:
    def cell(score: TaskScore) -> Shaded:
        mean, _, rest = str(score).replace(",", "").partition(" ")
        return Shaded(mean, _shade(score.credit), rest.replace("(", "").replace(")", ""))

    rows = [
        [name, Shaded(f"{overall:.2f}", _shade(overall)), *map(cell, card.results[name].values())]
        for name, overall in card.scores.items()
    ]
    return Table("", ["Algorithm", "Overall", *(task.name for task in card.tasks)], rows)


def _tasks_table(card: Scorecard) -> Table:
    rows = []
    for task in card.tasks:
        baseline, optimum = scale_of(task.game, task.baseline)
        scale = f"{baseline:.3f} ({task.baseline.words})", f"{optimum:.3f}"
        rows.append([task.name, task.skill, task.game.title, f"{task.steps:,}", *scale])
    return Table("", ["Task", "Skill", "Game", "Steps", "Baseline", "Optimum"], rows, words=6)


def _findings(row: dict[str, TaskScore]) -> dict[str, list[str]]:
    """Returns the errors and the most costly mistakes of each task that has any, worst first."""
    findings = {}
    for task, score in sorted(row.items(), key=lambda entry: entry[1].credit):
        lines = score.errors + [
            f"{text} (costs {cost:.3g})" for text, cost in score.costliest_mistakes
        ]
        if not lines and not (result := score.runs[0]["result"])["exact"]:
            why = f": {result['reason']}" if result["reason"] else ""
            lines = [f"No list of mistakes, as the score is simulated{why}."]
        if lines:
            findings[f"{task}: {score}"] = lines
    return findings


def _bar_scale(card: Scorecard) -> Callable[[float], float]:
    """Returns a function from a score to its position along a bar, in percent."""
    tasks = [task for row in card.results.values() for task in row.values()]
    scores = [score for task in tasks for score in task.scores]
    low, high = max(min([0, *scores]), LOWEST_DRAWN), max([1, *scores])
    return lambda score: round(100 * (max(score, low) - low) / (high - low), 1)
