"""The scorecard as one HTML page. It has a row per algorithm, so it fits any number of them."""

from math import ceil

from matplotlib.figure import Figure

from ...reports.pages import picture, render
from ...reports.plots import PALE_BLUE, shortened, tidy
from ...reports.tables import Shaded, Table
from .card import LOWEST_DRAWN, Scorecard, TaskScore, draw_scores
from .tasks import scale_of

_PANELS_ACROSS = 5


def page_of(card: Scorecard) -> str:
    return render(
        "testbed/scorecard/report.html",
        title="knowwhen scorecard",
        card=card,
        scores=_scores(card),
        chart=picture(skills_figure(card)),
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
        rows.append([task.name, task.skill, str(task.game), f"{task.steps:,}", *scale])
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


def skills_figure(card: Scorecard) -> Figure:
    """A panel per task, with a bar per algorithm."""
    across, places = min(len(card.tasks), _PANELS_ACROSS), range(len(card.results))
    down = ceil(len(card.tasks) / across)
    size = 2 + 1.9 * across, 0.4 + down * (0.7 + 0.22 * len(places))
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, task in zip(panels, card.tasks, strict=False):
        scores = [row[task.name] for row in card.results.values()]
        draw_scores(axes, places, scores, color=PALE_BLUE)
        tidy(axes, task.name, "")
        labels = [shortened(name) for name in card.results]
        axes.set_yticks(places, labels, parse_math=False, fontsize=9)
    for axes in panels[len(card.tasks) :]:
        axes.set_visible(False)
    panels[0].invert_yaxis()
    figure.supxlabel(f"score, drawn no lower than {LOWEST_DRAWN}", fontsize=10)
    return figure
