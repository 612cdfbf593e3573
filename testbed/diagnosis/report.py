"""The result of a diagnosis."""

from dataclasses import asdict, dataclass, field
from textwrap import fill
from typing import TYPE_CHECKING, Any, NamedTuple

from ...reports.pages import picture, render
from ...reports.tables import Table
from .findings import Finding

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMAT_VERSION = 1


class ProbeSummary(NamedTuple):
    """A probe's last run, and what all of its runs decided."""

    name: str
    status: str  # "passed", "failed" or "undecided".
    runs: int
    steps: int
    situations: list[dict[str, Any]]

    def table(self) -> Table:
        rows = [
            one for one in self.situations if one["true_values"] or one["best_action"] is not None
        ]
        headers = "Situation", "Your value", "True value", "Your action", "Best action"
        return Table("", headers, [_cells(row) for row in rows])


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


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """What `diagnose` found.

    Attributes:
        algorithm: The learner's name.
        verdict: "pass", "fault" or "inconclusive".
        findings: The likeliest cause first, and symptoms after all causes.
        not_checked: Each kind that could not be tested, with why and what would let it be.
        doubts: What stayed undecided, where that makes the verdict inconclusive.
        errors: Those of runs that raised, crashed or timed out.
        probes: The learned and true values in each probe.
    """

    algorithm: str
    seed: int
    verdict: str
    findings: list[Finding]
    not_checked: dict[str, str]
    doubts: list[str]
    errors: list[str]
    probes: list[ProbeSummary] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def headline(self) -> str:
        return f"{self.algorithm}: {self.verdict} (seed {self.seed})"

    def __repr__(self) -> str:
        parts = [
            *map(str, self.findings),
            *(f"Undecided: {doubt}" for doubt in self.doubts),
            *(f"A run failed: {error}" for error in self.errors),
        ]
        if self.not_checked:
            parts.append(
                "\n".join(
                    [
                        "Not checked:",
                        *(f"- {kinds}: {why}" for why, kinds in self._reasons().items()),
                    ]
                )
            )
        wrapped = (
            "\n".join(
                fill(line, 96, subsequent_indent="  " * line.startswith("- "))
                for line in part.splitlines()
            )
            for part in parts
        )
        return "\n\n".join([self.headline, *wrapped])

    def _reasons(self) -> dict[str, str]:
        """Each reason for not checking, with the kinds that share it."""
        return {
            why: ", ".join(kind for kind, own in self.not_checked.items() if own == why)
            for why in self.not_checked.values()
        }

    def as_dict(self) -> dict[str, Any]:
        probes = [probe._asdict() for probe in self.probes]
        return {"format": FORMAT_VERSION, **asdict(self), "passed": self.passed, "probes": probes}

    def tables(self) -> list[Table]:
        findings = [
            [
                one.kind,
                one.evidence,
                f"A symptom of {one.symptom_of}." if one.symptom_of else one.advice,
            ]
            for one in self.findings
        ]
        unchecked = [[kinds, why] for why, kinds in self._reasons().items()]
        tables = [
            Table("", ["Fault", "Evidence", "What to look for"], findings, words=3),
            Table("", ["Undecided"], [[doubt] for doubt in self.doubts]),
            Table("", ["Runs that failed"], [[error] for error in self.errors]),
            Table("", ["Not checked", "Why"], unchecked, words=2),
        ]
        return [table for table in tables if table.rows]

    def _repr_html_(self) -> str:
        return render("testbed/diagnosis/verdict.html", report=self)

    def page(self) -> str:
        """The whole report as HTML, with the learned and true values of every probe."""
        from matplotlib.figure import Figure

        chart = None
        if "critic" not in self.not_checked:
            figure = Figure(figsize=(6, 4.5), layout="constrained")
            self.plot(figure.subplots())
            chart = picture(figure)
        title = "knowwhen diagnosis"
        return render("testbed/diagnosis/report.html", title=title, report=self, chart=chart)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the critic's values against the true ones, on these axes or on new ones."""
        from ...reports.plots import axes_or_new
        from .chart import draw_values

        if "critic" in self.not_checked:
            raise ValueError(f"there are no values to draw. {self.not_checked['critic']}")
        draw_values(axes := axes_or_new(ax), [probe._asdict() for probe in self.probes])
        return axes
