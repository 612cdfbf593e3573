"""Checks for options and arguments. Each returns the value as a plain Python type."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real

import numpy as np


def whole_number(name: str, value: object, lowest: int, highest: float = math.inf) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        result = int(value)
        if lowest <= result <= highest:
            return result
    allowed = f"from {lowest:,} to {highest:,}" if highest < math.inf else f"of {lowest:,} or more"
    raise ValueError(f"{name} must be a whole number {allowed}, not {value!r}")


def count_up_to(name: str, value: object, most: int = 10**18) -> int:
    """Checks for a whole number from 1 to `most`, which by default fits in compiled code."""
    if (result := whole_number(name, value, 1)) > most:
        raise ValueError(f"{name} may be at most {most:,}, not {result:,}")
    return result


def number(name: str, value: object, lowest: float = 0, highest: float = 1) -> float:
    if isinstance(value, Real) and not isinstance(value, bool):
        result = float(value)
        if lowest <= result <= highest:
            return result
    raise ValueError(f"{name} must be a number from {lowest:g} to {highest:g}, not {value!r}")


def flag(name: str, value: object) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ValueError(f"{name} must be True or False, not {value!r}")


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return str(value)
    raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def known_names(kind: str, owner: str, names: Iterable[str], known: Collection[str]) -> None:
    """Raises `TypeError` for the first name that is not known. `kind` is a word like "option"."""
    for name in names:
        if name not in known:
            # Python's own wording, which TorchRL looks for before it tries without the argument.
            raise TypeError(
                f"{owner} has no {kind} {name!r}; it has {', '.join(known) or 'none'} "
                f"(got an unexpected keyword argument {name!r})"
            )


def action_in(actions: int, value: object, first: int = 0) -> int:
    """Checks for one of `actions` actions, given as an int, a NumPy integer or a 0-d array."""
    last = first + actions - 1
    if isinstance(value, int | np.integer) and first <= value <= last:
        return int(value)
    array = np.asarray(value)
    if array.ndim == 0 and array.dtype.kind in "iub" and first <= array <= last:
        return int(array)
    raise ValueError(f"action must be a whole number from {first} to {last}, not {value!r}")
