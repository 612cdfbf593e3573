"""Chooses which of a student's files to load, or raises `LookupError` if that is not clear."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from .student_files import StudentFile
from .submissions import Student, abridged


def stated_file(student: Student, name: str) -> StudentFile:
    """Returns the file of this name, as a `.py` or an `.ipynb`, or else the only file of code."""
    if len(code := student.code) == 1:
        return code[0]
    wanted = PurePath(name.casefold())
    # A file that a course site has renamed is among the extra files under its original name.
    original_paths = {file.source: file.rel_path for file in student.extra_files}

    def has_the_name(file: StudentFile) -> bool:
        paths = file.rel_path, original_paths.get(file.source, file.rel_path)
        parts = [PurePath(str(path).casefold()).with_suffix("").parts for path in paths]
        return any(own[-len(wanted.parts) :] == wanted.with_suffix("").parts for own in parts)

    def rank(file: StudentFile) -> tuple[int, bool]:  # The shallowest first, then the same suffix.
        return len(file.rel_path.parts), file.rel_path.suffix.casefold() != wanted.suffix

    if not (matches := list(filter(has_the_name, code))):
        raise LookupError(f"there is no {name} among {_names_of(code)}")
    best = min(map(rank, matches))
    return only_file([file for file in matches if rank(file) == best])


def only_file(files: Sequence[StudentFile]) -> StudentFile:
    if len(files) > 1:
        raise LookupError(f"it is not clear which file to grade: {_names_of(files)}")
    return files[0]


def defining_files(student: Student, names: Sequence[str]) -> list[StudentFile]:
    """Returns the files that define the most of these names at their top level."""
    if len(code := student.code) == 1 or not names:
        return code
    counts = [sum(_defines(file, name) for name in names) for file in code]
    if most := max(counts):
        return [file for file, count in zip(code, counts, strict=True) if count == most]
    for file in code:  # Only running it can tell, as for a definition under an `if`.
        if any(re.search(rf"\b{name}\b", file.text()) for name in names):
            return [file]
    raise LookupError(f"none of {_names_of(code)} defines {' or '.join(map(repr, names))}")


def _defines(file: StudentFile, name: str) -> bool:
    line_start = r'(?:(?<!\\)"|\\n)' if file.is_notebook else "^"  # Its lines are JSON strings.
    definition = rf"(?:(?:def|class) +{name}\b|{name} *(?::[^=\n]+)?=(?!=))"
    return bool(re.search(line_start + definition, file.text(), re.MULTILINE))


def _names_of(files: Sequence[StudentFile]) -> str:
    return abridged([file.rel_path.as_posix() for file in files])
