"""A page of feedback for each submission. It tells of no other student."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from ...evaluation.result import Result
from ...reports.pages import render
from ...reports.tables import Table
from .grades import Grade

_LONGEST_NAME = 60  # Letters, of which a file system may count each as four bytes.


def page_names(paths: Sequence[str]) -> list[str]:
    """A file name for each, from the part of its path that tells it from the others."""
    whole = [Path(os.path.abspath(path)) for path in paths]
    levels = zip(*(path.parent.parts for path in whole), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    names: dict[str, str] = {}
    for path in whole:
        parts = [*path.parent.parts[shared:], path.stem]
        stem = re.sub(r"[^\w.]+", "-", "-".join(parts))[:_LONGEST_NAME].strip("-.") or "submission"
        name, count = stem, 1
        while name.casefold() in names:  # macOS and Windows ignore case.
            name = f"{stem}-{(count := count + 1)}"
        names[name.casefold()] = f"{name}.html"
    return list(names.values())


def feedback_page(grade: Grade, game: str) -> str:
    rows = [[str(one), f"{one.frequency:.4f}", f"{one.cost:.6f}"] for one in grade.mistakes]
    return render(
        "classroom/gradebook/feedback.html",
        title=f"Feedback on {grade.path}",
        game=game,
        grade=grade,
        result=grade.result,
        figures=grade.result and _figures(grade.result),
        mistakes=Table("", ["Mistake", "Times per game", "Its part of the regret"], rows),
    )


def _figures(result: Result) -> Table:
    form = "{:.6f}" if result.exact else "{:.4f}"
    rows = [["value", form.format(result.value), "what your strategy earns per game, on average"]]
    if result.optimal is not None:
        rows.append(["optimum", f"{result.optimal:.6f}", "what the best strategy earns"])
        rows.append(["regret", form.format(result.regret), "the optimum less your value"])
    return Table("", ["Figure", "Amount", "Meaning"], rows, words=3)
