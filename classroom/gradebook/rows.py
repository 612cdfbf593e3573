"""Lays out the gradebook as rows for JSON or CSV, with one for each student or for each file."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...evaluation.evaluate import evaluate
from ...evaluation.optimum import memory_note
from ...evaluation.result import Result, entry, sharpest_regret
from ...evaluation.solve import solve
from ...interop.envs.resolved import ResolvedEnv
from ...reports.export import versioned, write_csv
from .archives import unused_path
from .grades import Gradebook, Submission
from .submissions import abridged
from .verdict import NEVER_ENDS, Grade

STUDENT_COLUMNS = "student", "id", "late", "points"
LEAST_SHOWN = 5e-7  # Less than this shows as 0.000000.
_MOST_FILES_NAMED = 50
_LONGEST_TEXT = 10_000  # Excel's cells end at 32,767 letters.
_UNWRITABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def plain_text(text: str) -> str:
    """Returns a student's text as one line of limited length, without control characters."""
    cut = f"{text[:_LONGEST_TEXT]}..." if len(text) > _LONGEST_TEXT else text
    return _UNWRITABLE.sub(lambda match: " " if match[0] < "\ud800" else "?", cut)


def rows_of(book: Gradebook) -> list[dict[str, Any]]:
    if book.plan.row_for_each_file:
        rows = [_row_of_file(submission) for submission in book.submissions]
    else:
        rows = [row for submission in book.submissions for row in _rows_of_students(submission)]
    return [
        {name: plain_text(cell) if isinstance(cell, str) else cell for name, cell in row.items()}
        for row in rows
    ]


def _rows_of_students(submission: Submission) -> list[dict[str, Any]]:
    """Returns a row for each member of a team, all with the team's points."""
    marks = {
        "points": submission.points,
        **{grade.question.name: grade.points for grade in submission.grades},
        "note": "; ".join(notes_on(submission)) or None,
        "error": error_of(submission),
    }
    return [
        versioned({"student": person.name, "id": person.id, "late": person.late, **marks})
        for person in submission.student.people
    ]


def error_of(submission: Submission) -> str | None:
    """Joins the errors, each after its question's name unless all questions have the same one."""
    errors = {grade.question.name: grade.error for grade in submission.grades}
    if len(set(errors.values())) == 1:
        return submission.grades[0].error
    return "; ".join(f"{name}: {error}" for name, error in errors.items() if error)


def notes_on(submission: Submission) -> list[str]:
    """Returns the notes for the teacher, including what else the student handed in."""
    notes = submission.run_notes + submission.student.notes
    if names := [
        file.rel_path.as_posix() + (f" ({file.problem})" if file.problem else "")
        for file in sorted(submission.others, key=lambda file: file.is_code)
    ]:
        notes.append(f"also handed in: {abridged(names, _MOST_FILES_NAMED)}")
    return [*dict.fromkeys(notes)]


def _row_of_file(submission: Submission) -> dict[str, Any]:
    """Returns the row for a question that was stated by flags, with the fields of its result."""
    [grade], people = submission.grades, submission.student.people
    result, resolved = grade.env_result, grade.prepared.resolved
    notes = [NEVER_ENDS] if result and result.value == -math.inf else []
    notes += filter(None, ["; ".join(notes_on(submission)), note_on_memory(resolved, result)])
    blank: dict[str, Any] = dict.fromkeys(figure.name for figure in fields(Result)) | {"stats": {}}
    row = {"agent": submission.label, "error": grade.error, **blank}
    row |= entry(resolved, submission.label, result)
    row["note"] = ". ".join(note.removesuffix(".") for note in notes) or None
    if grade.runs and (audit := grade.worst_run.audit):
        row["audit"] = asdict(audit)
    if not grade.question.is_strategy:
        row |= {"largest_error": grade.largest_error, "slip": grade.slip, "runs": _runs_of(grade)}
    return row | {
        "student": ", ".join(person.name for person in people),
        "id": ", ".join(person.id for person in people if person.id) or None,
        "late": people[0].late,
        "points": submission.points,
    }


def _runs_of(grade: Grade) -> list[dict[str, Any]]:
    return [
        {
            "seed": run.seed,
            "steps": run.steps,
            **{name: getattr(run.env_result, name) for name in ("value", "regret", "exact")},
            "largest_error": run.tables.largest_error if run.tables else None,
        }
        for run in grade.runs
    ]


def note_on_memory(resolved: ResolvedEnv, result: Result | None) -> str | None:
    """Returns a note if the result falls short of an optimum that may need memory to reach."""
    regret = result and sharpest_regret(result)
    return _note_on_memory(resolved) if regret and regret.low > 0 else None


@lru_cache(maxsize=1)
def _note_on_memory(resolved: ResolvedEnv) -> str | None:
    # Under a time limit it also gives the key's own regret, so that it does not excuse any regret.
    note = memory_note(resolved, in_our_games=True)
    with suppress(ValueError):  # With no time limit there may be no optimum.
        if note and resolved.objective.horizon and (policy := solve(resolved).policy).memoryless:
            regret = evaluate(policy, resolved, exact=True).regret or 0
            addition = (
                f"The answer key's policy has no clock either, and its regret is {regret:.6f}."
            )
            return f"{note} {addition}" if regret >= LEAST_SHOWN else None
    return note


def save_rows(path: Path, book: Gradebook) -> None:
    """Writes the CSV. If the file is locked, as when Excel has it open, writes one beside it."""
    rows = rows_of(book)
    last: Sequence[str] = STUDENT_COLUMNS if book.plan.row_for_each_file else ("error", "format")
    try:
        write_csv(path, rows, last)
    except PermissionError as error:
        write_csv(spare := unused_path(path), rows, last)
        raise PermissionError(f"{error}; the grades are in {spare} instead") from None
