"""The scorecard as one HTML page. It has a row per algorithm, so it fits any number of them."""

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
        scores=_scores(card),
        place=_placing(card),
        lowest=LOWEST_DRAWN,
        tasks=_tasks(card),
        findings={name: _findings(row) for name, row in card.results.items()},
    )


def _shade(credit: float) -> str:
    return "high" if credit >= 0.9 else "middle" if credit >= 0.5 else "low"


def _scores(card: Scorecard) -> Table:
    def cell(score: TaskScore) -> Shaded:
        mean, _, rest = str(score).replace(",", "").partition(" ")
        return Shaded(mean, _shade(score.credit), rest.replace("(", "").replace(")", ""))

    rows = [
        [name, Shaded(f"{overall:.2f}", _shade(overall)), *map(cell, card.results[name].values())]
        for name, overall in card.scores.items()
    ]
    return Table("", ["Algorithm", "Overall", *(task.name for task in card.tasks)], rows)


def _tasks(card: Scorecard) -> Table:
    rows = []
    for task in card.tasks:
        zero, one = scale_of(task.game, task.baseline)
        scale = f"{zero:.3f} ({task.baseline.words})", f"{one:.3f}"
        rows.append([task.name, task.skill, task.game.title, f"{task.steps:,}", *scale])
    return Table("", ["Task", "Skill", "Game", "Steps", "Baseline", "Optimum"], rows, words=6)


def _findings(row: dict[str, TaskScore]) -> dict[str, list[str]]:
    """The errors and the most costly mistakes on each task that has any, the worst task first."""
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


def _placing(card: Scorecard) -> Callable[[float], float]:
    """Where a score lies along a bar of the chart, in percent. The page draws it at any width."""
    scores = [one for row in card.results.values() for task in row.values() for one in task.scores]
    low, high = max(min([0, *scores]), LOWEST_DRAWN), max([1, *scores])
    return lambda score: round(100 * (max(score, low) - low) / (high - low), 1)
