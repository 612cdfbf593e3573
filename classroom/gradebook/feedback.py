"""A page of feedback for each submission. It tells of no other student."""

import os
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from itertools import takewhile
from pathlib import Path

from ...agents.files import check_writable, write_text
from ...evaluation.result import Result, interval, sharpest_regret
from ...interop.envs.resolved import ResolvedEnv
from ...reports.pages import render
from ...reports.tables import Table
from .archives import portable_name, unused_path
from .grades import Grade
from .rows import LEAST_SHOWN, note_on_memory

_EARLIER = "earlier"  # The folder for the pages of earlier runs.
_LONGEST_NAME = 60  # Letters, of which a file system may count each as four bytes.
_SIGNS_OF_A_PAGE, _HEAD = (b"<title>Feedback on ", b"<p>The game is "), 8192


def make_page_folder(out: Path) -> None:
    """Raise now what writing the pages would raise after the work is done."""
    if out.is_file():
        raise NotADirectoryError(f"cannot write the pages into {out}: it is a file, not a folder")
    out.mkdir(parents=True, exist_ok=True)
    check_writable(unused_path(out / "feedback.html"))


def own_paths(code: Sequence[Path], csv: Path | None, out: Path | None) -> Callable[[Path], bool]:
    """Tells the command's own files, which may lie in the class folder, from students'."""
    if csv and csv.suffix.lower() != ".csv":  # It may be a student's, and must then be kept.
        csv = None
    own = {os.path.realpath(one) for one in (*code, csv, out, out and out / _EARLIER) if one}
    return lambda path: os.path.realpath(path) in own or _is_feedback_page(path)


def _is_feedback_page(path: Path) -> bool:
    if path.suffix != ".html" or not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD)
    return all(sign in head for sign in _SIGNS_OF_A_PAGE)


def write_pages(out: Path, resolved: ResolvedEnv, grades: Sequence[Grade]) -> str:
    """Pages that are left over from earlier runs are put aside. Returns what to tell of it all."""
    old = {path for path in out.iterdir() if _is_feedback_page(path)}
    others = [path.name for path in out.iterdir() if path not in old]
    pages = [out / name for name in page_names([one.path for one in grades], others)]
    left_over = sorted(old - set(pages))
    for path in left_over:
        (out / _EARLIER).mkdir(exist_ok=True)
        path.replace(unused_path(out / _EARLIER / f"{path.name}.old"))
    for page, grade in zip(pages, grades, strict=True):
        write_text(page, feedback_page(grade, resolved))
    aside = f" Other pages from earlier runs were moved to {out / _EARLIER}{os.sep}."
    return f"The feedback is in {out}{os.sep}.{aside if left_over else ''}"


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


def feedback_page(grade: Grade, resolved: ResolvedEnv) -> str:
    mistakes = [one for one in grade.mistakes if abs(one.cost) >= LEAST_SHOWN]
    rows = [[str(one), f"{one.frequency:.4f}", f"{one.cost:.6f}"] for one in mistakes]
    return render(
        "classroom/gradebook/feedback.html",
        title=f"Feedback on {grade.path}",
        game=", ".join(filter(None, [resolved.game.title, str(resolved.objective)])),
        grade=grade,
        result=grade.result,
        regret=grade.result and sharpest_regret(grade.result),
        figures=grade.result and _figures(grade.result),
        runs=_runs(grade),
        worst=grade.worst_run,
        memory_note=note_on_memory(resolved, grade),
        mistakes=Table("", ["Mistake", "Times per game", "Its part of the regret"], rows),
    )


def _runs(grade: Grade) -> Table:
    rows = [
        [str(run.seed), f"{run.steps:,}", f"{run.result.value:.6f}", interval(run.result)]
        for run in grade.runs
    ]
    return Table("", ["Seed", "Steps played", "Value", "95% interval"], rows, words=0)


def _figures(result: Result) -> Table:
    """The regret comes first, as luck moves it least."""
    digits, regret = 6 if result.exact else 4, sharpest_regret(result)
    earns = "what your strategy earns per game, on average"
    rows = [["value", f"{result.value:.{digits}f}", interval(result), earns]]
    if regret:
        meaning = (
            "what your decisions lose per game against the best ones"
            if regret.is_by_decisions
            else "the optimum less your value"
        )
        spread = "exact" if result.exact else regret.interval
        rows.insert(0, ["regret", f"{regret.amount:z.{digits}f}", spread, meaning])
        rows.append(["optimum", f"{result.optimal:.6f}", "exact", "what the best strategy earns"])
    return Table("", ["Figure", "Amount", "95% interval", "Meaning"], rows, words=4)
