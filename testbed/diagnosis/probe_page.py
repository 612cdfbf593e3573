"""A diagnosis as one HTML page, with the learned and true values of every probe."""

from collections.abc import Iterator
from typing import Any

from matplotlib.figure import Figure

from ...reports.pages import Html, page, picture, table, tag
from .report import Diagnosis, ProbeSummary


def page_of(report: Diagnosis) -> str:
    parts = report.as_html()
    if "critic" not in report.not_checked:
        figure = Figure(figsize=(6, 4.5), layout="constrained")
        report.plot(figure.subplots())
        parts += [
            tag("h2", "Learned against true values"),
            picture(figure, "The values of the tables below"),
        ]
    parts += [part for probe in report.probes for part in _probe(probe)]
    return page("knowwhen diagnosis", *parts)


def _probe(probe: ProbeSummary) -> Iterator[Html]:
    rows = [row for row in probe.situations if row["true_values"] or row["best_action"] is not None]
    headers = "Situation", "Your value", "True value", "Your action", "Best action"
    summary = f"{probe.name}: {probe.status}, after {probe.steps:,} steps"
    shown = {} if probe.status == "passed" else {"open": ""}
    yield tag("details", tag("summary", summary), table(headers, map(_cells, rows)), **shown)


def _cells(row: dict[str, Any]) -> list[str]:
    """Actions are on a scale from 0 to 1, on which a continuous or a random one may lie between."""
    values = ["", ""]
    if row["true_values"]:
        ends = dict.fromkeys(f"{one + 0.0:.2f}" for one in row["true_values"])
        values = [f"{row['value']:.2f}", " to ".join(ends)]
    actions = (
        ["", ""] if row["best_action"] is None else [f"{row['share']:.2g}", str(row["best_action"])]
    )
    return [row["name"], *values, *actions]
