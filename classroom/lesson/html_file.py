"""Puts chapters, styles and scripts together as one HTML file that needs nothing else."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path

from ...reports.pages import render
from .content import ChapterData
from .size import MOST_BYTES, TooLargeForLessonError

SIGNATURE = '<meta name="generator" content="knowwhen lesson">'


def page_of(chapters: list[ChapterData]) -> str:
    """The whole page. It raises `ValueError` if that is too large."""
    boards = list(dict.fromkeys(chapter["board"] for chapter in chapters))
    dealers = [table["dealer"] for chapter in chapters for table in chapter["tables"]]
    title = chapters[0]["title"] if len(chapters) == 1 else "Know when"
    # No "<" is left in the data, so nothing that a user wrote can close its element.
    data = json.dumps(chapters, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    script = joined(f"{name}.js" for name in [*boards, *dealers, "web/main"])
    page = render(
        "classroom/lesson/web/page.html",
        title=title.encode(errors="replace").decode(),
        styles="".join(_read(f"{name}.css") for name in ["web/page", "web/map", *boards]),
        chapters=data,
        script=script,
        edition=hashlib.sha256((data + script).encode()).hexdigest()[:16],
    )
    if (size := len(page.encode())) >= MOST_BYTES:
        raise TooLargeForLessonError(title, f"it would take {size / 10**6:.1f} MB")
    return page


def _read(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


FOLDER = Path(__file__).resolve().parent
_IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)


def joined(entry_points: Iterable[str]) -> str:
    """These modules in order, each after those that it imports. Paths start from this folder."""
    scripts: dict[Path, str] = {}

    def add(path: Path) -> None:
        if path in scripts:
            return
        source = path.read_text(encoding="utf-8")
        for imported in _IMPORT.findall(source):
            add((path.parent / imported).resolve())
        names = ", ".join(name for _, name in _EXPORT.findall(source))
        body = _EXPORT.sub(r"\1", _IMPORT.sub("", source))
        scripts[path] = f"const {{ {names} }} = (() => {{\n{body}return {{ {names} }};\n}})();\n"

    for entry_point in entry_points:
        add((FOLDER / entry_point).resolve())
    return '"use strict";\n' + "".join(scripts.values())
