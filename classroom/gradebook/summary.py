"""Lays out the gradebook as the command prints it: a table, remarks and a closing count."""

import math
from collections.abc import Iterator
from pathlib import Path

from ...core.exact.model import UnsolvableError
from ...evaluation.optimum import known_optimum, optimum_or_refusal
from ...evaluation.result import Result, interval, sharpest_regret
from ...reports.tables import Table
from .grades import Gradebook, Submission
from .rows import error_of, note_on_memory, notes_on, plain_text
from .verdict import NEVER_ENDS, Grade

_MOST_SEEDS_SHOWN = 5


def table_of(book: Gradebook) -> Table:
    table = _table_of_files(book) if book.plan.row_for_each_file else _table_of_points(book)
    rows = [[*map(plain_text, row)] for row in table.rows]
    return table._replace(rows=rows, notes=[*map(plain_text, table.notes)])


def _table_of_points(book: Gradebook) -> Table:
    headers = ["student", "points", *(prepared.question.name for prepared in book.plan.questions)]
    rows, notes = [], []
    for submission in book.submissions:
        names = [person.name for person in submission.student.people]
        grades = ["error" if grade.error else f"{grade.points:g}" for grade in submission.grades]
        rows += [[name, f"{submission.points:g}", *grades] for name in names]
        slips = [
            f"{grade.question.name}: {grade.slip.removesuffix('.')}"
            for grade in submission.grades
            if grade.slip and not grade.passed
        ]
        if remarks := [*filter(None, [error_of(submission), *slips, *notes_on(submission)])]:
            notes.append(f"{', '.join(names)}: {'; '.join(remarks)}")
    return Table(f"Points out of {book.submissions[0].out_of:g}", headers, rows, notes=notes)


def _table_of_files(book: Gradebook) -> Table:
    resolved, submissions = book.plan.questions[0].resolved, book.submissions
    grades = [submission.grades[0] for submission in submissions]
    best = known_optimum(resolved)
    title = f"{resolved}: the optimum is {'not known' if best is None else f'{best:.6f}'}"
    notes = [f"{row.label}: {remark}" for row in submissions if (remark := _remark(row))]
    notes += {note for grade in grades if (note := note_on_memory(resolved, grade.env_result))}
    if isinstance(refusal := optimum_or_refusal(resolved), UnsolvableError):
        notes.append(f"Regret cannot be measured: {refusal}.")
    headers = ["submission", "value", "95% interval", "regret"]
    rows = [[row.label, *_result_cells(row.grades[0].env_result)] for row in submissions]
    if any(grade.largest_error is not None for grade in grades):
        headers.append("largest error")
        for row, grade in zip(rows, grades, strict=True):
            row.append("" if grade.largest_error is None else f"{grade.largest_error:.6f}")
    if any(len(grade.runs) > 1 for grade in grades):
        headers.append("value by seed")
        for row, grade in zip(rows, grades, strict=True):
            row.append(_values_by_seed(grade))
    return Table(title, headers, rows, notes=notes)


def _values_by_seed(grade: Grade) -> str:
    values = [run.env_result.value for run in grade.runs if run.env_result]
    if len(values) > _MOST_SEEDS_SHOWN:
        return f"{min(values):.4g} to {max(values):.4g}"
    return ", ".join(f"{value:.4g}" for value in values)


def _result_cells(result: Result | None) -> list[str]:
    if result is None:
        return ["error", "", ""]
    digits, regret = 6 if result.exact else 4, sharpest_regret(result)
    shown = "" if regret is None else f"{regret.amount:z.{digits}f}"
    return [f"{result.value:.{digits}f}", interval(result), shown]


def _remark(submission: Submission) -> str:
    """Returns the line under the table about one file, which may be empty."""
    [grade] = submission.grades
    remarks = [grade.error]
    if result := grade.env_result:
        regret, run = None if result.exact else sharpest_regret(result), grade.worst_run
        remarks = [
            result.reason and f"simulated over {result.episodes:,} episodes, as {result.reason}",
            f"regret {regret}" if regret else None,
            f"the KWIK audit {run.audit.verdict}" if run.audit else None,
            NEVER_ENDS if result.value == -math.inf else None,
            grade.slip or (" ".join(run.tables.faults) if run.tables else None),
        ]
    return "; ".join(filter(None, [*remarks, *notes_on(submission)]))


def closing_lines(book: Gradebook) -> Iterator[str]:
    """Yields a line on the ignored paths, if any, and then the counts of graded and failed work."""
    if names := sorted({Path(label).name for label in book.ignored}):
        yield plain_text(f"Ignored as hidden or made by a tool: {', '.join(names)}")
    failed = sum(all(grade.error for grade in row.grades) for row in book.submissions)
    others = {file.label for row in book.submissions for file in row.others if not file.is_code}
    ignored = others | set(book.ignored)
    yield f"{len(book.submissions) - failed} graded, {failed} failed, {len(ignored)} ignored"
