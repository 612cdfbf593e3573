"""Lists the files in what a student handed in, and opens the zips among them. Nothing is run."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from ...interop.code.text import decode
from ...interop.code.user_file import is_code_file
from .archives import Unpacker
from .course_sites import GRADESCOPE_NAMES

_MADE_BY_TOOLS = {
    *("__pycache__", "__init__.py", "site-packages", "node_modules"),
    *("__MACOSX", "Thumbs.db", "desktop.ini", GRADESCOPE_NAMES, "README.md"),
}
_MOST_BYTES_READ = 20 * 10**6


class StudentFile(NamedTuple):
    """A student's file, or an empty folder of theirs."""

    label: str  # Its path as the teacher knows it, which may lead through a zip.
    source: Path  # Where it is now.
    rel_path: PurePath  # Where it goes in the folder of a run.
    problem: str | None = None  # Why it cannot be copied or opened.
    is_listed: bool = True  # False if no report mentions it, as for a zip that was unpacked.

    @property
    def is_code(self) -> bool:
        return self.is_listed and not self.problem and is_code_file(self.rel_path.name)

    @property
    def is_notebook(self) -> bool:
        return self.rel_path.suffix.lower() == ".ipynb"

    @property
    def size(self) -> int:
        return 0 if self.problem else self.source.stat().st_size

    def text(self) -> str:
        return text_of(self.source)


def text_of(path: Path) -> str:
    """Returns the text in a file, for searching. It is empty if the file cannot be read."""
    try:
        with path.open("rb") as file:
            return decode(file.read(_MOST_BYTES_READ))
    except OSError:
        return ""


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def is_ignored(path: Path) -> bool:
    """Whether a path is hidden or was made by a tool, as a virtual environment is."""
    is_environment = os.path.exists(path / "pyvenv.cfg") or os.path.exists(path / "conda-meta")
    return path.name.startswith((".", "~$")) or path.name in _MADE_BY_TOOLS or is_environment


class FileReader:
    """Reads the files of one class.

    Attributes:
        ignored: The labels of the paths that it skipped as hidden or made by a tool.
    """

    def __init__(self, scratch: Path) -> None:
        """Zips are unpacked into `scratch`, which must last until all is graded."""
        self._scratch, self._unpacker = scratch, Unpacker()
        self._unpacked: dict[Path, Path] = {}
        self.ignored: list[str] = []

    def unpacked(self, archive: Path, depth: int) -> Path:
        """Returns a folder with a zip's contents, or raises `ValueError` if it cannot be opened."""
        if archive not in self._unpacked:
            folder = Path(tempfile.mkdtemp(dir=self._scratch))
            self._unpacker.unpack(archive, folder, depth)
            self._unpacked[archive] = folder
        return self._unpacked[archive]

    def files(
        self, label: str, path: Path, rel_path: PurePath, depth: int | None
    ) -> Iterator[StudentFile]:
        """Yields the files at a path that is nested in `depth` zips. None leaves zips closed."""
        file = StudentFile(label, path, rel_path, self._unpacker.problems.get(path))
        try:
            if file.problem:
                yield file
            elif path.is_dir():
                yield from self._in_folder(label, path, rel_path, depth)
            elif not path.is_file():
                path.stat()  # Raises if the file is missing.
                yield file._replace(problem="this is not an ordinary file")
            elif is_zip(path.name) and depth is not None:
                contents = self.unpacked(path, depth)
                yield from self._in_folder(label, contents, rel_path.with_suffix(""), depth + 1)
                yield file._replace(is_listed=False)  # The code may open it itself.
            else:
                path.open("rb").close()
                yield file
        except (OSError, ValueError, RecursionError) as error:
            yield file._replace(problem=getattr(error, "strerror", None) or str(error))

    def _in_folder(
        self, label: str, folder: Path, rel_path: PurePath, depth: int | None
    ) -> Iterator[StudentFile]:
        if not (paths := sorted(folder.iterdir())):
            yield StudentFile(label, folder, rel_path, is_listed=False)
        for path in paths:
            file = StudentFile(os.path.join(label, path.name), path, rel_path / path.name)
            if is_ignored(path):
                self.ignored.append(file.label)
                if os.path.isfile(path):  # Such as __init__.py.
                    yield file._replace(is_listed=False)
            elif path.is_symlink() and path.is_dir():
                yield linked_folder(file)
            else:
                yield from self.files(file.label, path, file.rel_path, depth)


def linked_folder(file: StudentFile) -> StudentFile:
    """Marks a link to a folder as unusable, since it could lead anywhere or form a cycle."""
    problem = "this is a link to a folder; to grade that, name it in the command"
    return file._replace(problem=problem)
