"""Decorators and functions that compile rules, strategies and loops with Numba.

A *struct* is a named tuple marked `@jit_struct`, whose methods compiled code can call. Rules and
strategies are structs. A *kernel* is a plain function that is compiled and cached once per class
of struct. Compiled code never allocates, which lets it run without Numba's reference counting.
"""

import gc
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import extending, types
from numba.core.boxing import unbox_tuple

from ..progress import status_line
from .cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)
Returned = TypeVar("Returned")

_JIT_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_INLINED = {**_JIT_OPTIONS, "forceinline": True}
_OWN_SOURCE = Path(__file__).read_bytes()  # In every cache key: it decides how loops compile.


class StructType(types.NamedTuple):  # type: ignore[misc]
    """The Numba type of structs. It keeps their methods from hiding other named tuples' fields."""


extending.register_model(StructType)(extending.models.TupleModel)
extending.unbox(StructType)(unbox_tuple)
_exposed_methods: set[str] = set()


class Constant(int):
    """An argument of a `fixed_kernel` that is compiled in, once per value."""


extending.typeof_impl.register(Constant)(lambda value, _context: types.literal(int(value)))


def compiled(function: Function) -> Function:
    """Lets compiled code call `function`, which is inlined into each caller."""
    return _register(function, **_INLINED)


def compiled_apart(function: Function) -> Function:
    """Is like `compiled`, but does not inline the function, which is slow for a long one."""
    return _register(function, **_JIT_OPTIONS, forceinline=False)


def compiled_estimate(function: Function) -> Function:
    """Is like `compiled`, but allows fused multiply-adds, so the last bits depend on the CPU."""
    return _register(function, **_INLINED, fastmath={"contract"})


def _register(function: Function, **options: object) -> Function:
    vars(function)["jit_options"] = options  # For the cache's key.
    return cast(Function, extending.register_jitable(**options)(function))


def jit_struct(cls: Class) -> Class:
    """Lets compiled code take this named tuple and call its methods.

    Methods that share a name must take the same number of arguments in every struct.
    """
    extending.typeof_impl.register(cls)(_type_of_struct)
    for name, method in vars(cls).items():
        if isinstance(method, FunctionType) and name[0] != "_" and name not in _exposed_methods:
            _expose_method(name, method)
    return cls


def constant_jit_struct(cls: Class) -> Class:
    """Marks a struct whose instances are all equal, and compiles its integers in as constants."""
    return jit_struct_with_constants(*cls._fields)(cls)  # type: ignore[attr-defined]


def jit_struct_with_constants(*names: str) -> Callable[[Class], Class]:
    """Marks a struct whose named integer fields are compiled in, once per set of values.

    Only `fixed_kernel` may take it, as Numba's own dispatch would reuse the first values it saw.
    """

    def register(cls: Class) -> Class:
        jit_struct(cls)
        extending.typeof_impl.register(cls)(partial(_type_of_struct, constants=names))
        return cls

    return register


def kernel(loop: Callable[..., Returned], *structs: object) -> Callable[..., Returned]:
    """Returns `loop` compiled for these structs, with them bound as its first arguments."""
    return partial(
        _dispatcher(loop, "_".join(type(struct).__name__ for struct in structs)), *structs
    )


def fixed_kernel(
    loop: Callable[..., Returned], rules: object, examples: tuple[object, ...]
) -> Callable[..., Returned]:
    """Returns a `kernel` for just the types of `examples`. It skips the check, to save 2 µs."""
    if numba.config.DISABLE_JIT:
        return kernel(loop, rules)
    signature = tuple(map(numba.typeof, (rules, *examples)))
    variant = f"{type(rules).__name__}_{zlib.crc32(repr(signature).encode()):x}"
    return partial(_dispatcher(loop, variant).compile(signature), rules)


def _type_of_struct(value: Any, _context: object, constants: tuple[str, ...] = ()) -> StructType:
    field_types = [
        types.literal(item) if name in constants and isinstance(item, int) else numba.typeof(item)
        for name, item in zip(value._fields, value, strict=True)
    ]
    return StructType(field_types, type(value))


def _expose_method(name: str, example: FunctionType) -> None:
    """Makes `struct.name(...)` in compiled code call the method of that struct's own class."""

    @wraps(example, assigned=())
    def method_of(self: StructType, *_arguments: object) -> object:
        return getattr(self.instance_class, name, None)

    extending.overload_method(StructType, name, strict=False, jit_options=_INLINED)(method_of)
    _exposed_methods.add(name)


@cache
def _dispatcher(loop: FunctionType, variant: str) -> Any:
    """Returns Numba's dispatcher for one variant of a loop, with our disk cache in place."""
    if numba.config.DISABLE_JIT:
        return partial(in_python, loop)
    # Numba names the machine code after the function, so each variant needs a name of its own.
    copy = FunctionType(loop.__code__, loop.__globals__, loop.__name__)
    copy.__qualname__ = f"{loop.__name__}_{variant}"
    dispatcher = numba.njit(copy, nogil=True, no_cfunc_wrapper=True, **_JIT_OPTIONS)
    compiler = dispatcher._compiler  # It is called only for what the cache does not have.
    compiler.compile = _compiling()(compiler.compile)
    with suppress(RuntimeError):  # Neither the install nor the user's cache folder is writable.
        dispatcher._cache = KernelCache(copy, _OWN_SOURCE)
    return dispatcher


@contextmanager
def _compiling() -> Iterator[None]:
    """Shows a status line, and pauses the garbage collector, which adds a tenth to the wait."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with status_line("knowwhen is compiling, on first use only"):
            yield
    finally:
        if was_collecting:
            gc.enable()


def in_python(loop: Callable[..., Returned], *arguments: object) -> Returned:
    """Runs a loop without compiling it, and returns Python numbers as compiled code does."""
    with np.errstate(all="ignore"):  # Compiled code never warns, and random streams wrap around.
        result = loop(*arguments)
    parts = result if isinstance(result, tuple) else [result]
    plain = [part.item() if isinstance(part, np.generic) else part for part in parts]
    return cast(Returned, tuple(plain) if isinstance(result, tuple) else plain[0])


def thread_count() -> int:
    """Returns how many threads may run kernels: one per core, or else `NUMBA_NUM_THREADS`."""
    return int(numba.config.NUMBA_NUM_THREADS)
