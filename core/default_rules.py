"""Writes out the rules of a problem whose author gave it no `rules` method."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from .state_words import named_in_words


def settings_in_words(options: Mapping[str, Any]) -> str:
    settings = named_in_words(options)
    return settings and f"Settings: {settings}"


def default_rules(problem: object) -> str:
    """Returns the rules in words, with the options filled in, for the lesson and `knowwhen play`.

    By default they are the class's docstring, followed by the options.
    """
    cls = type(problem)
    names = [name for name in inspect.signature(cls).parameters if hasattr(problem, name)]
    text = inspect.cleandoc(cls.__doc__ or "")
    if text.startswith(f"{cls.__name__}("):  # A dataclass with no docstring gets its signature.
        text = ""
    for name in names:
        text = text.replace(f"`{name}`", name)
    settings = settings_in_words({name: getattr(problem, name) for name in names})
    return f"{text}\n\n{settings}".strip()


class DefaultRules:
    """A descriptor for `Problem.rules`, which yields to anything else that has that name.

    A plain method would hide a mixin's attribute, and become the default of a dataclass's field.
    """

    def __set_name__(self, base: type, name: str) -> None:
        self._base = base

    def __get__(self, problem: object, cls: type) -> Callable[..., str]:
        if problem is None and "rules" in inspect.get_annotations(cls):
            raise AttributeError(f"{cls.__name__}.rules is a field with no default")
        default = default_rules if problem is None else partial(default_rules, problem)
        later_bases = super(self._base, cls if problem is None else problem)
        return getattr(later_bases, "rules", default)


def has_own_rules(problem: object) -> bool:
    """Returns whether `rules` is a method that needs no argument, and not a field or a helper."""
    rules = getattr(problem, "rules", None)
    if not inspect.isroutine(rules) or "rules" in getattr(problem, "__dict__", ()):
        return False
    try:
        inspect.signature(rules).bind()
    except (TypeError, ValueError):
        return False
    return True
