"""Runs a class's submissions, and gives a grade to each that is not another's helper."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...agents.progress import progress_bar
from ...evaluation.mistakes import Mistake
from ...evaluation.result import Result
from ...interop.runs.job import Outcome, Work
from ...interop.runs.runner import Request, Runner
from ..kwik.audit import Audit
from .student_code import StudentCode, Trace, fixed_order_of_sets
from .submissions import HandedIn, Submission


class Grade(NamedTuple):
    """Either an error or a result."""

    path: str  # As the teacher knows it.
    error: str | None
    result: Result | None = None
    mistakes: Sequence[Mistake] = ()
    audit: Audit | None = None


class Gradebook(NamedTuple):
    """The grades, and the paths of all else that was handed in."""

    grades: list[Grade]
    helpers: list[str]
    extras: list[str]
    litter: list[str]


class _Run(NamedTuple):
    outcome: Outcome
    trace: Trace


def grade_all(found: HandedIn, name: str, work: Work, runner: Runner, scratch: Path) -> Gradebook:
    """Do the work on what each submission defines as `name`. Logs are kept in `scratch`."""

    def run(label: str, submissions: Iterable[Submission]) -> dict[Submission, _Run]:
        return _run_each(label, submissions, name, work, runner, scratch)

    with fixed_order_of_sets():
        runs = run("grading", (one for one in found.submissions if not one.problem))
        may_vary = [
            submission
            for submission, one in runs.items()
            if one.trace.computes_as_it_loads and one.outcome.error is None
        ]
        again = run("grading again", may_vary)
    with_rows = _not_helpers(runs)
    grades, helpers = [], []
    for one in found.submissions:
        if one.problem:
            grades.append(Grade(one.label, one.problem))
        elif one in with_rows:
            grade = _grade(one.label, runs[one].outcome)
            grades.append(_compared(grade, again[one].outcome) if one in again else grade)
        else:
            helpers.append(one.label)
    return Gradebook(grades, helpers, found.extras, found.litter)


def _run_each(
    label: str,
    submissions: Iterable[Submission],
    name: str,
    work: Work,
    runner: Runner,
    scratch: Path,
) -> dict[Submission, _Run]:
    runs, codes, logs = {}, {}, dict[Path, Path]()
    for one in submissions:
        # Links to one file are run once, so they share a log.
        log = logs.setdefault(one.path.resolve(), scratch / f"{label} {len(logs)}.jsonl")
        try:
            codes[one] = StudentCode(one, name, work.seed, log)
        except OSError as error:
            failure = Outcome(error=error.strerror or str(error), loaded=False)
            runs[one] = _Run(failure, Trace(set(), False))
    with progress_bar(label, len(codes), bool(codes)) as show:
        outcomes = runner.run([Request(code, work, code.folder) for code in codes.values()], show)
    for (one, code), outcome in zip(codes.items(), outcomes, strict=True):
        runs[one] = _Run(outcome, code.trace())
    return runs


def _imported_by(runs: Iterable[_Run]) -> set[Path]:
    return {path for run in runs for path in run.trace.imported}


def _not_helpers(runs: dict[Submission, _Run]) -> set[Submission]:
    """A helper gave nothing to grade, and was imported by a file that has a row."""
    imported = _imported_by(runs.values())
    kept = {
        one for one, run in runs.items() if run.outcome.loaded or one.path.resolve() not in imported
    }
    helpers = _imported_by(runs[one] for one in kept)  # Not files that only import each other.
    return kept | {one for one in runs if one.path.resolve() not in helpers}


def _grade(path: str, outcome: Outcome) -> Grade:
    if outcome.error is not None:
        advice = (
            "; --timeout SECONDS raises the limit" if "timed out after" in outcome.error else ""
        )
        return Grade(path, outcome.error + advice)
    marks = outcome.result
    mistakes = [Mistake(**one) for one in marks["mistakes"]]
    audit = Audit(**marks["audit"]) if "audit" in marks else None
    return Grade(path, None, Result(**marks["result"]), mistakes, audit)


def _compared(grade: Grade, second_run: Outcome) -> Grade:
    """The grade, with a note if a second run with the same seed gave another."""
    first, second = grade.result, _grade(grade.path, second_run).result
    if first is None or (second and second.value == first.value):
        return grade
    other = f"gave {second.value:.6f}" if second else f"failed with {second_run.error}"
    note = (
        f"this grade is not repeatable: a second run with the same seed {other}, so the code "
        "depends on something that the seed does not fix, such as the clock"
    )
    return grade._replace(result=replace(first, note="; ".join(filter(None, [note, first.note]))))
