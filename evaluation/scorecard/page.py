"""The scorecard as one HTML page that needs nothing else. All text in it is escaped."""

import io
from base64 import b64encode
from html import escape

import numpy as np
from matplotlib.figure import Figure

from ..reports.plots import tidy
from .card import Scorecard, TaskScore
from .tasks import scale_of

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #26241f; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: break-word }
td { white-space: nowrap } .scroll { overflow-x: auto } img { max-width: 100% }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: .4rem .7rem; border-bottom: 1px solid #ddd }
small { color: #5c5a54; display: block; font-weight: normal }
.high { background: #dff1df } .middle { background: #fdf3d4 } .low { background: #fadfdc }
"""
_LOWEST_DRAWN = -0.25


def page_of(card: Scorecard) -> str:
    sections = "".join(_findings(name, row) for name, row in card.results.items())
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>knowwhen scorecard</title>
<style>{_STYLE}</style>
<h1>knowwhen scorecard</h1>
<p>{escape(card.legend)}</p>
<div class="scroll">{_table(card)}</div>
<h2>Skills</h2>
<img alt="The table's scores as bars, with a dot per seed" src="{_skills_plot(card)}">
{sections}
</html>
"""


def _cell(text: str, credit: float) -> str:
    shade = "high" if credit >= 0.9 else "middle" if credit >= 0.5 else "low"
    return f'<td class="{shade}">{escape(text)}</td>'


def _table(card: Scorecard) -> str:
    rows = ["<th>Task</th>" + "".join(f"<th>{escape(name)}</th>" for name in card.results)]
    for task in card.tasks:
        zero, one = scale_of(task.game, task.baseline)
        detail = (
            f"{task.game}, {task.steps:,} steps. "
            f"Baseline {zero:.3f} ({task.baseline.words}), optimum {one:.3f}."
        )
        scores = [row[task.name] for row in card.results.values()]
        rows.append(
            f"<th>{task.name}: {task.skill}<small>{escape(detail)}</small></th>"
            + "".join(_cell(str(score), score.credit) for score in scores)
        )
    overall = "".join(_cell(f"{score:.2f}", score) for score in card.scores.values())
    rows.append(f"<th>Overall</th>{overall}")
    return "<table>" + "\n".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def _findings(name: str, row: dict[str, TaskScore]) -> str:
    parts = []
    for task, score in sorted(row.items(), key=lambda entry: entry[1].credit):
        lines = score.errors + [
            f"{text} (costs {cost:.3g})" for text, cost in score.costliest_mistakes
        ]
        if not lines and (reason := score.runs[0]["result"]["reason"]):
            lines = [f"No list of mistakes, as the score is simulated: {reason}."]
        if lines:
            items = "".join(f"<li>{escape(line)}</li>" for line in lines)
            parts.append(f"<h3>{task}: {escape(str(score))}</h3><ul>{items}</ul>\n")
    return f"<h2>Most costly mistakes of {escape(name)}</h2>\n" + ("".join(parts) or "<p>None.</p>")


def _skills_plot(card: Scorecard) -> str:
    count, places = len(card.results), np.arange(len(card.tasks))
    figure = Figure(figsize=(9, 1.4 + len(places) * (0.16 + 0.16 * count)), layout="constrained")
    axes, bars = figure.subplots(), []
    for index, row in enumerate(card.results.values()):
        levels = places + (index - (count - 1) / 2) * 0.8 / count
        means = [max(score.mean or 0, _LOWEST_DRAWN) for score in row.values()]
        bars.append(axes.barh(levels, means, 0.75 / count, alpha=0.8))
        for level, score in zip(levels, row.values(), strict=True):
            dots = np.maximum(score.scores, _LOWEST_DRAWN)
            axes.plot(dots, np.full(len(dots), level), "k.", markersize=4)
    axes.set_yticks(places, [task.skill for task in card.tasks])
    axes.invert_yaxis()
    for level in 0, 1:
        axes.axvline(level, color="grey", linewidth=1)
    tidy(
        axes,
        "",
        f"score, from the baseline (0) to the optimum (1), drawn no lower than {_LOWEST_DRAWN}",
    )
    swatches = [bar.patches[0] for bar in bars]
    legend = figure.legend(
        swatches, list(card.results), loc="outside upper center", ncols=min(count, 4)
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(picture.getvalue()).decode()
