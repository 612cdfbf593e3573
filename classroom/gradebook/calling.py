"""Calls a student's code for a question, and explains any mismatch with what was expected."""

import ast
import inspect
import linecache
import textwrap
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from ...core.signatures import call_of, can_be_called, parameters_of
from ...interop.code.errors import describe_error
from ...interop.code.user_file import defined_in
from .question import HomeworkQuestion, QuestionFunction
from .submissions import abridged

_PARAMETERS = "student", "make_env", "steps", "seed"


class TemplateError(TypeError):
    """The student's code lacks a name, a signature or a return value that the question expects."""


def check_parameters(role: str, name: str, function: Any) -> None:
    """Raises `ValueError` if a teacher's function does not take a question's four arguments."""
    if not can_be_called(function, *_PARAMETERS):
        expected = f"{name}({', '.join(_PARAMETERS)})"
        raise ValueError(f"the {role} must be {expected}, not {call_of(name, function)}")


def required_names(question: HomeworkQuestion) -> list[str]:
    """Returns the names that a student's file must define, judging by the question's source."""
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
    """Returns what the student's module defines under `name`, or raises `TemplateError`."""
    if not hasattr(student, name):
        defined = abridged([*defined_in(student)])
        others = f"; it has {defined}" if defined else ""
        raise TemplateError(f"{_path_of(student).name} defines no {name!r}{others}")
    return getattr(student, name)


def learner_for(question: HomeworkQuestion, student: ModuleType) -> Callable[..., Any]:
    """Returns a function of `make_env`, `steps` and `seed` that gives the student's answer."""
    if question.function:
        return partial(_call_question, question.function, student)
    if not hasattr(student, question.name):
        expected = f"{question.name}(make_env, steps, seed)"
        raise TemplateError(f"expected {expected}, but {_describe_module(student)}")
    learner: Callable[..., Any] = getattr(student, question.name)
    return learner


def _call_question(
    function: QuestionFunction, student: ModuleType, make_env: Any, steps: int, seed: int
) -> Any:
    """Calls the teacher's function. An error outside the student's code is a `TemplateError`."""
    try:
        return function(student, make_env, steps, seed)
    except (AttributeError, TypeError, ValueError, LookupError) as error:
        if isinstance(error, AttributeError) and error.obj is student:
            raise TemplateError(f"expected {error.name}, but {_describe_module(student)}") from None
        frames = [*traceback.walk_tb(error.__traceback__)]
        folder = str(_path_of(student).parent)
        if any(frame.f_code.co_filename.startswith(folder) for frame, _ in frames):
            raise
        if "unpack" in str(error):
            frame, line = frames[-1]
            # Only the names are shown, as the rest of the teacher's line may be a secret.
            names, equals, _ = linecache.getline(frame.f_code.co_filename, line).partition("=")
            expected = f"`{names.strip()}`" if equals else "another number of things"
            message = f"your code should return {expected}, and returned something else ({error})"
        else:
            cause = describe_error(error)
            message = f"the question could not use your code: {cause}; {_describe_module(student)}"
        raise TemplateError(message) from None


def _path_of(student: ModuleType) -> Path:
    return Path(student.__file__ or "")


def _describe_module(student: ModuleType) -> str:
    calls = [call_of(name, defined) for name, defined in defined_in(student).items()]
    return f"{_path_of(student).name} has {abridged(calls) or 'no function or class'}"
