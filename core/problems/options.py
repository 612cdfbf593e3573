"""Reads and sets a problem's options, which are the arguments of its class."""

import inspect
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from pkgutil import resolve_name
from typing import Any

from ..outline import Identity
from ..problem import Problem
from ..registry import id_of_class
from ..signatures import check_options, parameters_of

ProblemSource = Problem | type[Problem] | str  # The text is "module:Class".


def is_problem(value: object) -> bool:
    """Whether a value is a `Problem` or a subclass of it."""
    return isinstance(value, Problem) or (isinstance(value, type) and issubclass(value, Problem))


def with_options(source: ProblemSource, options: Mapping[str, Any]) -> Problem:
    """Returns a problem with these options: a new instance of a class, or a changed copy."""
    given: Any = resolve_name(source) if isinstance(source, str) else source
    if not is_problem(given):
        raise TypeError(f"{given!r} is not a subclass of knowwhen.Problem")
    cls = given if isinstance(given, type) else type(given)
    check_options(id_of_class(cls), cls, options)
    problem: Problem = cls(**options) if given is cls else given
    if given is cls or not options:
        return problem
    if not is_dataclass(problem):
        raise TypeError(f"to give {cls.__name__} options, make it a dataclass or pass the class")
    return replace(problem, **options)


def identity_of(problem: Problem, layout: tuple[str, ...] = ()) -> Identity:
    """Returns a problem's id, options and layout.

    The layout names its most basic concrete class, so that an agent can be tried on a subclass.
    """
    cls = type(problem)
    parameters = parameters_of(cls)
    options = {name: getattr(problem, name) for name in parameters if hasattr(problem, name)}
    changed = {
        name: value
        for name, value in options.items()
        if repr(value) != repr(parameters[name].default)
    }
    family = [
        base for base in cls.__mro__ if issubclass(base, Problem) and not inspect.isabstract(base)
    ]
    return Identity(id_of_class(cls), options, changed, (family[-1].__name__, *layout))
