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


class File(NamedTuple):
    """A student's file, or an empty folder of theirs."""

    label: str  # Its path as the teacher knows it, which may lead through a zip.
    source: Path  # Where it is now.
    place: PurePath  # Where it goes in a run's copy.
    problem: str | None = None  # Why it cannot be copied or opened.
    is_listed: bool = True  # False for what is copied and never named, such as an opened zip.

    @property
    def is_code(self) -> bool:
        return self.is_listed and not self.problem and is_code_file(self.place.name)

    @property
    def size(self) -> int:
        return 0 if self.problem else self.source.stat().st_size

    def text(self) -> str:
        return text_of(self.source)


def text_of(path: Path) -> str:
    """The text in a file, for searching. It is empty if the file cannot be read."""
    try:
        with path.open("rb") as file:
            return decode(file.read(_MOST_BYTES_READ))
    except OSError:
        return ""


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def is_litter(path: Path) -> bool:
    """Whether it is hidden, or made by a tool."""
    is_environment = os.path.exists(path / "pyvenv.cfg") or os.path.exists(path / "conda-meta")
    return path.name.startswith((".", "~$")) or path.name in _MADE_BY_TOOLS or is_environment


class FileReader:
    """Reads the files of one class.

    Attributes:
        litter: The labels of all that it passed over as hidden, or as made by a tool.
    """

    def __init__(self, scratch: Path) -> None:
        """Zips are unpacked into `scratch`, which must last until all is graded."""
        self._scratch, self._unpacker = scratch, Unpacker()
        self._unpacked: dict[Path, Path] = {}
        self.litter: list[str] = []

    def unpacked(self, archive: Path, depth: int) -> Path:
        """The folder with a zip's contents. It raises `ValueError` if the zip cannot be opened."""
        if archive not in self._unpacked:
            folder = Path(tempfile.mkdtemp(dir=self._scratch))
            self._unpacker.unpack(archive, folder, depth)
            self._unpacked[archive] = folder
        return self._unpacked[archive]

    def files(self, label: str, path: Path, place: PurePath, depth: int | None) -> Iterator[File]:
        """All files at a path. `depth` counts the zips around it, and None leaves zips closed."""
        file = File(label, path, place, self._unpacker.problems.get(path))
        try:
            if file.problem:
                yield file
            elif path.is_dir():
                yield from self._in_folder(label, path, place, depth)
            elif not path.is_file():
                path.stat()  # It says so if the file is missing.
                yield file._replace(problem="this is not an ordinary file")
            elif is_zip(path.name) and depth is not None:
                contents = self.unpacked(path, depth)
                yield from self._in_folder(label, contents, place.with_suffix(""), depth + 1)
                yield file._replace(is_listed=False)  # The code may open it itself.
            else:
                path.open("rb").close()
                yield file
        except (OSError, ValueError, RecursionError) as error:
            yield file._replace(problem=getattr(error, "strerror", None) or str(error))

    def _in_folder(
        self, label: str, folder: Path, place: PurePath, depth: int | None
    ) -> Iterator[File]:
        if not (paths := sorted(folder.iterdir())):
            yield File(label, folder, place, is_listed=False)
        for path in paths:
            file = File(os.path.join(label, path.name), path, place / path.name)
            if is_litter(path):
                self.litter.append(file.label)
                if os.path.isfile(path):  # Such as __init__.py.
                    yield file._replace(is_listed=False)
            elif path.is_symlink() and path.is_dir():
                yield linked_folder(file)
            else:
                yield from self.files(file.label, path, file.place, depth)


def linked_folder(file: File) -> File:
    """Such a link is not followed, as it could lead anywhere, or in a circle."""
    return file._replace(
        problem="this is a link to a folder; to grade that, name it in the command"
    )
