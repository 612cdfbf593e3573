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
from .neighbours import files_to_copy, referenced_paths
from .student_files import FileReader, StudentFile, is_ignored, is_zip, linked_folder

_FILES_NAMED = 3
_CANVAS_REPEAT = re.compile(r"-\d+(?=\.\w+$)")  # Canvas adds "-1" to a name that was used before.


@dataclass
class Student:
    """One entry of the class folder, or one name in a course site's download.

    Attributes:
        people: The student, or each member of a team.
        label: The path of their work, as the teacher knows it.
        files: What they handed in.
        extra_files: Other files that are copied for a run of their code.
        problem: Why none of it can be run.
    """

    people: tuple[Person, ...]
    label: str
    files: list[StudentFile]
    extra_files: list[StudentFile] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problem: str | None = None

    @property
    def code(self) -> list[StudentFile]:
        return [file for file in self.files if file.is_code]


class ClassReader:
    """Reads the students of one class.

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
        self.ignored = self._files.ignored

    def read_class(self, paths: Sequence[str]) -> list[Student]:
        """Finds the students in one class folder, or in several students' paths or downloads."""
        distinct = {os.path.normcase(os.path.abspath(path)): path for path in paths}.values()
        entries = []
        for path in distinct:
            entry = _entry_at(path)
            entries += self._class_entries(entry, only_a_download=len(distinct) > 1) or [entry]
        owners = owners_of([entry for entry in entries if not self._is_teachers(entry.path)])
        students = [
            self._student(owner, is_named=owner.entries[0].label in paths) for owner in owners
        ]
        if all(student.problem for student in students):
            causes = "".join(f"; {student.label}: {student.problem}" for student in students[:1])
            raise FileNotFoundError(f"there is no .py or .ipynb file at {', '.join(paths)}{causes}")
        self._add_neighbours(owners, students, paths)
        return students

    def read_student(self, path: str) -> Student:
        """Reads everything at this path as one student's work."""
        os.stat(path)  # Raises if the path is missing.
        entry = _entry_at(path)
        owner = Owner((Person(entry.own_name),), path, [entry])
        student = self._student(owner, is_named=True)
        self._add_neighbours([owner], [student], [path])
        return student

    def _is_teachers(self, path: Path) -> bool:
        return os.path.realpath(path) in self._teachers_files

    def _class_entries(self, folder: Entry, only_a_download: bool) -> list[Entry]:
        """Returns the entries of a class folder, looking through folders and zips that wrap it."""
        if not (entries := self._entries_in(folder)):
            return []
        while len(entries) == 1 and (inner := self._unwrapped(entries[0], folder)):
            folder, entries = entries[0], inner
        return [] if only_a_download and not _is_download(entries) else entries

    def _unwrapped(self, only: Entry, parent: Entry) -> list[Entry]:
        """Returns what is inside a class folder's only entry, unless that is one student's work."""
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
        """Lists a folder or a zip. It is empty for other files, and for what cannot be opened."""
        path, depth, entries = folder.path, self._depths.get(folder.path, 0), []
        with suppress(OSError, ValueError):
            if path.is_file() and is_zip(path.name):
                path, depth = self._files.unpacked(path, depth), depth + 1
            for inner in sorted(path.iterdir()):
                label = os.path.join(folder.label, inner.name)
                if is_ignored(inner):
                    self.ignored.append(label)
                elif not self._is_teachers(inner):
                    entries.append(Entry(label, inner, inner.name))
                    self._depths[inner] = depth
        return entries

    def _student(self, owner: Owner, is_named: bool) -> Student:
        """Lists an owner's files. `is_named` says that the teacher gave their path explicitly."""
        files: list[StudentFile] = []
        for label, path, own_name in owner.entries:
            if path.is_dir() and path.is_symlink() and not is_named:
                files.append(linked_folder(StudentFile(label, path, PurePath(own_name))))
            else:
                rel_path = PurePath("" if path.is_dir() else own_name)
                files += self._files.files(label, path, rel_path, self._depths.get(path, 0))
        files = [file for file in files if not self._is_teachers(file.source)]
        student = Student(owner.people, owner.label, files, notes=[*owner.notes])
        if owner.site == "Canvas":  # The code may import a file under its original name.
            for file in files:
                name, is_repeat = _CANVAS_REPEAT.subn("", file.rel_path.name)
                if is_repeat and len(file.rel_path.parts) == 1:
                    student.extra_files.append(file._replace(rel_path=PurePath(name)))
        student.problem = _too_large(files) or (None if student.code else _why_no_code(student))
        return student

    def _add_neighbours(
        self, owners: list[Owner], students: list[Student], paths: Sequence[str]
    ) -> None:
        """Adds the files beside each student's that their code refers to.

        A file that the teacher named, and that is the only student in its folder, gets them all.
        """
        in_folder = Counter(owner.entries[0].path.parent for owner in owners)
        renamed = {entry.path for owner in owners if owner.site for entry in owner.entries}
        listings = {
            folder: [path for path in _listing(folder) if path not in renamed]
            for folder in in_folder
        }
        reader = FileReader(self._scratch)  # A second reader, as what it ignores is not reported.
        for owner, student in zip(owners, students, strict=True):
            label, path, _ = owner.entries[0]
            is_loose = is_code_file(path.name)
            if student.problem or (label in paths and not is_loose):
                continue
            beside = [other for other in listings[path.parent] if other != path]
            if not (label in paths and in_folder[path.parent] == 1):
                own = {file.rel_path.parts[:1] for file in student.files + student.extra_files}
                others = [other for other in beside if (other.name,) not in own]
                beside = referenced_paths(student.code, others, with_data=is_loose)
                if names := ", ".join(other.name for other in beside if other.suffix != ".py"):
                    student.notes.append(f"it was paths {names} from the class folder")
            files, too_large = files_to_copy(beside, reader)
            student.extra_files += files
            if names := abridged(too_large, _FILES_NAMED):
                student.notes.append(f"too large to be copied for the run: {names}")


def _entry_at(path: str) -> Entry:
    return Entry(path, Path(path), Path(os.path.abspath(path)).name)


def _listing(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _is_download(entries: list[Entry]) -> bool:
    """Whether a course site named any of these entries."""
    return any(owner.site for owner in owners_of(entries))


def _too_large(files: list[StudentFile]) -> str | None:
    if len(files) > MOST_FILES or sum(file.size for file in files) > MOST_BYTES:
        limits = f"{MOST_FILES:,} files and {MOST_BYTES // 10**6:,} MB"
        return f"it is over the limits of {limits}, which are copied for each run"
    return None


def _why_no_code(student: Student) -> str:
    """Says what a student handed in instead of a `.py` or an `.ipynb` file."""
    files = [file for file in student.files if file.is_listed]
    kind = "zip" if is_zip(student.label) else "folder"
    if len(files) != 1:
        names = abridged([file.rel_path.name for file in files], _FILES_NAMED)
        return f"there is no .py or .ipynb file in this {kind}{f', only {names}' if files else ''}"
    [file] = files
    problem = file.problem or _why_not_code(file.rel_path)
    if file.label == student.label:
        return problem
    return f"this {kind} has only {file.rel_path.name}: {problem}"


def _why_not_code(path: PurePath) -> str:
    if is_code_file(path.stem):
        return f"its name ends in {path.suffix}; if it is code, rename it to {path.stem}"
    return f"this is {f'a {path.suffix} file, and ' if path.suffix else ''}not a .py or .ipynb file"


def abridged(names: Sequence[str], most: int = 8) -> str:
    """Joins the first names with commas, and says how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
