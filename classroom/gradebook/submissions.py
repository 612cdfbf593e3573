"""Sorts all that lies in the files, folders and zips that a teacher names. Nothing is run."""

import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...interop.code.text import decode
from ...interop.code.user_file import is_code_file
from .archives import Unpacker, unused_path

_MADE_BY_TOOLS = {
    *("__pycache__", "__init__.py", "site-packages", "node_modules"),
    *("__MACOSX", "Thumbs.db", "desktop.ini", "submission_metadata.yml", "README.md"),
}
# These course sites put all files in one folder, with the student's name before each file's own.
_RENAMED = (
    # Blackboard, whose receipt has no name of its own.
    re.compile(r"(?P<student>.+_attempt_\d{4}(-\d\d){5})_?(?P<stem>.*?)(?P<suffix>\.\w+)"),
    # Canvas, as student_userid_fileid_name. A name used before gets "-1".
    re.compile(r"(?P<student>.*?_\d{4,})_\d{4,}_(?P<stem>.+?)(-\d+)?(?P<suffix>\.\w+)"),
)
_FILES_NAMED = 3


class Submission(NamedTuple):
    """A file of code, or something else that stands for a student."""

    label: str  # Its path as the teacher knows it, which may lead through a zip.
    path: Path  # Where it is now.
    problem: str | None = None  # Why it cannot be run.
    seems_to_define_name: bool = False  # A guess from its text, to tell a section from a student.
    neighbours: Path | None = None  # The folder that it came from, if it was copied out of one.


@dataclass
class HandedIn:
    """Each thing that was found is in one of these lists."""

    submissions: list[Submission] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)  # What lies beside one student's code.
    litter: list[str] = field(default_factory=list)  # Hidden, or made by a tool.


class _Folder(NamedTuple):
    """A folder, an unpacked zip, or the files of one student in a course site's download."""

    label: str
    path: Path
    entries: list["Submission | _Folder"]

    def files(self) -> Iterator[Submission]:
        for entry in self.entries:
            yield from entry.files() if isinstance(entry, _Folder) else [entry]


def find_submissions(
    given: Sequence[str], name: str | None, scratch: Path, is_own: Callable[[Path], bool]
) -> HandedIn:
    """Find what was handed in.

    Args:
        name: What each submission should define, if that is known.
        scratch: An empty folder for what is unpacked, which must last until all is graded.
        is_own: Whether a path is one of the command's own, such as its game or its output.
    """
    reader, found = _Reader(name, scratch, is_own), HandedIn()
    for path in given:
        entry = reader.read(path, Path(path), depth=0)
        if len(given) == 1 and isinstance(entry, _Folder):
            _sort_class(entry, found)
        else:
            _sort(entry, found, is_students_own=False)
    once: dict[str, Submission] = {}
    for one in found.submissions:
        once.setdefault(os.path.normcase(os.path.abspath(one.label)), one)
    found.submissions, found.litter = list(once.values()), reader.litter
    if all(one.problem for one in found.submissions):
        causes = "".join(f"; {one.label}: {one.problem}" for one in found.submissions[:1])
        raise FileNotFoundError(f"there is no .py or .ipynb file at {', '.join(given)}{causes}")
    return found


def _sort_class(folder: _Folder, found: HandedIn) -> None:
    """Each entry of the class's own folder is a student's, unless a download only wraps it."""
    match folder.entries:
        case [_Folder() as only] if _is_zip(folder.label) or _wraps(only):
            _sort_class(only, found)
        case entries:
            for entry in entries:
                _sort(entry, found, is_students_own=False)


def _wraps(folder: _Folder) -> bool:
    has_loose_code = any(isinstance(one, Submission) and not one.problem for one in folder.entries)
    return _is_zip(folder.label) or (len(folder.entries) > 1 and not has_loose_code)


def _sort(entry: Submission | _Folder, found: HandedIn, is_students_own: bool) -> None:
    """What is not code gets a row, unless it lies in the folder of one student who has code."""
    if isinstance(entry, _Folder):
        code = [one for one in entry.files() if not one.problem]
        if code:
            works = {os.path.splitext(one.label)[0] for one in code if one.seems_to_define_name}
            for inner in entry.entries:
                _sort(inner, found, is_students_own=len(works) <= 1)
            return
        entry = Submission(entry.label, entry.path, _without_code(entry))
    if entry.problem and is_students_own and not is_code_file(entry.label):
        found.extras.append(entry.label)
    else:
        found.submissions.append(entry)


