"""The gradebook as the teacher gets it: a table, a count, and rows for JSON or CSV."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...core.exact.model import UnsolvableError
from ...evaluation.evaluate import evaluate
from ...evaluation.optimum import known_optimum, memory_note, optimum_or_refusal
from ...evaluation.result import Result, entry, interval, sharpest_regret
from ...evaluation.solve import solve
from ...interop.envs.resolved import ResolvedEnv
from ...reports.export import write_csv
from ...reports.tables import Table
from .archives import unused_path
from .grades import Grade, Gradebook

_MOST_SEEDS_SHOWN = 5
LEAST_SHOWN = 5e-7  # Less than this shows as 0.000000.


def note_on_memory(resolved: ResolvedEnv, grade: Grade) -> str | None:
    """For a grade that falls short of an optimum which may take memory to reach."""
    regret = grade.result and sharpest_regret(grade.result)
    return _note_on_memory(resolved) if regret and regret.low > 0 else None


@lru_cache(maxsize=1)
def _note_on_memory(resolved: ResolvedEnv) -> str | None:
    """Under a time limit it also says how little a clock is worth, lest that excuse any regret."""
    note = memory_note(resolved, in_our_games=True)
    with suppress(ValueError):  # With no time limit there may be no optimum.
        if note and resolved.objective.horizon and (policy := solve(resolved).policy).memoryless:
            regret = evaluate(policy, resolved, exact=True).regret or 0
            worth = f"The answer key's policy has no clock either, and its regret is {regret:.6f}."
            return f"{note} {worth}" if regret >= LEAST_SHOWN else None
    return note


def row_of(resolved: ResolvedEnv, grade: Grade, has_runs: bool) -> dict[str, Any]:
    result = grade.result
    if result and (memory := note_on_memory(resolved, grade)):
        result = replace(result, note=". ".join(filter(None, [result.note, memory])))
    blank: dict[str, Any] = dict.fromkeys(one.name for one in fields(Result)) | {"stats": {}}
    audit = {"audit": asdict(grade.audit)} if grade.audit else {}
    runs = _runs_of(grade) if has_runs else {}
    figures = entry(resolved, grade.path, result)
    return {"agent": grade.path, "error": grade.error, **blank, **figures, **audit, **runs}


def _runs_of(grade: Grade) -> dict[str, Any]:
    runs = [
        {
            "seed": run.seed,
            "steps": run.steps,
            **{name: getattr(run.result, name) for name in ("value", "regret", "exact")},
            "largest_error": run.largest_error,
        }
        for run in grade.runs
    ]
    return {"largest_error": grade.largest_error, "slip": _slip_of(grade), "runs": runs}


def _slip_of(grade: Grade) -> str | None:
    return next((run.slip for run in grade.runs if run.slip), None)


def save_rows(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    """If the file is locked, as Excel locks one that is open, the rows are saved beside it."""
    try:
        write_csv(path, rows)
    except PermissionError as error:
        write_csv(spare := unused_path(path), rows)
        raise PermissionError(f"{error}; the grades are in {spare} instead") from None


def table_of(resolved: ResolvedEnv, grades: Sequence[Grade]) -> Table:
    best = known_optimum(resolved)
    title = f"{resolved}: the optimum is {'not known' if best is None else f'{best:.6f}'}"
    notes = [f"{one.path}: {remark}" for one in grades if (remark := _remark(one))]
    notes += {note for one in grades if (note := note_on_memory(resolved, one))}
    if isinstance(refusal := optimum_or_refusal(resolved), UnsolvableError):
        notes.append(f"Regret cannot be measured: {refusal}.")
    headers = ["submission", "value", "95% interval", "regret"]
    rows = [[_printable(one.path), *_figures(one.result)] for one in grades]
    if any(one.largest_error is not None for one in grades):
        headers.append("largest error")
        for row, one in zip(rows, grades, strict=True):
            row.append("" if one.largest_error is None else f"{one.largest_error:.6f}")
    if any(len(one.runs) > 1 for one in grades):
        headers.append("value by seed")
        for row, one in zip(rows, grades, strict=True):
            row.append(_by_seed(one))
    return Table(title, headers, rows, notes=[_printable(note) for note in notes])


def _by_seed(grade: Grade) -> str:
    values = [run.result.value for run in grade.runs]
    if len(values) > _MOST_SEEDS_SHOWN:
        return f"{min(values):.4g} to {max(values):.4g}"
    return ", ".join(f"{value:.4g}" for value in values)


def _figures(result: Result | None) -> list[str]:
    if result is None:
        return ["error", "", ""]
    digits, regret = 6 if result.exact else 4, sharpest_regret(result)
    shown = "" if regret is None else f"{regret.amount:z.{digits}f}"
    return [f"{result.value:.{digits}f}", interval(result), shown]


def _remark(grade: Grade) -> str | None:
    if (result := grade.result) is None:
        return grade.error
    regret = None if result.exact else sharpest_regret(result)
    said = [
        result.reason and f"simulated over {result.episodes:,} episodes, as {result.reason}",
        f"regret {regret}" if regret else None,
        f"the KWIK audit {grade.audit.verdict}" if grade.audit else None,
        _slip_of(grade),
        result.note,
    ]
    return "; ".join(filter(None, said))


def account_of(book: Gradebook) -> Iterator[str]:
    """A line for each kind of file that has no row, and last the count."""
    litter = sorted({Path(one).name for one in book.litter})
    for kind, paths in [
        ("Imported as helpers", book.helpers),
        ("Ignored beside a student's code", book.extras),
        ("Ignored as hidden or made by a tool", litter),
    ]:
        if paths:
            yield _printable(f"{kind}: {', '.join(paths)}")
    failed = sum(one.result is None for one in book.grades)
    ignored = len(book.extras) + len(book.litter)
    yield f"{len(book.grades) - failed} graded, {failed} failed, {ignored} ignored"


def _printable(text: str) -> str:
    """Students' names and messages must not steer the terminal, or start a line of their own."""
    return "".join(one if one.isprintable() else " " for one in text)
