"""Writes a page of feedback for each student, which mentions no other student."""

import math
import os
import re
from collections.abc import Collection, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ...agents.files import write_text
from ...evaluation.result import interval, sharpest_regret
from ...reports.pages import render
from ...reports.tables import Table
from .archives import portable_name, unused_path
from .grades import Gradebook, Submission
from .marking import MISTAKES_SHOWN, PolicyMarks
from .report import headline
from .rows import LEAST_SHOWN, note_on_memory, plain_text
from .verdict import Grade

_EARLIER = "earlier"  # The folder for the pages of earlier runs.
_LONGEST_NAME = 60  # In characters, each of which may take four bytes.
_PAGE_MARKERS, _BYTES_SEARCHED = (b"<title>Feedback on ", b"<h1>Feedback on "), 16_384
_MOST_ACTIONS_NAMED = 12


def write_pages(out: Path, book: Gradebook) -> str:
    """Writes the pages, moves aside those left from earlier runs, and returns a message."""
    old = {path for path in out.iterdir() if _is_feedback_page(path)}
    others = [path.name for path in out.iterdir() if path not in old]
    if book.plan.row_for_each_file:
        titles = paths = [submission.label for submission in book.submissions]
    else:
        titles = [*map(_names_and_ids, book.submissions)]
        paths = [re.sub(r"\W+", "-", normalize("NFC", title)) + ".html" for title in titles]
    pages = [out / name for name in page_names(paths, others)]
    left_over = sorted(old - set(pages))
    for path in left_over:
        (out / _EARLIER).mkdir(exist_ok=True)
        path.replace(unused_path(out / _EARLIER / f"{path.name}.old"))
    for page, title, submission in zip(pages, titles, book.submissions, strict=True):
        write_text(page, feedback_page(title, submission).encode(errors="replace").decode())
    aside = f" Other pages from earlier runs were moved to {out / _EARLIER}{os.sep}."
    return f"The feedback is in {out}{os.sep}.{aside if left_over else ''}"


def _names_and_ids(submission: Submission) -> str:
    return ", ".join(
        f"{name} ({own_id})" if own_id and own_id not in name else name
        for name, own_id, _ in submission.student.people
    )


def _is_feedback_page(path: Path) -> bool:
    if path.suffix != ".html" or not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        head = file.read(_BYTES_SEARCHED)
    return all(marker in head for marker in _PAGE_MARKERS)


