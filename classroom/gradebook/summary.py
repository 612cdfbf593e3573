"""The gradebook as the command prints it: a table, remarks and a count."""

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
    headers = ["student", "points", *(setting.question.name for setting in book.plan.settings)]
    rows, notes = [], []
    for submission in book.submissions:
        names = [person.name for person in submission.student.people]
        grades = ["error" if grade.error else f"{grade.points:g}" for grade in submission.grades]
        rows += [[name, f"{submission.points:g}", *grades] for name in names]
        slips = [
            f"{grade.setting.question.name}: {grade.slip.removesuffix('.')}"
            for grade in submission.grades
            if grade.slip and not grade.passed
        ]
        if said := [*filter(None, [error_of(submission), *slips, *notes_on(submission)])]:
            notes.append(f"{', '.join(names)}: {'; '.join(said)}")
    return Table(f"Points out of {book.submissions[0].out_of:g}", headers, rows, notes=notes)


def _table_of_files(book: Gradebook) -> Table:
    resolved, submissions = book.plan.settings[0].resolved, book.submissions
    grades = [submission.grades[0] for submission in submissions]
    best = known_optimum(resolved)
    title = f"{resolved}: the optimum is {'not known' if best is None else f'{best:.6f}'}"
    notes = [f"{row.label}: {remark}" for row in submissions if (remark := _remark(row))]
    notes += {note for grade in grades if (note := note_on_memory(resolved, grade.in_the_env))}
    if isinstance(refusal := optimum_or_refusal(resolved), UnsolvableError):
        notes.append(f"Regret cannot be measured: {refusal}.")
    headers = ["submission", "value", "95% interval", "regret"]
    rows = [[row.label, *_figures(row.grades[0].in_the_env)] for row in submissions]
    if any(grade.largest_error is not None for grade in grades):
        headers.append("largest error")
        for row, grade in zip(rows, grades, strict=True):
            row.append("" if grade.largest_error is None else f"{grade.largest_error:.6f}")
    if any(len(grade.runs) > 1 for grade in grades):
        headers.append("value by seed")
        for row, grade in zip(rows, grades, strict=True):
            row.append(_by_seed(grade))
    return Table(title, headers, rows, notes=notes)


def _by_seed(grade: Grade) -> str:
    values = [run.in_the_env.value for run in grade.runs if run.in_the_env]
    if len(values) > _MOST_SEEDS_SHOWN:
        return f"{min(values):.4g} to {max(values):.4g}"
    return ", ".join(f"{value:.4g}" for value in values)


def _figures(result: Result | None) -> list[str]:
    if result is None:
        return ["error", "", ""]
    digits, regret = 6 if result.exact else 4, sharpest_regret(result)
    shown = "" if regret is None else f"{regret.amount:z.{digits}f}"
    return [f"{result.value:.{digits}f}", interval(result), shown]


def _remark(submission: Submission) -> str:
    [grade] = submission.grades
    said = [grade.error]
    if result := grade.in_the_env:
        regret, run = None if result.exact else sharpest_regret(result), grade.worst_run
        said = [
            result.reason and f"simulated over {result.episodes:,} episodes, as {result.reason}",
            f"regret {regret}" if regret else None,
            f"the KWIK audit {run.audit.verdict}" if run.audit else None,
            NEVER_ENDS if result.value == -math.inf else None,
            grade.slip or (" ".join(run.tables.faults) if run.tables else None),
        ]
    return "; ".join(filter(None, [*said, *notes_on(submission)]))


def account_of(book: Gradebook) -> Iterator[str]:
    """A line for what was passed over, if anything was, and last the count."""
    if litter := sorted({Path(label).name for label in book.litter}):
        yield plain_text(f"Ignored as hidden or made by a tool: {', '.join(litter)}")
    failed = sum(all(grade.error for grade in row.grades) for row in book.submissions)
    others = {file.label for row in book.submissions for file in row.others if not file.is_code}
    ignored = others | set(book.litter)
    yield f"{len(book.submissions) - failed} graded, {failed} failed, {len(ignored)} ignored"
