"""Chooses which of the files beside a student's own are copied into the folder of their run."""

import re
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path, PurePath

from ...core.libraries import is_installed
from ...interop.code.user_file import is_code_file
from .student_files import FileReader, StudentFile, is_ignored, text_of

_MOST_FILES, _MOST_BYTES = 2000, 200 * 10**6  # A lone file may lie in someone's home folder.


def referenced_paths(
    code: Sequence[StudentFile], neighbours: Sequence[Path], with_data: bool
) -> list[Path]:
    """Returns the neighbours that the code imports, directly or not, or `with_data` also quotes."""
    referenced: list[Path] = []
    unread = [file.text() for file in code]
    while unread:
        text = unread.pop()
        imports = " ".join(line for line in text.splitlines() if "import" in line or "%run" in line)
        imported = set(re.findall(r"\w+", imports))
        for path in neighbours:
            is_module = path.stem in imported and path.suffix in ("", ".py")
            if path not in referenced and (
                is_module or (with_data and _is_quoted(path.name, text))
            ):
                referenced.append(path)
                if path.suffix == ".py" and path.is_file():
                    unread.append(text_of(path))
    return referenced


def _is_quoted(name: str, text: str) -> bool:
    if name not in text or is_code_file(name):
        return False
    return bool(re.search(rf"""["'/]{re.escape(name)}["'/\\]""", text))


def files_to_copy(paths: Sequence[Path], reader: FileReader) -> tuple[list[StudentFile], list[str]]:
    """Returns the files at these paths, and the names of the paths that are too large to copy."""
    copied: list[StudentFile] = []
    too_large: list[str] = []
    bytes_left = _MOST_BYTES
    for path in sorted(paths, key=lambda path: (path.suffix != ".py", path.is_dir(), path)):
        if is_ignored(path) or _shadows_a_library(path):
            continue
        files = reader.files(str(path), path, PurePath(path.name), None)
        fitting, size = [], 0
        for file in files:  # A huge folder is not listed to its end.
            fitting.append(file)
            size += file.size
            if len(copied) + len(fitting) > _MOST_FILES or size > bytes_left:
                too_large.append(path.name)
                break
        else:
            copied += fitting
            bytes_left -= size
    return copied, too_large


def _shadows_a_library(path: Path) -> bool:
    """Whether the path is a module with the name of a standard or an installed one."""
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