def _without_code(folder: _Folder) -> str:
    files, kind = list(folder.files()), "zip" if _is_zip(folder.label) else "folder"
    if len(files) == 1:
        return f"this {kind} has only {Path(files[0].label).name}: {files[0].problem}"
    names = [Path(one.label).name for one in files[:_FILES_NAMED]]
    more = f" and {len(files) - len(names)} more" if len(files) > len(names) else ""
    only = f", only {', '.join(names)}{more}" if files else ""
    return f"there is no .py or .ipynb file in this {kind}{only}"


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


class _Reader:
    """Reads paths into a tree, and opens the zips that it meets."""

    def __init__(self, name: str | None, scratch: Path, is_own: Callable[[Path], bool]) -> None:
        name = name or r"\w+"
        self._definition = re.compile(rf"\b(?:def|class) +{name}\b|\b{name} *=")
        self._scratch, self._is_own, self._unpacker = scratch, is_own, Unpacker()
        self.litter: list[str] = []

    def read(self, label: str, path: Path, depth: int) -> Submission | _Folder:
        """`depth` counts the zips around it."""
        if problem := self._unpacker.problems.get(path):
            return Submission(label, path, problem)
        try:
            if path.is_dir():
                return self._folder(label, path, depth)
            path.stat()  # It says so if the file is missing.
            if path.is_file() and _is_zip(path.name):
                self._unpacker.unpack(path, unpacked := self._new_folder(), depth)
                return self._folder(label, unpacked, depth + 1)
            if path.is_file() and is_code_file(path.name):
                seems_to = bool(self._definition.search(decode(path.read_bytes())))
                return Submission(label, path, seems_to_define_name=seems_to)
        except (OSError, ValueError) as error:
            return Submission(label, path, getattr(error, "strerror", None) or str(error))
        return Submission(label, path, _not_code(path))

    def _folder(self, label: str, folder: Path, depth: int) -> _Folder:
        by_student: dict[str, list[Submission | _Folder]] = defaultdict(list)
        for path in sorted(folder.iterdir()):
            inner = os.path.join(label, path.name)
            if self._is_own(path):
                continue
            if _is_litter(path):
                self.litter.append(inner)
            elif path.is_symlink() and path.is_dir():  # It could lead anywhere, or in a circle.
                problem = "this is a link to a folder; to grade that, name it in the command"
                by_student[path.name].append(Submission(inner, path, problem))
            else:
                renamed = _renamed(path.name)
                student = renamed["student"] if renamed else path.name
                by_student[student].append(self.read(inner, path, depth))
        entries = [
            own[0] if len(own) == 1 else self._reunited(os.path.join(label, student), own)
            for student, own in by_student.items()
        ]
        return _Folder(label, folder, entries)

    def _reunited(self, label: str, entries: list[Submission | _Folder]) -> _Folder:
        """A student's renamed files get their own names back, so that they find each other."""
        folder = _Folder(label, self._new_folder(), [])
        for entry in entries:
            source, renamed = entry.path, _renamed(Path(entry.label).name)
            if renamed and isinstance(entry, Submission) and source.is_file():
                copy = unused_path(folder.path / (renamed["stem"] + renamed["suffix"]))
                with suppress(OSError):  # Its row says why it cannot be read.
                    shutil.copyfile(source, copy)
                    entry = entry._replace(path=copy, neighbours=source.parent.resolve())
            folder.entries.append(entry)
        return folder

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))


def _renamed(name: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(name) for pattern in _RENAMED)), None)


def _is_litter(path: Path) -> bool:
    is_environment = os.path.exists(path / "pyvenv.cfg")
    return path.name.startswith((".", "~$")) or path.name in _MADE_BY_TOOLS or is_environment


def _not_code(path: Path) -> str:
    if is_code_file(path.stem):
        return f"its name ends in {path.suffix}; if it is code, rename it to {path.stem}"
    kind = f"a {path.suffix} file, and " if path.suffix and not is_code_file(path.name) else ""
    return f"this is {kind}not a .py or .ipynb file"
