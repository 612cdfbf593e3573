"""Runs a notebook's cells in IPython, without its shell commands and installs."""

# mypy: allow-untyped-calls

import ast
import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from importlib import invalidate_caches
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any, NoReturn

from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config

from .notebooks import CodeCell

# These install something, wait for a person, or belong to Colab and run no Python.
_SKIPPED_MAGICS = {
    *("pip", "uv", "conda", "mamba", "micromamba", "shell", "debug", "pdb"),
    *("autoreload", "aimport", "tensorboard", "tensorflow_version"),
}


class _CellCompiler(CachingCompiler):
    """Makes a traceback name the cell and the line as the notebook's author sees them."""

    cell: CodeCell

    def cache(self, *_: Any, **__: Any) -> str:
        return self.cell.filename

    def ast_parse(self, source: str, filename: str = "<unknown>", symbol: str = "exec") -> ast.AST:
        tree: ast.AST = super().ast_parse("\n" * self.cell.lines_before + source, filename, symbol)
        return tree


class NotebookShell(InteractiveShell):
    """An IPython shell that collects a cell's exceptions instead of printing their tracebacks."""

    compile: _CellCompiler
    _errors: list[BaseException]

    def run(self, cell: CodeCell) -> BaseException | None:
        """Runs a cell, and returns its first error."""
        self.compile.cell, self._errors = cell, []
        invalidate_caches()  # The cell before may have written a module.
        self.run_cell(cell.source, silent=True)
        for error in self._errors:
            if not isinstance(error, Exception | SystemExit):  # Such as Ctrl-C.
                raise error
        return self._errors[0] if self._errors else None

    async def run_code(self, *arguments: Any, **options: Any) -> bool:
        """Runs one statement, and tells whether its cell should stop.

        A cell goes on after a failed import, as its author may have had `google.colab` or the like.
        """
        await super().run_code(*arguments, **options)
        if not all(isinstance(error, Exception) for error in self._errors):
            return True  # It was interrupted, or called exit().
        return bool(self._errors) and not isinstance(self._errors[0], ImportError)

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        if error := (exc_tuple or sys.exc_info())[1]:
            self._errors.append(error)

    def showsyntaxerror(self, *_: Any, **__: Any) -> None:
        self.showtraceback()

    def showindentationerror(self) -> None:
        self.showtraceback()

    def ask_exit(self) -> NoReturn:
        raise SystemExit

    def system(self, *_: Any, **__: Any) -> None:
        """Skips a shell command."""

    def getoutput(self, *_: Any, **__: Any) -> SList:
        return SList()

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        if magic_name in _SKIPPED_MAGICS:
            return None
        # A magic such as %time looks for local variables that many frames above itself.
        return super().run_line_magic(magic_name, line, _stack_depth + 1)

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        scripts = self.magics_manager.registry["ScriptMagics"]
        if magic_name in {*_SKIPPED_MAGICS, "script", *scripts.script_magics}:
            return None
        return super().run_cell_magic(magic_name, line, cell)

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        """Leaves the plotting backend as it is, as there is no notebook to show plots in."""
        return None, "agg"

    def init_virtualenv(self) -> None:
        """Leaves the import path as it is."""

    def init_prompts(self) -> None:
        """Leaves `sys.ps1` unset, by which libraries tell that nobody is typing."""


@contextmanager
def shell_for(module: ModuleType) -> Iterator[NotebookShell]:
    """Yields a new IPython shell whose variables are the module's. It leaves ~/.ipython alone."""
    settings = Config({"HistoryManager": {"enabled": False}})
    # `chdir` restores the working folder afterwards, in case a cell has run %cd.
    with TemporaryDirectory(ignore_cleanup_errors=True) as home, chdir(os.curdir):
        shell = NotebookShell(
            home, user_module=module, compiler_class=_CellCompiler, config=settings
        )
        atexit.unregister(shell.atexit_operations)
        sys.path.append(os.getcwd())  # Where %%writefile puts a module.
        yield shell
