"""The result of a diagnosis."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from textwrap import fill
from typing import TYPE_CHECKING, Any, NamedTuple

from ...reports.pages import picture, render
from ...reports.tables import Shaded, Table
from .findings import Finding
from .measures import range_in_words
from .thresholds import ANY_GAMMA

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMAT_VERSION = 1
_OUTCOMES = {
    "passed": ("right", "high"),
    "failed": ("wrong", "low"),
    "undecided": ("not clear", "middle"),
}


class ProbeSummary(NamedTuple):
    """A probe's last run, and what all of its runs decided. Twin runs have no situations."""

    name: str
    status: str  # "passed", "failed" or "undecided".
    runs: int
    steps: int
    situations: list[dict[str, Any]]
    asks: str = ""
    checks: Sequence[dict[str, str]] = ()  # Each has its `status`, and what was `seen` in words.

    def tables(self) -> list[Table]:
        seen = [[Shaded(*_OUTCOMES[check["status"]]), check["seen"]] for check in self.checks]
        tables = (
            Table("", ["Outcome", "What was seen in the last run"], seen, words=2),
            self.table(),
        )
        return [table for table in tables if table.rows]

    def table(self) -> Table:
        """Return the table of its situations, without the columns that are empty."""
        rows = [_cells(row) for row in self.situations]
        headers = "Situation", "Its rules", "Takes the better action", "Your value", "True value"
        kept = [column for column in range(len(headers)) if any(row[column] for row in rows)]
        return Table(
            "",
            [headers[column] for column in kept],
            [[row[column] for column in kept] for row in rows],
            2,
        )


def _cells(row: dict[str, Any]) -> list[str]:
    best, truth = row["best_action"], row["true_values"]
    share = "" if best is None else f"{1 - abs(row['share'] - best):.0%}"
    values = [range_in_words([row["value"]]), range_in_words(truth)] if truth else ["", ""]
    return [row["name"], row.get("rules", ""), share, *values]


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
        probes: What each probe asks, and what the learner did and learned in it.
        covered: The kinds that were tested, and of which nothing was found.
        notes: What is no fault, but bears on how to read the rest.
        gamma: The discount that the true values assume. If the learner's own is not known, it is
            None, and a true value is a range.
    """

    algorithm: str
    seed: int
    verdict: str
    findings: list[Finding]
    not_checked: dict[str, str]
    doubts: list[str]
    errors: list[str]
    probes: list[ProbeSummary] = field(default_factory=list)
    covered: Sequence[str] = ()
    notes: Sequence[str] = ()
    gamma: float | None = None

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def headline(self) -> str:
        return f"{self.algorithm}: {self.verdict} (seed {self.seed})"

    @property
    def discount_note(self) -> str:
        """The discount that the true values assume, as a sentence."""
        if "gamma" not in vars(self):  # Pickles from earlier versions do not record it.
            return ""
        if self.gamma is None:
            return (
                "The learner's discount is not known. A true value that is given as a range is "
                f"for any gamma from {ANY_GAMMA[0]:g} to {ANY_GAMMA[1]:g}."
            )
        return (
            f"True values assume gamma = {self.gamma:g}, the discount that the learner had in "
            "the probes."
        )

    @property
    def _notes_to_show(self) -> list[str]:
        """The notes, with that on the discount if a finding or a doubt may quote true values."""
        may_quote_values = self._has_values and bool(self.findings or self.doubts)
        return [*filter(None, [*self.notes, self.discount_note if may_quote_values else ""])]

    def __repr__(self) -> str:
        parts = [
            *map(str, self.findings),
            *(f"Undecided: {doubt}" for doubt in self.doubts),
            *(f"A run failed: {error}" for error in self.errors),
            *(f"Note: {note}" for note in self._notes_to_show),
        ]
        if self.covered:
            parts.append(f"Covered: {', '.join(self.covered)}.")
        if self.not_checked:
            reasons = [f"- {kinds}: {why}" for why, kinds in self._reasons().items()]
            parts.append("\n".join(["Not checked:", *reasons]))
        wrapped = (
            "\n".join(
                fill(line, 96, subsequent_indent="  " * line.startswith("- "))
                for line in part.splitlines()
            )
            for part in parts
        )
        return "\n\n".join([self.headline, *wrapped])

    def _reasons(self) -> dict[str, str]:
        """Return each reason for not checking, with the kinds that share it."""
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
                finding.name,
                finding.evidence,
                f"A symptom of {finding.symptom_of}." if finding.symptom_of else finding.advice,
            ]
            for finding in self.findings
        ]
        unchecked = [[kinds, why] for why, kinds in self._reasons().items()]
        covered = [[", ".join(self.covered)]] if self.covered else []
        tables = [
            Table("", ["Fault", "Evidence", "What to look for"], findings, words=3),
            Table("", ["Undecided"], [[doubt] for doubt in self.doubts]),
            Table("", ["Runs that failed"], [[error] for error in self.errors]),
            Table("", ["Notes"], [[note] for note in self._notes_to_show]),
            Table("", ["Covered, with no fault found"], covered),
            Table("", ["Not checked", "Why"], unchecked, words=2),
        ]
        return [table for table in tables if table.rows]

    def _repr_html_(self) -> str:
        return render("testbed/diagnosis/verdict.html", report=self)

    @property
    def _has_values(self) -> bool:
        return any(row["true_values"] for probe in self.probes for row in probe.situations)

    def page(self) -> str:
        """Return the whole report as HTML, with the learned and true values of every probe."""
        from matplotlib.figure import Figure

        chart = None
        if self._has_values:
            figure = Figure(figsize=(6, 4.5), layout="constrained")
            self.plot(figure.subplots())
            chart = picture(figure)
        title = "knowwhen diagnosis"
        return render("testbed/diagnosis/report.html", title=title, report=self, chart=chart)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the critic's values against the true ones, on these axes or on new ones."""
        from ...reports.plots import axes_or_new
        from .chart import draw_values

        if not self._has_values:
            raise ValueError(f"there are no values to draw. {self.not_checked.get('critic', '')}")
        axes = axes_or_new(ax)
        draw_values(axes, [probe._asdict() for probe in self.probes], self.gamma)
        return axes
