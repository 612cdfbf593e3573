"""Reports that hide the answer key, for `Assignment.check` and for Gradescope."""

from dataclasses import dataclass
from typing import Any

from ...reports.export import versioned
from .grades import Submission
from .rows import plain_text
from .verdict import Grade


@dataclass(frozen=True, repr=False)
class CheckReport:
    """The result of `Assignment.check`. It is truthy if every question passed.

    Attributes:
        passed: Whether every question earned its points.
        points: The points earned.
        out_of: The points of all questions together.
        hints: What is wrong, question by question. They show none of the answer key.
    """

    passed: bool
    points: float
    out_of: float
    hints: list[str]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join([headline(self.passed, self.points, self.out_of), *self.hints])


def headline(passed: bool | None, points: float | None, out_of: float) -> str:
    if passed is None:
        return "Not judged, as the best value of this game is not known."
    unit = "point" if out_of == 1 else "points"
    return f"{'Passed' if passed else 'Not passed'}: {points:g} of {out_of:g} {unit}."


def report_on(submission: Submission) -> CheckReport:
    hints = [
        f"{grade.question.name}: {fault}" for grade in submission.grades for fault in grade.faults
    ]
    hints += _notes(submission)
    passed = bool(submission.passed)
    return CheckReport(passed, submission.points or 0, submission.out_of, [*map(plain_text, hints)])


def _notes(submission: Submission) -> list[str]:
    notes = dict.fromkeys(submission.run_notes + submission.student.notes)
    return [f"Note: {note}." for note in notes]


def gradescope_results(submission: Submission) -> dict[str, Any]:
    """Returns the contents of `results.json`, with its text marked as plain and not as HTML."""
    report = report_on(submission)
    lines = [headline(report.passed, report.points, report.out_of), *_notes(submission)]
    return {
        "score": report.points,
        "output": "\n".join(map(plain_text, lines)),
        **dict.fromkeys(("output_format", "test_output_format", "test_name_format"), "text"),
        "tests": [_gradescope_test(grade) for grade in submission.grades],
        "extra_data": versioned({}),
    }


def _gradescope_test(grade: Grade) -> dict[str, Any]:
    return {
        "name": grade.question.name,
        "score": grade.points or 0,
        "max_score": grade.question.points,
        "status": "passed" if grade.passed else "failed",
        "output": "\n".join(map(plain_text, grade.faults)) or "Passed.",
    }
