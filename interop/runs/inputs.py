"""What a run reads besides the code that it was sent: files, modules and environment variables."""

import hashlib
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.abc import MetaPathFinder
from itertools import islice
from pathlib import Path
from traceback import walk_stack
from typing import Any

from ..code.libraries import is_users_file, is_users_module
from .fingerprint import digest

_CODE_AND_SETTINGS = ".py", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg"
_CACHES, _SYSTEM = (".pyc", ".nbi", ".nbc"), ("/dev/", "/proc/", "/sys/")
_NEAR = 7  # Frames, within which a call counts as the user's own and not a library's.


@dataclass
class Inputs:
    files: dict[str, str | None] = field(default_factory=dict)  # Each with its `file_stamp`.
    variables: dict[str, str] = field(default_factory=dict)  # Each with a hash of its value.
    modules: list[str] = field(default_factory=list)  # Top-level ones, even if they were missing.
    is_complete: bool = True  # False once the code starts a program, which may read anything.


def file_stamp(path: str) -> str | None:
    """A hash of the file, or None if it cannot be read."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def changed_since(path: str, moment: int) -> bool:
    """A date in the future, as an unpacked archive may have, is no sign of an edit."""
    status = os.stat(path)
    return any(moment < one <= time.time_ns() for one in (status.st_mtime_ns, status.st_ctime_ns))


class InputWatcher(MetaPathFinder):
    """Python's audit hooks cannot be removed, so this is for a process that does one run."""

    def __init__(self, called_at: int) -> None:
        self._called_at, self._inputs, self._is_on = called_at, Inputs(), False
        self._written: set[str] = set()
        self._edited: list[str] = []
        self._sought: set[str] = set()

    @contextmanager
    def watching(self) -> Iterator[None]:
        variables, note_variable = dict(os.environ), self._note_variable

        class WatchedEnvironment(type(os.environ)):  # type: ignore[misc]
            def __getitem__(self, name: str) -> Any:
                note_variable(name, variables.get(name))
                return super().__getitem__(name)

        os.environ.__class__ = WatchedEnvironment
        sys.addaudithook(self._hear)
        sys.meta_path.insert(0, self)
        self._is_on = True
        try:
            yield
        finally:
            self._is_on = False
        for name, module in list(sys.modules.items()):
            self._sought.add(name.partition(".")[0])
            was_imported = is_users_module(module) and getattr(module, "__spec__", None)
            if was_imported and name != "__main__" and module.__file__:
                self._note_file(module.__file__)  # A compiled one is not opened by Python.

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        self._sought.add(name.partition(".")[0])

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_on:
            return
        if event in ("subprocess.Popen", "os.system") and _is_users_call():
            self._inputs.is_complete = False
        elif event == "open" and not isinstance(arguments[0], int):
            path, flags = os.path.abspath(os.fsdecode(arguments[0])), arguments[2]
            if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
                self._is_on = False  # Hashing opens the file too.
                self._note_file(path)
                self._is_on = True
            if flags & (os.O_WRONLY | os.O_RDWR):
                self._written.add(path)

    def _note_file(self, path: str) -> None:
        is_known = path in self._inputs.files or path in self._written
        if (
            is_known
            or path.endswith(_CACHES)
            or path.startswith(_SYSTEM)
            or not is_users_file(path)
        ):
            return
        stamp = self._inputs.files[path] = file_stamp(path)
        # Libraries keep their caches in hidden folders, and another run may just have made one.
        is_hidden = any(part.startswith(".") for part in Path(path).parts)
        is_setting = path.endswith(".py") or (path.endswith(_CODE_AND_SETTINGS) and not is_hidden)
        if stamp and is_setting and changed_since(path, self._called_at):
            self._edited.append(path)

    def _note_variable(self, name: str, value: str | None) -> None:
        if self._is_on and _is_users_call():
            self._inputs.variables[name] = digest(value)

    def unchanged_inputs(self) -> Inputs:
        """Raises if the run read code or settings that were edited after the call was made."""
        if edited := [path for path in self._edited if path not in self._written]:
            raise RuntimeError(f"{edited[0]} changed after the call was made; run it again")
        ours = {"__main__", "__mp_main__", "knowwhen", *sys.stdlib_module_names}
        self._inputs.modules = sorted(self._sought - ours)
        return self._inputs


def _is_users_call() -> bool:
    frames = islice(walk_stack(sys._getframe()), _NEAR)
    return any(is_users_file(frame.f_code.co_filename) for frame, _ in frames)
