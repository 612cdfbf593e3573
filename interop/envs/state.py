"""Walks the state that an object holds, to restore it later or to see whether it has changed."""

import random
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from numbers import Number
from pathlib import PurePath
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ...core.adapters.views import View
from ...core.game import Game

_PLAIN = type(None), str, bytes, int, float, Number, np.generic, range, slice, Enum, PurePath
_SHARED = type, ModuleType, np.dtype, frozenset, Game, View  # No play changes these.
_CONTAINERS = dict, list, deque, set
_GENERATORS = np.random.Generator, np.random.RandomState, random.Random
_LARGEST_ARRAY = 2**26  # Bytes. Anything larger is taken to be data that play does not write to.
_LIBRARIES = {
    "gymnasium",
    "knowwhen",
    "numba",
    "numpy",
    "stable_baselines3",
    "sb3_contrib",
    "torch",
}


def _package(thing: Any) -> str:
    return str(getattr(thing, "__module__", None) or "builtins").partition(".")[0]


def parts_of(root: Any, skipped: Iterable[Any] = (), into_code: bool = False) -> Iterator[Any]:
    """An object and all that it holds. `into_code` adds the variables that users' functions use."""
    seen, waiting = {id(one) for one in skipped}, [root]
    while waiting:
        thing = waiting.pop()
        if isinstance(thing, _PLAIN):
            yield thing
        elif id(thing) not in seen and not isinstance(thing, _SHARED):
            seen.add(id(thing))
            yield thing
            waiting += _held_by(thing, into_code)


def _held_by(thing: Any, into_code: bool) -> Iterable[Any]:
    if isinstance(thing, (*_CONTAINERS, tuple)):
        return thing.values() if isinstance(thing, dict) else thing
    if isinstance(thing, MethodType | partial | FunctionType | CellType):
        return _used_by(thing) if into_code else ()
    is_standard = _package(type(thing)) in sys.stdlib_module_names  # Such as a file or a logger.
    has_state = hasattr(thing, "__dict__") and not (is_standard or _package(type(thing)) == "numba")
    return [vars(thing)] if has_state or isinstance(thing, SimpleNamespace) else ()


def _used_by(code: Any) -> Iterable[Any]:
    if isinstance(code, MethodType):
        return code.__self__, code.__func__
    if isinstance(code, partial):
        return code.func, code.args, code.keywords
    if isinstance(code, CellType):
        with suppress(ValueError):  # It is empty.
            return [code.cell_contents]
    if not isinstance(code, FunctionType) or _package(code) in _LIBRARIES:
        return ()
    names = [code.__globals__[name] for name in code.__code__.co_names if name in code.__globals__]
    return *names, code.__closure__, code.__defaults__, vars(code)


def _generator_state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return (
        generator.get_state()
        if isinstance(generator, np.random.RandomState)
        else generator.getstate()
    )


def is_generator(thing: Any) -> bool:
    return isinstance(thing, _GENERATORS) and not isinstance(thing, random.SystemRandom)


def fingerprint(parts: Iterable[Any]) -> list[Any]:
    """Equal for two walks only if nothing that Python can see has changed between them."""

    def mark(thing: Any) -> Any:
        if isinstance(thing, np.ndarray):
            return thing.tobytes() if thing.nbytes < _LARGEST_ARRAY else None
        if is_generator(thing):
            state = _generator_state(thing)
            return [*map(mark, state)] if isinstance(thing, np.random.RandomState) else state
        if isinstance(thing, _PLAIN) or _package(type(thing)) == "itertools":
            return repr(thing)
        return len(thing) if isinstance(thing, _CONTAINERS) else type(thing)

    return [mark(thing) for thing in parts]


def undo_steps(parts: Iterable[Any]) -> list[Callable[[], object]]:
    """Calls that put these objects back as they are now, in place."""
    steps: list[Callable[[], object]] = []
    for thing in parts:
        if (
            isinstance(thing, np.ndarray)
            and thing.flags.writeable
            and thing.nbytes < _LARGEST_ARRAY
        ):
            steps.append(partial(np.copyto, thing, thing.copy()))
        elif isinstance(thing, dict):
            steps += [thing.clear, partial(thing.update, dict(thing))]
        elif isinstance(thing, list | deque | set):
            refill = thing.update if isinstance(thing, set) else thing.extend
            steps += [thing.clear, partial(refill, list(thing))]
        elif isinstance(thing, np.random.Generator):
            steps.append(partial(setattr, thing.bit_generator, "state", _generator_state(thing)))
        elif is_generator(thing):
            restore = thing.set_state if hasattr(thing, "set_state") else thing.setstate
            steps.append(partial(restore, _generator_state(thing)))
    return steps


def is_native(thing: Any) -> bool:
    """Whether it may stand for state outside Python, as in a physics engine."""
    if isinstance(
        thing, (*_PLAIN, *_CONTAINERS, *_GENERATORS, tuple, np.ndarray, CellType)
    ) or callable(thing):
        return False
    package = _package(type(thing))
    if package in sys.stdlib_module_names:
        return package in ("builtins", "ctypes")
    return not hasattr(thing, "__dict__")
