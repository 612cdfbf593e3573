"""Chooses which of a student's files to load. Where none can be chosen, it raises `LookupError`."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from .student_files import File
from .submissions import Student, in_brief

_MOST_NAMED = 8


def stated_file(student: Student, name: str) -> File:
    """The file of this name, as a `.py` or an `.ipynb`, or else the only file of code."""
    if len(code := student.code) == 1:
        return code[0]
    wanted = PurePath(name.casefold())
    other_names = {file.source: file.place for file in student.borrowed}

    def has_the_name(file: File) -> bool:
        places = file.place, other_names.get(file.source, file.place)
        parts = [PurePath(str(place).casefold()).with_suffix("").parts for place in places]
        return any(own[-len(wanted.parts) :] == wanted.with_suffix("").parts for own in parts)

    def rank(file: File) -> tuple[int, bool]:
        return len(file.place.parts), file.place.suffix.casefold() != wanted.suffix

    if not (matches := list(filter(has_the_name, code))):
        raise LookupError(f"there is no {name} among {_names_of(code)}")
    best = min(map(rank, matches))
    return only_file([file for file in matches if rank(file) == best])


def only_file(files: Sequence[File]) -> File:
    if len(files) > 1:
        raise LookupError(f"it is not clear which file to grade: {_names_of(files)}")
    return files[0]


def defining_files(student: Student, names: Sequence[str]) -> list[File]:
    """The files that define the most of these names at their top level."""
    if len(code := student.code) == 1 or not names:
        return code
    counts = [sum(_defines(file, name) for name in names) for file in code]
    if most := max(counts):
        return [file for file, count in zip(code, counts, strict=True) if count == most]
    for file in code:  # Only running it can tell, as for a definition under an `if`.
        if any(re.search(rf"\b{name}\b", file.text()) for name in names):
            return [file]
    raise LookupError(f"none of {_names_of(code)} defines {' or '.join(map(repr, names))}")


def _defines(file: File, name: str) -> bool:
    is_notebook = file.place.suffix.lower() == ".ipynb"
    line_start = r'(?:(?<!\\)"|\\n)' if is_notebook else "^"  # A notebook's lines are JSON strings.
    definition = rf"(?:(?:def|class) +{name}\b|{name} *(?::[^=\n]+)?=(?!=))"
    return bool(re.search(line_start + definition, file.text(), re.MULTILINE))


def _names_of(files: Sequence[File]) -> str:
    return in_brief([file.place.as_posix() for file in files], _MOST_NAMED)