def page_names(paths: Sequence[str], taken: Collection[str] = ()) -> list[str]:
    """Returns a distinct file name for each path, from the part that the paths do not share."""
    absolute = [Path(os.path.abspath(path)) for path in paths]
    levels = zip(*(path.parent.parts for path in absolute), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    if len(paths) == 1 and Path(paths[0]).parent.name:  # A lone hw.py is known by its folder.
        shared -= 1
    used, names = set(map(_folded, taken)), []
    for path in absolute:
        words = normalize("NFC", "-".join([*path.parent.parts[shared:], path.stem]))
        stem = portable_name(re.sub(r"[^\w.]+", "-", words)[:_LONGEST_NAME].strip("-."))
        wanted = Path(f"{stem or 'submission'}.html")
        names.append(unused_path(wanted, lambda page: _folded(page.name) in used).name)
        used.add(_folded(names[-1]))
    return names


def _folded(name: str) -> str:
    """Returns a file name as macOS compares it, regardless of case and of how accents are coded."""
    return normalize("NFC", name).casefold()


def feedback_page(title: str, submission: Submission) -> str:
    return render(
        "classroom/gradebook/feedback.html",
        title=f"Feedback on {plain_text(title)}",
        passed=submission.passed,
        headline=headline(submission.passed, submission.points, submission.out_of),
        notes=submission.run_notes,
        sections=[_section(grade) for grade in submission.grades],
    )


def _section(grade: Grade) -> dict[str, Any]:
    """Returns the template's variables for one question. The details are of the worst run."""
    question, resolved, rows_and_key = grade.prepared
    section: dict[str, Any] = {
        "grade": grade,
        "name": question.name,
        "headline": headline(grade.passed, grade.points, question.points),
        "actions": None,
        "game": ", ".join(filter(None, [resolved.game.title, f"gamma {question.gamma:g}"])),
    }
    if grade.error is not None:
        return section
    run, names = grade.worst_run, resolved.game.action_names
    play = run.judged
    is_timed = bool(play and play.objective.horizon)
    may_need_memory = not grade.passed and (is_timed or not resolved.objective.horizon)
    if len(names) <= _MOST_ACTIONS_NAMED and names[:1] != ("action 0",):
        section["actions"] = ", ".join(f"{number} is {name}" for number, name in enumerate(names))
    return section | {
        "run": run,
        "result": grade.judged,
        "env_result": grade.env_result,
        "regret": grade.judged and sharpest_regret(grade.judged),
        "time_limit": resolved.objective.horizon,
        "is_timed": is_timed,
        "figures": _figures(grade),
        "runs": _runs_table(grade) if len(grade.runs) > 1 else None,
        "mistakes": _mistakes_table(play, resolved.is_bare) if play and not grade.passed else None,
        "memory_note": note_on_memory(resolved, grade.judged) if may_need_memory else None,
        "key": rows_and_key and rows_and_key[1],
    }


def _figures(grade: Grade) -> list[tuple[str, str, str]]:
    """Returns the name, value and explanation of each statistic on the page, such as regret."""
    figures, gamma = [], grade.question.gamma
    if grade.judges_tables:
        meaning = "how far your table is from the key at worst"
        figures.append(("Largest error", _number(grade.largest_error), meaning))
    if not (result := grade.judged):
        return figures
    digits, meaning = 6 if result.exact else 4, "what your policy earns per game, on average"
    if result.value == -math.inf:
        meaning = "your policy can go on losing for ever, and never end the game"
    elif gamma < 1:
        meaning = f"your policy's mean return, in which a reward after t steps counts {gamma:g}^t"
    spread = "" if result.exact else f" (95% interval {interval(result)})"
    figures.append(("Value", _number(result.value, digits), meaning + spread))
    if regret := sharpest_regret(result):
        meaning = "the optimum less your value"
        if regret.is_by_decisions:
            meaning = "what your decisions lose against the best ones"
        spread = "" if result.exact else f" (95% interval {regret.interval})"
        figures.append(("Optimum", _number(result.optimal), "the value of the best policy"))
        figures.append(("Regret", _number(regret.amount, digits), meaning + spread))
    return figures


def _number(amount: float | None, digits: int = 6) -> str:
    if amount is None:
        return ""
    if math.isfinite(amount):
        return f"{amount:z.{digits}f}"
    return "infinite" if amount > 0 else "minus infinity"


def _runs_table(grade: Grade) -> Table:
    columns = {
        "Run": [f"seed {run.seed}" for run in grade.runs],
        "Steps played": [f"{run.steps:,}" for run in grade.runs],
        "Value": [_number(run.judged and run.judged.result.value) for run in grade.runs],
        "Largest error": [_number(run.tables and run.tables.largest_error) for run in grade.runs],
    }
    filled = {title: column for title, column in columns.items() if any(column)}
    return Table("", [*filled], [*zip(*filled.values(), strict=True)])


def _mistakes_table(marks: PolicyMarks, shows_numbers: bool) -> Table:
    """Lists the most costly mistakes. Action numbers are shown only if no wrapper changes them."""
    mistakes = [mistake for mistake in marks.mistakes if abs(mistake.cost) >= LEAST_SHOWN]
    rows = []
    for mistake in mistakes[:MISTAKES_SHOWN]:
        hint = f" (return {mistake.best_action}, not {mistake.action})" if shows_numbers else ""
        rows.append([f"{mistake}{hint}", _number(mistake.frequency, 4), _number(mistake.cost)])
    count, notes = "Times per game", []
    if (gamma := marks.objective.gamma) < 1:
        count = "Discounted count"
        notes.append(
            f"In the discounted count, a mistake that is made after t steps adds {gamma:g}^t."
        )
    if len(mistakes) > MISTAKES_SHOWN:
        notes.append(f"These are the {MISTAKES_SHOWN} most costly mistakes, and there are more.")
    return Table("", ["Mistake", count, "Its part of the regret"], rows, notes=notes)
