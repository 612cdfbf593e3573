"""Grades what a student's learner or planner returns, inside its own process."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from ...core.signatures import call_of, can_be_called
from ...evaluation.learned import answer_key_for_tables
from ...evaluation.user_learner import run_learner
from ...interop.code.errors import describe_error
from ...interop.code.printing import prints_to_stderr
from ...interop.code.user_file import LoadError, UserFile, defined_in, names_code, split_reference
from ...interop.runs.budget import describe_training_error
from .marking import Marking, prepared_game

_ADAPTERS_PARAMETERS = "student", "make_env", "steps", "seed"
_MOST_NAMED = 8


@dataclass(frozen=True)
class Homework(Marking):
    """It is done on the student's module.

    Attributes:
        caller: The name of each student's learner, or the teacher's adapter as "file.py:function".
    """

    steps: int
    caller: str

    def warm_up(self) -> None:
        answer_key_for_tables(prepared_game(self))  # Not within the student's time.

    def describe(self, error: BaseException) -> str:
        return str(error) if isinstance(error, TemplateError) else describe_training_error(error)

    def do(self, loaded: Any) -> dict[str, Any]:
        learned, budget = run_learner(
            self._learner(loaded), prepared_game(self), self.steps, self.seed
        )
        run: dict[str, Any] = {"seed": self.seed, "steps": budget.used}
        notes = learned.notes
        if not (budget.has_made_env or names_code(self.caller)):
            notes += ("make_env was never called, so any steps were taken outside the budget",)
        tables = {}
        if (check := learned.check) is not None:
            run |= {"largest_error": check.largest_error, "slip": check.slip}
            tables = {
                "most_wrong": check.table()._replace(notes=()),
                "beside_the_key": learned.beside_the_key,
            }
        return self.marks_of(learned.policy, *notes) | {"run": run, "tables": tables}

    def _learner(self, student: ModuleType) -> Any:
        if names_code(self.caller):
            return _adapted(_adapter(self.caller), student)
        if not hasattr(student, self.caller):
            expected = f"{self.caller}(make_env, steps, seed)"
            raise LoadError(f"expected {expected}, but {_found_in(student)}")
        return getattr(student, self.caller)


def checked_adapter(reference: str) -> str:
    """The same reference from any folder. A faulty adapter is refused before the class is run."""
    if not names_code(reference):
        raise ValueError(f"--adapter takes a function as in harness.py:run, not {reference!r}")
    path, name = split_reference(reference)
    with prints_to_stderr():
        adapter = _adapter(reference)
    if not can_be_called(adapter, *_ADAPTERS_PARAMETERS):
        expected = f"{name}({', '.join(_ADAPTERS_PARAMETERS)})"
        raise ValueError(f"the adapter must be {expected}, not {call_of(name, adapter)}")
    return f"{path}:{name}"


def _adapter(reference: str) -> Any:
    path, name = split_reference(reference)
    file = UserFile(path)
    with file.modules.active():
        adapter = file.load(name)
    file.modules.share()  # It may import as it runs, and the student's own modules come first.
    return adapter


def _adapted(adapter: Callable[..., Any], student: ModuleType) -> Callable[..., Any]:
    """The adapter as a learner. It tells a student whose template is another what they have."""

    def learner(make_env: Any, steps: int, seed: int) -> Any:
        try:
            return adapter(student, make_env, steps, seed)
        except (AttributeError, TypeError, ValueError) as error:
            if isinstance(error, AttributeError) and error.obj is student:
                raise LoadError(f"expected {error.name}, but {_found_in(student)}") from None
            frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
            if any(frame.f_globals is vars(student) for frame in frames):
                raise
            raise TemplateError(f"{describe_error(error)}; {_found_in(student)}") from None

    return learner


class TemplateError(TypeError):
    """The teacher's adapter could not call a student's code, or use what that returned."""


def _found_in(student: ModuleType) -> str:
    calls = [call_of(name, one) for name, one in defined_in(student).items()][:_MOST_NAMED]
    return f"{Path(student.__file__ or '').name} has {', '.join(calls) or 'no function or class'}"
