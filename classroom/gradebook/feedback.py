"""A page of feedback for each submission. It tells of no other student."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from ...evaluation.result import Result
from ...reports.pages import Html, page, table, tag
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
    parts = [tag("p", f"The game is {game}.")]
    if grade.result is None:
        parts += [tag("h2", "It could not be graded"), tag("p", str(grade.error), class_="low")]
    else:
        parts += [*_figures(grade.result), *_mistakes(grade, grade.result), *_audit(grade)]
    return page(f"Feedback on {grade.path}", *parts)


def _figures(result: Result) -> Iterator[Html]:
    form = "{:.6f}" if result.exact else "{:.4f}"
    rows = [["value", form.format(result.value), "what your strategy earns per game, on average"]]
    if result.optimal is not None:
        rows.append(["optimum", f"{result.optimal:.6f}", "what the best strategy earns"])
        rows.append(["regret", form.format(result.regret), "the optimum less your value"])
    yield table(["Figure", "Amount", "Meaning"], rows)
    if result.exact:
        yield tag("p", "The value is exact: it was computed, and not simulated.")
    else:
        yield tag(
            "p",
            f"The value was simulated over {result.episodes:,} games with seed {result.seed}, as "
            f"{result.reason}. Its 95% interval is {result.low:.4f} to {result.high:.4f}.",
        )
    if result.note:
        yield tag("p", f"Take note: {result.note}.", class_="middle")


def _mistakes(grade: Grade, result: Result) -> Iterator[Html]:
    if grade.mistakes:
        yield tag("h2", "The most costly mistakes" + ("" if result.exact else ", as estimated"))
        rows = [[str(one), f"{one.frequency:.4f}", f"{one.cost:.6f}"] for one in grade.mistakes]
        yield table(["Mistake", "Times per game", "Its part of the regret"], rows)
    elif result.exact and result.regret == 0:
        yield tag("p", "It makes no mistakes.", class_="high")
    elif result.decision_regret == 0:
        yield tag("p", "It made no mistakes in these games.", class_="high")


def _audit(grade: Grade) -> Iterator[Html]:
    if audit := grade.audit:
        yield tag("h2", f"The KWIK audit {audit.verdict}, over {audit.episodes:,} games")
        yield table(["What", "Count"], [[name, f"{one:,}"] for name, one in audit.counts.items()])
