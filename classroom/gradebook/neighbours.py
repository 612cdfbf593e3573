"""Chooses what a run is given of the files that lie beside a student's own."""

import re
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path, PurePath

from ...interop.code.libraries import is_installed
from ...interop.code.user_file import is_code_file
from .student_files import File, FileReader, is_litter, text_of

_MOST_FILES, _MOST_BYTES = 2000, 200 * 10**6  # A lone file may lie in someone's home folder.


def named_in(code: Sequence[File], neighbours: Sequence[Path], with_data: bool) -> list[Path]:
    """The neighbours that the code imports or has in quotes, and those that they do in turn."""
    found: list[Path] = []
    unread = [file.text() for file in code]
    while unread:
        text = unread.pop()
        imports = " ".join(line for line in text.splitlines() if "import" in line or "%run" in line)
        imported = set(re.findall(r"\w+", imports))
        for path in neighbours:
            is_module = path.stem in imported and path.suffix in ("", ".py")
            if path not in found and (is_module or (with_data and _is_quoted(path.name, text))):
                found.append(path)
                if path.suffix == ".py" and path.is_file():
                    unread.append(text_of(path))
    return found


def _is_quoted(name: str, text: str) -> bool:
    if name not in text or is_code_file(name):
        return False
    return bool(re.search(rf"""["'/]{re.escape(name)}["'/\\]""", text))


def borrow(paths: Sequence[Path], reader: FileReader) -> tuple[list[File], list[str]]:
    """The files at these paths, and the names of the paths that were too large to be copied."""
    borrowed: list[File] = []
    too_large: list[str] = []
    room = _MOST_BYTES
    for path in sorted(paths, key=lambda path: (path.suffix != ".py", path.is_dir(), path)):
        if is_litter(path) or _hides_a_library(path):
            continue
        files = reader.files(str(path), path, PurePath(path.name), None)
        if (fitting := _if_they_fit(files, _MOST_FILES - len(borrowed), room)) is None:
            too_large.append(path.name)
        else:
            borrowed += fitting
            room -= sum(file.size for file in fitting)
    return borrowed, too_large


def _if_they_fit(files: Iterator[File], most_files: int, room: int) -> list[File] | None:
    taken = []
    for file in files:
        taken.append(file)
        if len(taken) > most_files or (room := room - file.size) < 0:
            return None
    return taken


def _hides_a_library(path: Path) -> bool:
    is_module = path.suffix == ".py" or (path / "__init__.py").is_file()
    if not (is_module and (name := path.stem).isidentifier()):
        return False
    if name in sys.stdlib_module_names:
        return True
    try:
        spec = find_spec(name)
    except ValueError:  # A module of that name is loaded, and was not imported from a file.
        return False
    return bool(spec and spec.origin and is_installed(spec.origin))
