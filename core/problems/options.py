"""A problem's options, which are the arguments of its class."""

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


def is_problem(thing: object) -> bool:
    """Whether it is a problem, or a class of problems."""
    return isinstance(thing, Problem) or (isinstance(thing, type) and issubclass(thing, Problem))


def with_options(source: ProblemSource, options: Mapping[str, Any]) -> Problem:
    """A problem from its class, or a copy of one, with these options."""
    given: Any = resolve_name(source) if isinstance(source, str) else source
    if not is_problem(given):
        raise TypeError(f"{given!r} is not a subclass of knowwhen.Problem")
    cls = given if isinstance(given, type) else type(given)
    check_options(id_of_class(cls), cls, options)
    if given is not cls and options and not is_dataclass(given):
        raise TypeError(f"to give {cls.__name__} options, make it a dataclass or pass the class")
    problem: Problem = (
        cls(**options) if given is cls else replace(given, **options) if options else given
    )
    return problem


def identity_of(problem: Problem, meaning: tuple[str, ...] = ()) -> Identity:
    """A subclass of a problem shares its layout, so an agent can be tried on a variant."""
    cls = type(problem)
    parameters = [one for one in parameters_of(cls).values() if hasattr(problem, one.name)]
    options = {one.name: getattr(problem, one.name) for one in parameters}
    changed = {
        one.name: options[one.name]
        for one in parameters
        if repr(options[one.name]) != repr(one.default)
    }
    family = [
        base for base in cls.__mro__ if issubclass(base, Problem) and not inspect.isabstract(base)
    ]
    return Identity(id_of_class(cls), options, changed, (family[-1].__name__, *meaning))
