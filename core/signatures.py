"""The parameters of users' functions and classes."""

import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

from .checks import flag, known_names

_WORDS_FOR_FALSE = "no", "n", "off", "false", "f"


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Evaluates no annotation: from Python 3.14 on, one may name what was never imported."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.STRING).parameters
    return inspect.signature(function).parameters


def check_options(owner: str, maker: Callable[..., Any], options: Mapping[str, Any]) -> None:
    """Refuse an option that `maker` lacks, and a word such as "no" that it would take for True."""
    if (signature := signature_of(maker)) is None:
        return
    parameters = signature.parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        known_names("option", owner, options, parameters)
    for name, value in options.items():
        is_switch = name in parameters and isinstance(parameters[name].default, bool)
        if is_switch and isinstance(value, str) and value.lower() in _WORDS_FOR_FALSE:
            flag(name, value)


def signature_of(thing: Any) -> inspect.Signature | None:
    """It has no annotations, and is None for what cannot be called or does not tell."""
    try:
        parameters = parameters_of(thing).values()
    except (TypeError, ValueError):
        return None
    return inspect.Signature([one.replace(annotation=one.empty) for one in parameters])


def call_of(name: str, thing: Any) -> str:
    """Such as "train(env, episodes=500)"."""
    return f"{name}{signature_of(thing) or ''}"


def can_be_called(function: Any, /, *names: str, **keywords: Any) -> bool:
    """Whether it takes arguments of these names in this order, under those names or others.

    With two of them swapped a call would go through, and give a wrong result.
    """
    # A decorator may take other arguments than the function whose signature it shows.
    if (signature := signature_of(function)) is None or hasattr(function, "__wrapped__"):
        return callable(function)
    try:
        given = signature.bind(*names, **keywords).arguments
    except TypeError:
        return False
    return all(given.get(name, name) == name for name in names)
