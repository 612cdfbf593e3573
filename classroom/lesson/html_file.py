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
_FOLDER = Path(__file__).resolve().parent
_IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)


def page_of(chapters: list[ChapterData]) -> str:
    """Returns the lesson's HTML, or raises `ValueError` if it is too large."""
    boards = list(dict.fromkeys(chapter["board"] for chapter in chapters))
    dealers = [table["dealer"] for chapter in chapters for table in chapter["tables"]]
    title = chapters[0]["title"] if len(chapters) == 1 else "Know when"
    # No "<" is left in the data, so nothing that a user wrote can close its element.
    data = json.dumps(chapters, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    script = bundle_scripts(f"{name}.js" for name in [*boards, *dealers, "web/main"])
    stylesheets = [_FOLDER / f"{name}.css" for name in ["web/page", "web/map", *boards]]
    page = render(
        "classroom/lesson/web/page.html",
        title=title.encode(errors="replace").decode(),
        styles="".join(path.read_text(encoding="utf-8") for path in stylesheets),
        chapters=data,
        script=script,
        edition=hashlib.sha256((data + script).encode()).hexdigest()[:16],
    )
    if (size := len(page.encode())) >= MOST_BYTES:
        raise TooLargeForLessonError(title, f"it would take {size / 10**6:.1f} MB")
    return page


def bundle_scripts(entry_points: Iterable[str]) -> str:
    """Joins JavaScript modules and all that they import into one script.

    Each module becomes a function call that returns its exports, and comes after its imports. So
    exported names must be unique across modules. Paths are relative to this folder.
    """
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
        add((_FOLDER / entry_point).resolve())
    return '"use strict";\n' + "".join(scripts.values())
