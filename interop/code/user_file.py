"""Loads `file.py:name` or `notebook.ipynb:name`."""

import ast
import hashlib
import re
import sys
import warnings
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from .errors import describe_error
from .modules import UserModules
from .snapshot import FILE_MODULE, Snapshot, hand_down
from .text import decode


def is_code_file(name: str) -> bool:
    return name.lower().endswith((".py", ".ipynb"))


def names_code(text: str) -> bool:
    return is_code_file(text) or is_code_file(text.rpartition(":")[0])


def split_reference(text: str) -> tuple[Path, str]:
    file, _, name = text.rpartition(":")
    if not (is_code_file(file) and name):
        raise ValueError(f"name what to use from the file, as in {text.rstrip(':')}:NAME")
    if not Path(file).is_file():
        raise FileNotFoundError(f"there is no file {file}")
    return Path(file).resolve(), name


class LoadError(ValueError):
    """A user's file could not be run, or lacks what was asked of it."""


class UserFile:
    """A file as it is now. Its code must run inside `with file.modules.active()`."""

    def __init__(self, path: Path) -> None:
        self.path, self.content = path, path.read_bytes()
        self._is_notebook = path.suffix.lower() == ".ipynb"
        self.modules = UserModules(path.parent)

    def compiled(self) -> list[CodeType]:
        """The file's code, or each cell's. Nothing is run."""
        try:
            text = decode(self.content)
            sources = {str(self.path): text}
            if self._is_notebook:
                cells = code_cells(text).items()
                sources = {f"{self.path}, cell {number}": source for number, source in cells}
            return [compile(one, name, "exec", dont_inherit=True) for name, one in sources.items()]
        except (SyntaxError, ValueError) as error:
            raise self._failed_to_load(error) from None

    def load(self, name: str | None) -> Any:
        """Run the file as a module, and take one of the names that it defines, or the module."""
        unique = hashlib.sha256(bytes(self.path) + self.content).hexdigest()
        module = ModuleType(f"{FILE_MODULE}{unique[:12]}")
        module.__file__, sys.modules[module.__name__] = str(self.path), module
        hand_down("files", _snapshot_of_files)
        if self._is_notebook:
            vars(module)["display"] = print  # Jupyter provides it without an import.
        for code in self.compiled():
            try:
                exec(code, vars(module))
            except (Exception, SystemExit) as error:
                raise self._failed_to_load(error) from None
        if name and not hasattr(module, name):
            raise self.lacks(name, [*defined_in(module)])
        return getattr(module, name) if name else module

    def lacks(self, name: str, defined: list[str]) -> LoadError:
        others = f"; it has {', '.join(defined[:8])}" if defined else ""
        return LoadError(f"{self.path.name} defines no {name!r}{others}")

    def _failed_to_load(self, error: BaseException) -> LoadError:
        return LoadError(f"{self.path.name} failed to load: {describe_error(error)}")


def defined_in(module: ModuleType) -> dict[str, Any]:
    """A module's own functions and classes."""
    return {
        name: one
        for name, one in vars(module).items()
        if callable(one) and getattr(one, "__module__", None) == module.__name__
    }


def _snapshot_of_files() -> Snapshot:
    """No other process can import the files that were loaded here, as their names are made up."""
    return Snapshot.of(None, [name for name in [*sys.modules] if name.startswith(FILE_MODULE)])


_RUNS_PYTHON = "%%time", "%%capture", "%%prun"  # Other cell magics, such as %%bash, do not.
_FOR_IPYTHON = re.compile(r"^([ \t]*)(?:(?:\w+ *= *)?[%!?].*|[\w.]+\?+)$", re.MULTILINE)


def code_cells(text: str) -> dict[int, str]:
    """Each code cell by its number, which counts all cells from 1. Magics are left out."""
    import nbformat

    try:
        with warnings.catch_warnings(action="ignore"):  # About cells that have no id.
            cells = nbformat.reads(text, as_version=4).cells
        sources = {at: one.source for at, one in enumerate(cells, 1) if one.cell_type == "code"}
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError):
        raise ValueError("the file is no Jupyter notebook, or is damaged") from None
    return {
        number: _without_magics(source)
        for number, source in sources.items()
        if not source.lstrip().startswith("%%") or source.lstrip().startswith(_RUNS_PYTHON)
    }


def _without_magics(source: str) -> str:
    """Only the lines that Python stops at are replaced, as `%` may also continue a formula."""
    lines = source.split("\n")
    while True:
        try:
            ast.parse("\n".join(lines))
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            if magic := _FOR_IPYTHON.match(lines[at]):
                lines[at] = f"{magic[1]}pass"
                continue
        return "\n".join(lines)
