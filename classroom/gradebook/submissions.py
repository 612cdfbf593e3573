"""Finds the students in the files, folders and zips that a teacher names."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from ...interop.code.user_file import is_code_file
from .archives import MOST_BYTES, MOST_FILES
from .course_sites import Entry, Owner, Person, owners_of
from .neighbours import borrow, named_in
from .student_files import File, FileReader, is_litter, is_zip, linked_folder

_FILES_NAMED = 3
_CANVAS_REPEAT = re.compile(r"-\d+(?=\.\w+$)")  # Canvas adds "-1" to a name that was used before.


@dataclass
class Student:
    """One entry of the class folder, or one name in a course site's download.

    Attributes:
        people: The student, or each member of a team.
        label: The path of their work, as the teacher knows it.
        files: What they handed in.
        borrowed: Other files that a run of their code is given.
        problem: Why none of it can be run.
    """

    people: tuple[Person, ...]
    label: str
    files: list[File]
    borrowed: list[File] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problem: str | None = None

    @property
    def code(self) -> list[File]:
        return [file for file in self.files if file.is_code]


class ClassReader:
    """Reads the paths of one call.

    Args:
        scratch: An empty folder for what is unpacked, which must last until all is graded.
        teachers_files: Code that may lie in the class folder, and is no student's.
        asked_for: The name of the file that each student should hand in, if that is stated.
    """

    def __init__(
        self, scratch: Path, teachers_files: Collection[Path] = (), asked_for: str | None = None
    ) -> None:
        self._files, self._scratch = FileReader(scratch), scratch
        self._teachers_files = {os.path.realpath(path) for path in teachers_files}
        self._asked_for = asked_for and PurePath(asked_for).stem.casefold()
        self._depths: dict[Path, int] = {}  # How many zips lie around each entry of the class.

    @property
    def litter(self) -> list[str]:
        return self._files.litter

    def read_class(self, given: Sequence[str]) -> list[Student]:
        """One folder or zip is the class. Of several, each is a student or a site's download."""
        distinct = {os.path.normcase(os.path.abspath(path)): path for path in given}.values()
        entries = []
        for path in distinct:
            entry = Entry(path, Path(path), Path(os.path.abspath(path)).name)
            entries += self._opened(entry, only_a_download=len(distinct) > 1) or [entry]
        owners = owners_of([entry for entry in entries if not self._is_teachers(entry.path)])
        students = [
            self._student(owner, is_named=owner.entries[0].label in given) for owner in owners
        ]
        if all(student.problem for student in students):
            causes = "".join(f"; {student.label}: {student.problem}" for student in students[:1])
            raise FileNotFoundError(f"there is no .py or .ipynb file at {', '.join(given)}{causes}")
        self._lend_neighbours(owners, students, given)
        return students

    def read_student(self, path: str) -> Student:
        """All that is at this path is one student's."""
        os.stat(path)  # It says so if the path is missing.
        entry = Entry(path, Path(path), Path(os.path.abspath(path)).name)
        owner = Owner((Person(entry.own_name),), path, [entry])
        self._lend_neighbours([owner], [student := self._student(owner, is_named=True)], [path])
        return student

    def _is_teachers(self, path: Path) -> bool:
        return os.path.realpath(path) in self._teachers_files

    def _opened(self, folder: Entry, only_a_download: bool) -> list[Entry]:
        """The entries of a class folder, through any folders and zips that only wrap it."""
        if not (entries := self._entries_in(folder)):
            return []
        while len(entries) == 1 and (inner := self._wrapped_by(entries[0], folder)):
            folder, entries = entries[0], inner
        return [] if only_a_download and not _is_download(entries) else entries

    def _wrapped_by(self, only: Entry, parent: Entry) -> list[Entry]:
        """The entries in a class folder's only entry, unless that is one student's work."""
        if _is_download([only]) or only.path.is_symlink():
            return []
        inner = self._entries_in(only)
        code = [PurePath(entry.own_name) for entry in inner if is_code_file(entry.own_name)]
        if _is_download(inner):
            return inner
        if any(file.stem.casefold() == self._asked_for for file in code):
            return []
        is_packed = is_zip(parent.label) or is_zip(only.label)
        return inner if is_packed or (len(inner) > 1 and not code) else []

    def _entries_in(self, folder: Entry) -> list[Entry]:
        """It is empty for a plain file, and for what cannot be opened, whose row then says why."""
        path, depth, entries = folder.path, self._depths.get(folder.path, 0), []
        with suppress(OSError, ValueError):
            if path.is_file() and is_zip(path.name):
                path, depth = self._files.unpacked(path, depth), depth + 1
            for inner in sorted(path.iterdir()):
                label = os.path.join(folder.label, inner.name)
                if is_litter(inner):
                    self.litter.append(label)
                elif not self._is_teachers(inner):
                    entries.append(Entry(label, inner, inner.name))
                    self._depths[inner] = depth
        return entries

    def _student(self, owner: Owner, is_named: bool) -> Student:
        files: list[File] = []
        for label, path, own_name in owner.entries:
            if path.is_dir() and path.is_symlink() and not is_named:
                files.append(linked_folder(File(label, path, PurePath(own_name))))
            else:
                place = PurePath("" if path.is_dir() else own_name)
                files += self._files.files(label, path, place, self._depths.get(path, 0))
        files = [file for file in files if not self._is_teachers(file.source)]
        student = Student(owner.people, owner.label, files, notes=[*owner.notes])
        if owner.site == "Canvas":
            student.borrowed = [_without_repeat(file) for file in files if _is_repeat(file)]
        student.problem = _too_large(files) or (None if student.code else _without_code(student))
        return student

    def _lend_neighbours(
        self, owners: list[Owner], students: list[Student], given: Sequence[str]
    ) -> None:
        """A file that is named alone has its whole folder. Others get what their code names."""
        in_folder = Counter(owner.entries[0].path.parent for owner in owners)
        renamed = {entry.path for owner in owners if owner.site for entry in owner.entries}
        listings = {
            folder: [path for path in _listing(folder) if path not in renamed]
            for folder in in_folder
        }
        reader = FileReader(self._scratch)  # What it passes over is nobody's litter.
        for owner, student in zip(owners, students, strict=True):
            label, path, _ = owner.entries[0]
            is_loose = is_code_file(path.name)
            if student.problem or (label in given and not is_loose):
                continue
            beside = [other for other in listings[path.parent] if other != path]
            if not (label in given and in_folder[path.parent] == 1):
                own = {file.place.parts[:1] for file in student.files + student.borrowed}
                others = [other for other in beside if (other.name,) not in own]
                beside = named_in(student.code, others, with_data=is_loose)
                if names := ", ".join(other.name for other in beside if other.suffix != ".py"):
                    student.notes.append(f"it was given {names} from the class folder")
            borrowed, too_large = borrow(beside, reader)
            student.borrowed += borrowed
            if too_large:
                student.notes.append(f"too large to be copied for the run: {in_brief(too_large)}")


