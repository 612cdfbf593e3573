"""The disk cache of compiled loops, keyed on all the code and constants that go into each loop.

Numba's own key covers only the loop's file, so it would miss an edit to a function or a constant
that the loop imports. Ours follows the names that the loop uses, and the classes of its arguments.
"""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from pickle import UnpicklingError
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.core.caching import FunctionCache, IndexDataCacheFile

_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}
_CONSTANTS = (int, float, complex, str, bytes, np.generic, np.dtype, Enum, type(None))


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Stores one loop's machine code. A damaged file is rebuilt, and a full disk is ignored."""

    def __init__(self, loop: FunctionType, settings: object) -> None:
        super().__init__(loop)
        self._settings = settings

    def load_overload(self, signature: object, context: object) -> object:
        self._select_file(signature)
        try:
            return super().load_overload(signature, context)
        except Exception:  # A file that was cut short fails to unpickle in many ways.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: object, result: object) -> None:
        self._select_file(signature)
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(signature, result)

    def _select_file(self, signature: object) -> None:
        """Uses a file per key, so that parallel processes cannot mix up their entries."""
        key = fingerprint(sys.version, self._settings, self._py_func, signature)
        name = f"{self._py_func.__name__}-{key}"
        self._cache_file = IndexDataCacheFile(self._cache_path, name, source_stamp=key)


def fingerprint(*values: object) -> str:
    """Returns a hash of these values and of all the code and constants that they refer to.

    It reads what is loaded, and not the files, which may have been edited since their import.
    Comments, line numbers and the text of docstrings do not count.
    """
    return hashlib.sha256(repr(list(_describe(values, set()))).encode()).hexdigest()[:20]


def _describe(value: Any, seen: set[object]) -> Iterator[object]:
    """Yields everything about a value that could change the code that is compiled from it."""
    yield type(value).__name__  # This is all for a list or a dict, which Numba cannot freeze.
    if isinstance(value, _CONSTANTS):
        yield value
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, tuple | frozenset):
        yield len(value), getattr(value, "_fields", None)
        for item in value if isinstance(value, tuple) else sorted(value, key=repr):
            yield from _describe(item, seen)
    elif isinstance(value, types.BaseTuple):
        yield from _describe((getattr(value, "instance_class", None), *value), seen)
    elif isinstance(value, types.Type):
        yield value
    elif isinstance(value, FunctionType | type):
        yield value.__module__, value.__qualname__
        if value not in seen and not _is_library(value.__module__):
            seen.add(value)
            parts = _class_parts(value) if isinstance(value, type) else _function_parts(value)
            yield from _describe(parts, seen)
    elif hasattr(value, "__wrapped__"):  # One of Numba's intrinsics or dispatchers.
        yield getattr(value, "targetoptions", None)
        yield from _describe(value.__wrapped__, seen)
    else:
        yield getattr(value, "__name__", None)  # A module, or a function written in C.


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def _class_parts(cls: type) -> tuple[object, ...]:
    members = tuple((name, member) for name, member in vars(cls).items() if name[0] != "_")
    defaults = tuple(getattr(cls, "_field_defaults", {}).items())
    return getattr(cls, "_fields", None), defaults, members, cls.__bases__


def _function_parts(function: FunctionType) -> tuple[object, ...]:
    return (
        repr(vars(function).get("jit_options")),
        function.__defaults__,
        tuple(cell.cell_contents for cell in function.__closure__ or ()),
        _code_parts(function.__code__, function),
    )


def _code_parts(code: CodeType, function: FunctionType) -> tuple[object, ...]:
    constants = tuple(
        _code_parts(constant, function) if isinstance(constant, CodeType) else constant
        for constant in code.co_consts
        if not (isinstance(constant, str) and constant == function.__doc__)
    )
    used = tuple(_look_up(code.co_names, function.__globals__))
    return code.co_code, code.co_varnames, code.co_names, constants, used


def _look_up(names: tuple[str, ...], namespace: dict[str, Any]) -> Iterator[object]:
    """Yields the values that these names have in a module, and in our modules that it imports."""
    for name in names:
        value = namespace.get(name)
        yield value
        if isinstance(value, ModuleType) and not _is_library(value.__name__):
            yield tuple(_look_up(tuple(other for other in names if other != name), vars(value)))
