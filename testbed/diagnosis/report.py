"""The result of a diagnosis."""

from dataclasses import asdict, dataclass, field
from textwrap import fill
from typing import TYPE_CHECKING, Any, NamedTuple

from ...reports.pages import Html, table, tag
from .findings import Finding

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMAT_VERSION = 1
_SHADES = {"pass": "high", "inconclusive": "middle", "fault": "low"}


class ProbeSummary(NamedTuple):
    """A probe's last run, and what all of its runs decided."""

    name: str
    status: str  # "passed", "failed" or "undecided".
    runs: int
    steps: int
    situations: list[dict[str, Any]]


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

    def as_html(self) -> list[Html]:
        parts = [tag("p", self.headline, class_=_SHADES[self.verdict])]
        if self.findings:
            rows = [
                [
                    one.kind,
                    one.evidence,
                    f"A symptom of {one.symptom_of}." if one.symptom_of else one.advice,
                ]
                for one in self.findings
            ]
            parts.append(table(["Fault", "Evidence", "What to look for"], rows))
        for heading, lines in ("Undecided", self.doubts), ("Runs that failed", self.errors):
            parts += [table([heading], [[line] for line in lines])] if lines else []
        if self.not_checked:
            parts.append(
                table(
                    ["Not checked", "Why"], [[kinds, why] for why, kinds in self._reasons().items()]
                )
            )
        return parts

    def _repr_html_(self) -> str:
        return "".join(self.as_html())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the critic's values against the true ones, on these axes or on new ones."""
        from ...reports.plots import axes_or_new
        from .chart import draw_values

        if "critic" in self.not_checked:
            raise ValueError(f"there are no values to draw. {self.not_checked['critic']}")
        draw_values(axes := axes_or_new(ax), [probe._asdict() for probe in self.probes])
        return axes
