"""Runs a class's submissions, and gives a grade to each that is not another's helper."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...core.progress import progress_bar
from ...evaluation.mistakes import Mistake
from ...evaluation.result import Result, mean_of
from ...interop.runs.job import Outcome, Work
from ...interop.runs.runner import Request, Runner
from ...reports.tables import Table
from ..kwik.audit import Audit
from .student_code import StudentCode, Trace, fixed_order_of_sets
from .submissions import HandedIn, Submission


class Run(NamedTuple):
    """What a learner or a planner made with one seed."""

    seed: int
    steps: int
    result: Result
    largest_error: float | None = None  # Of its tables, if it returned any.
    slip: str | None = None
    most_wrong: Table | None = None
    beside_the_key: Table | None = None


class Grade(NamedTuple):
    """Either an error or a result. Of several runs it has the mean, and the worst's mistakes."""

    path: str  # As the teacher knows it.
    error: str | None
    result: Result | None = None
    mistakes: Sequence[Mistake] = ()
    audit: Audit | None = None
    runs: Sequence[Run] = ()

    @property
    def worst_run(self) -> Run | None:
        return min(self.runs, key=lambda run: run.result.value, default=None)

    @property
    def largest_error(self) -> float | None:
        errors = [run.largest_error for run in self.runs if run.largest_error is not None]
        return max(errors, default=None)


class Gradebook(NamedTuple):
    """The grades, and the paths of all else that was handed in."""

    grades: list[Grade]
    helpers: list[str]
    extras: list[str]
    litter: list[str]


class _Attempt(NamedTuple):
    outcome: Outcome
    trace: Trace


def grade_all(
    found: HandedIn, name: str | None, works: Sequence[Work], runner: Runner, scratch: Path
) -> Gradebook:
    """Do each work, one for each seed, on what a submission defines as `name`, or on its module.

    Logs are kept in `scratch`.
    """

    def run(label: str, work: Work, chosen: Iterable[Submission]) -> dict[Submission, _Attempt]:
        return _run_each(label, chosen, name, work, runner, scratch)

    first, *others = works
    with fixed_order_of_sets():
        runs = run("grading", first, (one for one in found.submissions if not one.problem))
        sound = [one for one, attempt in runs.items() if attempt.outcome.error is None]
        later = {work.seed: run(f"grading with seed {work.seed}", work, sound) for work in others}
        may_vary = [one for one in sound if runs[one].trace.computes_as_it_loads]
        again = run("grading again", first, may_vary)
    with_rows = _not_helpers(runs)
    grades, helpers = [], []
    for one in found.submissions:
        if one.problem:
            grades.append(Grade(one.label, one.problem))
        elif one in with_rows:
            grade = _grade(one.label, runs[one].outcome)
            if one in again:
                grade = _compared(grade, again[one].outcome)
            if later and grade.error is None:
                more = {seed: _grade(one.label, own[one].outcome) for seed, own in later.items()}
                grade = _over_seeds({first.seed: grade} | more)
            grades.append(grade)
        else:
            helpers.append(one.label)
    return Gradebook(grades, helpers, found.extras, found.litter)


def _run_each(
    label: str,
    submissions: Iterable[Submission],
    name: str | None,
    work: Work,
    runner: Runner,
    scratch: Path,
) -> dict[Submission, _Attempt]:
    runs, codes, logs = {}, {}, dict[Path, Path]()
    for one in submissions:
        # Links to one file are run once, so they share a log.
        log = logs.setdefault(one.path.resolve(), scratch / f"{label} {len(logs)}.jsonl")
        try:
            codes[one] = StudentCode(one, name, work.seed, log)
        except OSError as error:
            failure = Outcome(error=error.strerror or str(error), loaded=False)
            runs[one] = _Attempt(failure, Trace(set(), False))
    with progress_bar(label, len(codes), bool(codes)) as show:
        outcomes = runner.run([Request(code, work, code.folder) for code in codes.values()], show)
    for (one, code), outcome in zip(codes.items(), outcomes, strict=True):
        runs[one] = _Attempt(outcome, code.trace())
    return runs


def _imported_by(runs: Iterable[_Attempt]) -> set[Path]:
    return {path for run in runs for path in run.trace.imported}


def _not_helpers(runs: dict[Submission, _Attempt]) -> set[Submission]:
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
    result, runs = Result(**marks["result"]), []
    if run := marks.get("run"):
        run = run | {name: Table(*table) for name, table in marks["tables"].items()}
        runs.append(Run(result=result, **run))
    return Grade(path, None, result, mistakes, audit, runs)


def _over_seeds(grades: dict[int, Grade]) -> Grade:
    results = [one.result for one in grades.values() if one.result]
    for seed, one in grades.items():
        if one.error:
            return one._replace(error=f"with seed {seed}: {one.error}")
    worst = min(grades.values(), key=lambda one: one.runs[0].result.value)
    runs = [run for one in grades.values() for run in one.runs]
    return worst._replace(result=mean_of(results), runs=runs)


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
