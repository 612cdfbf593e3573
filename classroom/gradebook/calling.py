"""Calls a student's code as a question asks, and says what was expected where the two differ."""

import ast
import inspect
import linecache
import textwrap
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from ...core.signatures import call_of, can_be_called, parameters_of
from ...interop.code.errors import describe_error
from ...interop.code.user_file import defined_in
from .question import Question, QuestionFunction
from .submissions import in_brief

_PARAMETERS = "student", "make_env", "steps", "seed"
_MOST_NAMED = 8


class TemplateError(TypeError):
    """The student's code is not called, or does not answer, as the question expects."""


def check_parameters(role: str, name: str, function: Any) -> None:
    """Refuse a teacher's function before the class is run, if it could not be called."""
    if not can_be_called(function, *_PARAMETERS):
        expected = f"{name}({', '.join(_PARAMETERS)})"
        raise ValueError(f"the {role} must be {expected}, not {call_of(name, function)}")


def names_asked_for(question: Question) -> list[str]:
    """What a student's file must define, as far as the question's own source shows."""
    if question.function is None:
        return [question.name]
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(question.function)))
    except (OSError, TypeError, SyntaxError):
        return []
    student = next(iter(parameters_of(question.function)))
    uses = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    return sorted({use.attr for use in uses if getattr(use.value, "id", None) == student})


def strategy_in(student: ModuleType, name: str) -> Any:
    if not hasattr(student, name):
        defined = in_brief([*defined_in(student)], _MOST_NAMED)
        others = f"; it has {defined}" if defined else ""
        raise TemplateError(f"{_file_name(student)} defines no {name!r}{others}")
    return getattr(student, name)


def learner_for(question: Question, student: ModuleType) -> Callable[..., Any]:
    """A function of `make_env`, `steps` and `seed` that returns the student's answer."""
    if question.function:
        return _adapted(question.function, student)
    if not hasattr(student, question.name):
        expected = f"{question.name}(make_env, steps, seed)"
        raise TemplateError(f"expected {expected}, but {_found_in(student)}")
    learner: Callable[..., Any] = getattr(student, question.name)
    return learner


def _adapted(function: QuestionFunction, student: ModuleType) -> Callable[..., Any]:
    def learner(make_env: Any, steps: int, seed: int) -> Any:
        try:
            return function(student, make_env, steps, seed)
        except (AttributeError, TypeError, ValueError, LookupError) as error:
            if isinstance(error, AttributeError) and error.obj is student:
                raise TemplateError(f"expected {error.name}, but {_found_in(student)}") from None
            frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
            if any(frame.f_code.co_filename.startswith(_folder(student)) for frame in frames):
                raise
            raise TemplateError(_mismatch(error, student)) from None

    return learner


def _mismatch(error: Exception, student: ModuleType) -> str:
    """Words for an error that arose in the teacher's function, from what the student gave it."""
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    if "unpack" in str(error):
        # Only the names are shown, as the rest of the teacher's line may be a secret.
        names, equals, _ = linecache.getline(frame.f_code.co_filename, line).partition("=")
        expected = f"`{names.strip()}`" if equals else "another number of things"
        return f"your code should return {expected}, and returned something else ({error})"
    return f"the question could not use your code: {describe_error(error)}; {_found_in(student)}"


def _file_name(student: ModuleType) -> str:
    return Path(student.__file__ or "").name


def _folder(student: ModuleType) -> str:
    return str(Path(student.__file__ or "").parent)


def _found_in(student: ModuleType) -> str:
    calls = [call_of(name, defined) for name, defined in defined_in(student).items()]
    return f"{_file_name(student)} has {in_brief(calls, _MOST_NAMED) or 'no function or class'}"
