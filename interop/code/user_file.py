"""Loads `file.py:name` or `notebook.ipynb:name`."""

import hashlib
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from .errors import describe_error
from .modules import UserModules
from .notebooks import CodeCell, cells_of
from .snapshot import FILE_MODULE, CodeSnapshot, restore_in_children
from .text import decode

Announce = Callable[[str], object]  # It is called with each cell's name before the cell runs.
_FAILURES_DESCRIBED = 3


def is_code_file(name: str) -> bool:
    return name.lower().endswith((".py", ".ipynb"))


def names_code(text: str) -> bool:
    """Tells whether some text has the form "file.py" or "file.py:name"."""
    return is_code_file(text) or is_code_file(text.rpartition(":")[0])


def split_reference(text: str) -> tuple[Path, str]:
    file, _, name = text.rpartition(":")
    if not (is_code_file(file) and name):
        raise ValueError(f"name what to use from the file, as in {text.rstrip(':')}:NAME")
    if not Path(file).is_file():
        raise FileNotFoundError(f"there is no file {file}")
    return Path(file).resolve(), name


class LoadError(ValueError):
    """A user's file could not be run, or missing_name_error what was asked of it."""


class UserFile:
    """A user's file, read once. Its code must run inside `with file.modules.active()`.

    Attributes:
        notes: Which of a notebook's cells failed when it was last loaded, and why.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.content = path, path.read_bytes()
        self.modules = UserModules(path.parent)
        self.notes: list[str] = []

    def parsed(self) -> CodeType | list[CodeCell]:
        """Returns the compiled file, or a notebook's cells. Nothing is run."""
        try:
            if "\0" in (text := decode(self.content)):  # As in UTF-16 with no byte order mark.
                raise ValueError("the file is not text; save it as UTF-8")
            cells = cells_of(self.path, text)
            return compile(text, self.path, "exec", dont_inherit=True) if cells is None else cells
        except (SyntaxError, ValueError) as error:
            raise self._failed_to_load(error) from None

    def run_as_script(self, module: ModuleType) -> None:
        """Runs the file in this module. The first error is raised, also that of a cell."""
        if isinstance(code := self.parsed(), CodeType):
            exec(code, vars(module))
            return
        for _, error in _run_cells(code, module, None):
            raise error

    def load(
        self, name: str | None, announce: Announce | None = None, skipped: Collection[str] = ()
    ) -> Any:
        """Runs the file as a module, and returns the named member, or with no name the module.

        A notebook goes on after a cell that fails. The cells that `skipped` names are left out.
        """
        unique = hashlib.sha256(bytes(self.path) + self.content).hexdigest()
        module = ModuleType(f"{FILE_MODULE}{unique[:12]}")
        module.__file__, sys.modules[module.__name__] = str(self.path), module
        restore_in_children("files", _snapshot_of_files)
        if isinstance(code := self.parsed(), CodeType):
            try:
                exec(code, vars(module))
            except (Exception, SystemExit) as error:
                raise self._failed_to_load(error) from None
        else:
            cells = [cell for cell in code if cell.name not in skipped]
            self.notes = _notes_on(list(_run_cells(cells, module, announce)))
            for note in self.notes:
                print(f"warning: {self.path.name}: {note}", file=sys.stderr)
        if name and not hasattr(module, name):
            raise self.missing_name_error(name, [*defined_in(module)])
        return getattr(module, name) if name else module

    def missing_name_error(self, name: str, defined: list[str]) -> LoadError:
        others = f"; it has {', '.join(defined[:8])}" if defined else ""
        return LoadError(f"{self.path.name} defines no {name!r}{others}")

    def _failed_to_load(self, error: BaseException) -> LoadError:
        return LoadError(f"{self.path.name} failed to load: {describe_error(error)}")


def _run_cells(
    cells: list[CodeCell], module: ModuleType, announce: Announce | None
) -> Iterator[tuple[CodeCell, BaseException]]:
    """Runs the cells in order, and yields each that fails, with its error."""
    from .notebook_shell import shell_for  # IPython is slow to import.

    with shell_for(module) as shell:
        for cell in cells:
            if announce:
                announce(cell.name)
            if error := shell.run(cell):
                yield cell, error


def _notes_on(failures: list[tuple[CodeCell, BaseException]]) -> list[str]:
    described, others = failures[:_FAILURES_DESCRIBED], failures[_FAILURES_DESCRIBED:]
    notes = [f"{cell.name} failed with {describe_error(error)}" for cell, error in described]
    if others:
        notes.append(f"{', '.join(cell.name for cell, _ in others)} failed too")
    return notes


def defined_in(module: ModuleType) -> dict[str, Any]:
    """Returns a module's own functions and classes."""
    return {
        name: member
        for name, member in vars(module).items()
        if callable(member) and getattr(member, "__module__", None) == module.__name__
    }


def _snapshot_of_files() -> CodeSnapshot:
    """Pickles the files loaded here, whose made-up names no other process can import."""
    return CodeSnapshot.of(None, [name for name in [*sys.modules] if name.startswith(FILE_MODULE)])
