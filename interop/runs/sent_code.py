"""Users' code as it is when a call is made, in a form that another process can load."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from ...agents.extras import require
from ...agents.presets.defaults import LEARNERS
from ...agents.sb3.network import ALGORITHMS
from ..code.modules import importing_from_source
from ..code.snapshot import CodeSnapshot, restore_in_children
from ..code.text import decode
from ..code.user_file import Announce, UserFile, names_code, split_reference

Algorithm = str | Callable[..., Any]  # A learner's name, "file.py:function", or the function.


class Code(ABC):
    """Code for a run. The run calls `warm_up`, `enter_run`, and `load` within `importable`."""

    content: bytes  # Its source or its pickle, which is searched for the names of slow libraries.
    place: str = ""  # Its file or its name.
    folder: Path | None = None  # Where it imports from first.

    @property
    def identity(self) -> tuple[str | bytes, ...]:
        """A value that is equal only for the same code."""
        return self.place, self.content

    @property
    def notes(self) -> list[str]:
        """What went wrong as it loaded, without stopping it."""
        return []

    def warm_up(self) -> None:  # noqa: B027
        """Imports what loading it will need. This is not timed."""

    def enter_run(self, scratch: Path, announce: Announce) -> None:  # noqa: B027
        """Prepares to load it, in the run's own process.

        Args:
            scratch: An empty folder, which is removed when the run ends.
            announce: Records which cell is about to run, in case that cell kills the process.
        """

    def importable(self) -> AbstractContextManager[None]:
        """Returns the context in which it is loaded and run."""
        return importing_from_source()

    @abstractmethod
    def load(self) -> Any: ...


class LearnerName(Code):
    """One of knowwhen's own learners."""

    def __init__(self, name: str) -> None:
        self.name = self.place = name
        self.content = b""
        if name in ALGORITHMS or name not in LEARNERS:  # All but tabular ones need SB3.
            require("sb3", name)
            self.content = b"stable_baselines3 sb3_contrib"

    def load(self) -> "LearnerName":
        return self


class FileCode(Code):
    """A name that a file defines, or with no name the file as a module."""

    _announce: Announce | None = None

    def __init__(self, path: Path, name: str | None) -> None:
        self.file, self._name = UserFile(path), name
        self.content, self.place, self.folder = self.file.content, f"{path}:{name}", path.parent

    def enter_run(self, scratch: Path, announce: Announce) -> None:
        self._announce = announce

    def importable(self) -> AbstractContextManager[None]:
        return self.file.modules.active()

    def load(self) -> Any:
        return self.file.load(self._name, self._announce)


class LiveCode(Code):
    """A function that the caller has in memory, with all that it uses."""

    def __init__(self, function: object) -> None:
        self._snapshot = CodeSnapshot.of(function)
        self.content = self._snapshot.used

    @property
    def identity(self) -> tuple[str | bytes, ...]:
        return self._snapshot.used, self._snapshot.others

    def load(self) -> Any:
        restore_in_children("function", lambda: self._snapshot)
        return self._snapshot.restore()


def code_of(algorithm: Algorithm, learners: Collection[str] = tuple(LEARNERS)) -> Code:
    """Returns the `Code` for an algorithm, after the checks that need not run it."""
    if callable(algorithm):
        return LiveCode(algorithm)
    if isinstance(algorithm, str) and algorithm in learners:
        return LearnerName(algorithm)
    if not (isinstance(algorithm, str) and names_code(algorithm)):
        raise ValueError(
            f"an algorithm is a function, file.py:function or one of {', '.join(learners)}, "
            f"not {algorithm!r}"
        )
    path, name = split_reference(algorithm)
    code = FileCode(path, name)
    code.file.parsed()
    ways_to_define_it = name, "import *", "globals()", "__getattr__"
    if not any(text in decode(code.content) for text in ways_to_define_it):
        raise code.file.missing_name_error(name, [])
    return code
