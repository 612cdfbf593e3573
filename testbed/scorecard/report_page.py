"""The scorecard as one HTML page. It has a row per algorithm, so it fits any number of them."""

from collections.abc import Iterator
from math import ceil

from matplotlib.figure import Figure

from ...reports.pages import Html, page, picture, table, tag
from ...reports.plots import PALE_BLUE, shortened, tidy
from .card import LOWEST_DRAWN, Scorecard, TaskScore, draw_scores
from .tasks import scale_of

_PURPOSE = (
    "This shows how good a learner is: how far it gets towards each task's optimum within a fixed "
    "budget. It cannot see a bug that leaves the policy near the optimum, such as a wrong critic, "
    "and no task has a time limit or continuous actions. To look for bugs, run knowwhen diagnose."
)
_PANELS_ACROSS = 5


def page_of(card: Scorecard) -> str:
    return page(
        "knowwhen scorecard",
        tag("p", _PURPOSE),
        tag("p", card.legend),
        _scores(card),
        tag("h2", "Skills"),
        picture(skills_figure(card), "The table's scores as bars, with a dot per seed"),
        _tasks(card),
        *(part for name, row in card.results.items() for part in _findings(name, row)),
    )


def _cell(credit: float, *content: str) -> Html:
    return tag(
        "td", *content, class_="high" if credit >= 0.9 else "middle" if credit >= 0.5 else "low"
    )


def _scores(card: Scorecard) -> Html:
    def task_cell(score: TaskScore) -> Html:
        mean, _, rest = str(score).replace(",", "").partition(" ")
        return _cell(score.credit, mean, tag("small", rest.replace("(", "").replace(")", "")))

    rows = [
        [
            tag("th", name, class_="name"),
            _cell(card.scores[name], tag("strong", f"{card.scores[name]:.2f}")),
            *map(task_cell, row.values()),
        ]
        for name, row in card.results.items()
    ]
    return table(["Algorithm", "Overall", *(task.name for task in card.tasks)], rows)


def _tasks(card: Scorecard) -> Html:
    rows = []
    for task in card.tasks:
        zero, one = scale_of(task.game, task.baseline)
        scale = f"{zero:.3f} ({task.baseline.words})", f"{one:.3f}"
        rows.append([task.name, task.skill, str(task.game), f"{task.steps:,}", *scale])
    return table(["Task", "Skill", "Game", "Steps", "Baseline", "Optimum"], rows)


def _findings(name: str, row: dict[str, TaskScore]) -> Iterator[Html]:
    yield tag("h2", f"Most costly mistakes of {name}")
    parts = []
    for task, score in sorted(row.items(), key=lambda entry: entry[1].credit):
        lines = score.errors + [
            f"{text} (costs {cost:.3g})" for text, cost in score.costliest_mistakes
        ]
        if not lines and not (result := score.runs[0]["result"])["exact"]:
            why = f": {result['reason']}" if result["reason"] else ""
            lines = [f"No list of mistakes, as the score is simulated{why}."]
        if lines:
            parts += [tag("h3", f"{task}: {score}"), tag("ul", *(tag("li", one) for one in lines))]
    yield from parts or [tag("p", "None.")]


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
