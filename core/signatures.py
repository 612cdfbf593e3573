"""Reads and checks the parameters of users' functions and classes."""

import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

from .checks import flag, known_names

_WORDS_FOR_FALSE = "no", "n", "off", "false", "f"


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Returns the parameters without evaluating annotations, which may fail from Python 3.14."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.STRING).parameters
    return inspect.signature(function).parameters


def check_options(owner: str, maker: Callable[..., Any], options: Mapping[str, Any]) -> None:
    """Refuses an option that `maker` lacks, and a word such as "no" that would count as True."""
    if (signature := signature_of(maker)) is None:
        return
    parameters = signature.parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        known_names("option", owner, options, parameters)
    for name, value in options.items():
        is_switch = name in parameters and isinstance(parameters[name].default, bool)
        if is_switch and isinstance(value, str) and value.lower() in _WORDS_FOR_FALSE:
            flag(name, value)


def signature_of(function: Any) -> inspect.Signature | None:
    """Returns the signature without annotations, or None if there is none to be read."""
    try:
        parameters = parameters_of(function).values()
    except (TypeError, ValueError):
        return None
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return inspect.Signature(bare)


def call_of(name: str, function: Any) -> str:
    """Returns a name with its parameters, such as "train(env, episodes=500)"."""
    return f"{name}{signature_of(function) or ''}"


def can_be_called(function: Any, /, *names: str, **keywords: Any) -> bool:
    """Returns whether the function takes positional arguments with these meanings, in this order.

    It may call them something else, but must not use these names in other places: with two
    arguments swapped a call would go through, and give a wrong result.
    """
    # A decorator may take other arguments than the function whose signature it shows.
    if (signature := signature_of(function)) is None or hasattr(function, "__wrapped__"):
        return callable(function)
    try:
        given = signature.bind(*names, **keywords).arguments
    except TypeError:
        return False
    return all(given.get(name, name) == name for name in names)