def _listing(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _is_download(entries: list[Entry]) -> bool:
    return any(owner.site for owner in owners_of(entries))


def _is_repeat(file: File) -> bool:
    return len(file.place.parts) == 1 and bool(_CANVAS_REPEAT.search(file.place.name))


def _without_repeat(file: File) -> File:
    return file._replace(place=PurePath(_CANVAS_REPEAT.sub("", file.place.name)))


def _too_large(files: list[File]) -> str | None:
    if len(files) > MOST_FILES or sum(file.size for file in files) > MOST_BYTES:
        limits = f"{MOST_FILES:,} files and {MOST_BYTES // 10**6:,} MB"
        return f"it is over the limits of {limits}, which are copied for each run"
    return None


def _without_code(student: Student) -> str:
    files = [file for file in student.files if file.is_listed]
    kind = "zip" if is_zip(student.label) else "folder"
    if len(files) != 1:
        only = f", only {in_brief([file.place.name for file in files])}" if files else ""
        return f"there is no .py or .ipynb file in this {kind}{only}"
    [file] = files
    problem = file.problem or _not_code(file.place)
    return (
        problem
        if file.label == student.label
        else f"this {kind} has only {file.place.name}: {problem}"
    )


def _not_code(path: PurePath) -> str:
    if is_code_file(path.stem):
        return f"its name ends in {path.suffix}; if it is code, rename it to {path.stem}"
    return f"this is {f'a {path.suffix} file, and ' if path.suffix else ''}not a .py or .ipynb file"


def in_brief(names: Sequence[str], most: int = _FILES_NAMED) -> str:
    """The first names, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
