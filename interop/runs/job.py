"""`Job`, which is a user's code with the work to do with it, and the job's `JobOutcome`."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from ...agents.global_generators import borrowed_generators
from ...agents.seed_uses import SeedUse, seed_for
from ..code.errors import describe_error
from ..code.modules import imported_files
from ..code.user_file import Announce, LoadError
from .sent_code import Code

SLOW_LIBRARIES = "torch", "stable_baselines3", "sb3_contrib"


class Work(ABC):
    """What to do with the code. Its `repr` must hold every setting that can change the result."""

    seed: int
    is_silent: ClassVar[bool] = False  # Whether what the user's code prints is dropped.

    @abstractmethod
    def warm_up(self) -> None:
        """Imports and compiles what the work will need. This is not timed."""

    @abstractmethod
    def do(self, loaded: Any) -> dict[str, Any]:
        """Does the work with the loaded code, and returns data that JSON can hold."""

    def describe(self, error: BaseException) -> str:
        return describe_error(error)


@dataclass(frozen=True)
class JobOutcome:
    """What a run gave: either a result or an error."""

    result: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    loaded: bool = True  # False if the error came before the work began.
    files: dict[str, str | None] = field(default_factory=dict)  # As from `imported_files`.
    slow_libraries: tuple[str, ...] = ()  # Those that were loaded by the end.
    notes: tuple[str, ...] = ()  # What went wrong as the code loaded, without stopping it.
    fatal_cell: str | None = None  # The cell of a notebook in which the process died.


@dataclass(frozen=True)
class Job:
    """All that a process needs for one run."""

    code: Code
    work: Work
    timeout: float
    folder: str  # The working folder.
    slow_libraries: tuple[str, ...]  # To import before the clock starts.

    def warm_up(self) -> None:
        for name in self.slow_libraries:
            with suppress(ImportError):  # If the code does need it, its own import will say so.
                import_module(name)
        if "torch" in sys.modules:
            import_module("torch._dynamo")  # Every optimizer imports it, which takes seconds.
        self.code.warm_up()
        self.work.warm_up()

    def do(self, scratch: Path, announce: Announce, on_loaded: Callable[[], object]) -> JobOutcome:
        """Loads the code and does the work. Call it only in a run's own process."""
        with suppress(OSError):  # Another node may not have it.
            os.chdir(self.folder)
        is_loaded = False
        try:
            self.code.enter_run(scratch, announce)
            with self.code.importable():
                with borrowed_generators(seed_for(SeedUse.JOB_GENERATORS, self.work.seed)):
                    loaded = self.code.load()
                on_loaded()
                is_loaded = True
                result = self.work.do(loaded)
                slow = tuple(name for name in SLOW_LIBRARIES if name in sys.modules)
                outcome = JobOutcome(result, files=imported_files(), slow_libraries=slow)
        except BaseException as error:
            message = str(error) if isinstance(error, LoadError) else self.work.describe(error)
            outcome = JobOutcome(error=message, loaded=is_loaded)
        return replace(outcome, notes=tuple(self.code.notes))
