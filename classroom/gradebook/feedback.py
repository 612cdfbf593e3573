"""A page of feedback for each student. It tells of no other student."""

import math
import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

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
_LONGEST_NAME = 60  # Letters, of which a file system may count each as four bytes.
_SIGNS_OF_A_PAGE, _HEAD = (b"<title>Feedback on ", b"<h1>Feedback on "), 16_384
_MOST_ACTIONS_NAMED = 12


def write_pages(out: Path, book: Gradebook) -> str:
    """Pages that are left over from earlier runs are put aside. Returns what to tell of it all."""
    old = {path for path in out.iterdir() if _is_feedback_page(path)}
    others = [path.name for path in out.iterdir() if path not in old]
    if book.plan.row_for_each_file:
        titles = paths = [submission.label for submission in book.submissions]
    else:
        titles = [*map(_names_and_ids, book.submissions)]
        paths = [
            re.sub(r"\W+", "-", unicodedata.normalize("NFC", title)) + ".html" for title in titles
        ]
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
        head = file.read(_HEAD)
    return all(sign in head for sign in _SIGNS_OF_A_PAGE)


def page_names(paths: Sequence[str], taken: Collection[str] = ()) -> list[str]:
    """A file name for each, from the part of its path that tells it from the others."""
    whole = [Path(os.path.abspath(path)) for path in paths]
    levels = zip(*(path.parent.parts for path in whole), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    if len(paths) == 1 and Path(paths[0]).parent.name:  # A lone hw.py is known by its folder.
        shared -= 1
    used, names = set(map(_as_compared, taken)), []
    for path in whole:
        words = unicodedata.normalize("NFC", "-".join([*path.parent.parts[shared:], path.stem]))
        stem = portable_name(re.sub(r"[^\w.]+", "-", words)[:_LONGEST_NAME].strip("-."))
        name, count = f"{stem or 'submission'}.html", 1
        while _as_compared(name) in used:
            name = f"{stem or 'submission'}-{(count := count + 1)}.html"
        used.add(_as_compared(name))
        names.append(name)
    return names


def _as_compared(name: str) -> str:
    """macOS and Windows ignore case, and macOS also how an accent is encoded."""
    return unicodedata.normalize("NFC", name).casefold()


def feedback_page(title: str, submission: Submission) -> str:
    verdicts = [grade.passed for grade in submission.grades]
    passed = None if None in verdicts else all(verdicts)
    return render(
        "classroom/gradebook/feedback.html",
        title=f"Feedback on {plain_text(title)}",
        passed=passed,
        headline=headline(passed, submission.points, submission.out_of),
        notes=[*dict.fromkeys(note for grade in submission.grades for note in grade.notes)],
        sections=[_section(grade) for grade in submission.grades],
    )


def _section(grade: Grade) -> dict[str, Any]:
    """What the page says of one question. Its details are those of the worst run."""
    question, resolved, key = grade.setting
    section = {
        "grade": grade,
        "name": question.name,
        "headline": headline(grade.passed, grade.points, question.points),
        "game": ", ".join(filter(None, [resolved.game.title, f"gamma {question.gamma:g}"])),
    }
    if grade.error is not None:
        return section
    run, names = grade.worst_run, resolved.game.action_names
    play, numbered = run.judged, enumerate(names[:_MOST_ACTIONS_NAMED])
    is_timed = bool(play and play.objective.horizon)
    return section | {
        "run": run,
        "result": grade.judged,
        "in_the_env": grade.in_the_env,
        "regret": grade.judged and sharpest_regret(grade.judged),
        "time_limit": resolved.objective.horizon,
        "is_timed": is_timed,
        "figures": _figures(grade),
        "runs": _runs(grade) if len(grade.runs) > 1 else None,
        "mistakes": _mistakes(play, resolved.is_bare) if play and not grade.passed else None,
        "memory_note": note_on_memory(resolved, grade.judged)
        if not grade.passed and (is_timed or not resolved.objective.horizon)
        else None,
        "actions": ", ".join(f"{number} is {name}" for number, name in numbered)
        if len(names) <= _MOST_ACTIONS_NAMED and names[:1] != ("action 0",)
        else None,
        "key": key and key[1],
    }


def _figures(grade: Grade) -> list[tuple[str, str, str]]:
    """The name, the amount and the meaning of each figure."""
    figures, gamma = [], grade.setting.question.gamma
    if grade.judges_tables:
        meaning = "how far your table is from the key at worst"
        figures.append(("Largest error", _figure(grade.largest_error), meaning))
    if not (result := grade.judged):
        return figures
    digits, meaning = 6 if result.exact else 4, "what your policy earns per game, on average"
    if result.value == -math.inf:
        meaning = "your policy can go on losing for ever, and never end the game"
    elif gamma < 1:
        meaning = f"your policy's mean return, in which a reward after t steps counts {gamma:g}^t"
    spread = "" if result.exact else f" (95% interval {interval(result)})"
    figures.append(("Value", _figure(result.value, digits), meaning + spread))
    if regret := sharpest_regret(result):
        meaning = "the optimum less your value"
        if regret.is_by_decisions:
            meaning = "what your decisions lose against the best ones"
        spread = "" if result.exact else f" (95% interval {regret.interval})"
        figures.append(("Optimum", _figure(result.optimal), "the value of the best policy"))
        figures.append(("Regret", _figure(regret.amount, digits), meaning + spread))
    return figures


def _figure(amount: float | None, digits: int = 6) -> str:
    if amount is None or math.isfinite(amount):
        return "" if amount is None else f"{amount:z.{digits}f}"
    return "infinite" if amount > 0 else "minus infinity"


def _runs(grade: Grade) -> Table:
    columns = {
        "Run": [f"seed {run.seed}" for run in grade.runs],
        "Steps played": [f"{run.steps:,}" for run in grade.runs],
        "Value": [_figure(run.judged and run.judged.result.value) for run in grade.runs],
        "Largest error": [_figure(run.tables and run.tables.largest_error) for run in grade.runs],
    }
    filled = {title: column for title, column in columns.items() if any(column)}
    return Table("", [*filled], [*zip(*filled.values(), strict=True)])


def _mistakes(play: PolicyMarks, has_own_actions: bool) -> Table:
    """Without wrappers, the game's numbers for its actions are the ones that the code returns."""
    mistakes = [mistake for mistake in play.mistakes if abs(mistake.cost) >= LEAST_SHOWN]
    rows = []
    for mistake in mistakes[:MISTAKES_SHOWN]:
        numbers = (
            f" (return {mistake.best_action}, not {mistake.action})" if has_own_actions else ""
        )
        rows.append([f"{mistake}{numbers}", _figure(mistake.frequency, 4), _figure(mistake.cost)])
    count, notes = "Times per game", []
    if (gamma := play.objective.gamma) < 1:
        count = "Discounted count"
        notes.append(
            f"In the discounted count, a mistake that is made after t steps adds {gamma:g}^t."
        )
    if len(mistakes) > MISTAKES_SHOWN:
        notes.append(f"These are the {MISTAKES_SHOWN} most costly mistakes, and there are more.")
    return Table("", ["Mistake", count, "Its part of the regret"], rows, notes=notes)
