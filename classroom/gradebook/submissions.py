"""Finds the submissions among the files and folders that a teacher names."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from ...interop.code.text import decode
from ...interop.code.user_file import is_code_file

_NOT_HANDED_IN = "__pycache__", "__MACOSX", "__init__.py", "site-packages", "node_modules"
# By pattern and not by parsing, so that a file with a syntax error still keeps its helpers.
_IMPORT = re.compile(r"\b(?:from|import)[ \t]+([\w.]+(?:[ \t]*,[ \t]*[\w.]+)*)")


def find_submissions(given: Sequence[str], name: str, left_out: Collection[Path]) -> list[str]:
    """Each path as it was given, and for a folder the submissions in it.

    A student must never be lost, so a file that is missing or a folder with no code is kept, and
    gets a row that says so.
    """
    found: dict[str, str] = {}
    for path in given:
        for one in _in_folder(path, name, left_out) if os.path.isdir(path) else [path]:
            found.setdefault(os.path.normcase(os.path.abspath(one)), one)
    if not any(map(os.path.isfile, found)):
        raise FileNotFoundError(f"there is no .py or .ipynb file at {', '.join(given)}")
    return list(found.values())


def _in_folder(folder: str, name: str, left_out: Collection[Path]) -> list[str]:
    entries = [one for one in sorted(Path(folder).iterdir()) if _may_be_handed_in(one, left_out)]
    texts = {
        one: decode(one.read_bytes()) for one in entries if is_code_file(one.name) and one.is_file()
    }
    imported = {
        module
        for path, text in texts.items()
        for names in _IMPORT.findall(text)
        for one in names.split(",")
        if (module := one.strip().partition(".")[0]) != path.stem
    }
    defines_name = re.compile(rf"\b(?:def|class) +{re.escape(name)}\b|\b{re.escape(name)} *=")
    found = []
    for entry in entries:
        path = os.path.join(folder, entry.name)
        if entry in texts:
            is_helper = entry.suffix == ".py" and entry.stem in imported
            if not is_helper or defines_name.search(texts[entry]):
                found.append(path)
        elif entry.is_dir() and entry.name not in imported and not entry.is_symlink():
            # Beside code, a folder with none is a student's data. Elsewhere it is a student.
            found += [
                one for one in _in_folder(path, name, left_out) if not texts or is_code_file(one)
            ]
    return found if any(is_code_file(one) for one in found) else [folder]


def _may_be_handed_in(path: Path, left_out: Collection[Path]) -> bool:
    is_environment = (path / "pyvenv.cfg").exists()
    is_litter = path.name.startswith(".") or path.name in _NOT_HANDED_IN
    return not (is_litter or is_environment or path.resolve() in left_out)
