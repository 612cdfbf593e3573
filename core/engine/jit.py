"""How rules and strategies get compiled, and how generic loops over them stay cached.

Rules and strategies are named tuples marked `@jit_struct`, whose methods compiled code can call.
A generic loop is a plain function; `kernel(loop, rules)` compiles it once per kind of struct.
Compiled code never allocates, which lets it run without Numba's reference counting.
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

_LEAN = {"_nrt": False, "error_model": "numpy"}
_INLINED = {**_LEAN, "forceinline": True}
_OWN_SOURCE = Path(__file__).read_bytes()  # It decides how every loop is compiled.


class StructType(types.NamedTuple):  # type: ignore[misc]
    """A type of our own, so that our methods never shadow the fields of users' named tuples."""


extending.register_model(StructType)(extending.models.TupleModel)
extending.unbox(StructType)(unbox_tuple)
_exposed_methods: set[str] = set()


class Constant(int):
    """An argument of a `fixed_kernel` that is compiled in, once per value."""


extending.typeof_impl.register(Constant)(lambda value, _context: types.literal(int(value)))


def compiled(function: Function) -> Function:
    """Let compiled code call `function`."""
    return _register(function, **_INLINED)


def compiled_apart(function: Function) -> Function:
    """`compiled` for a long function, which would be slow to compile into each of its callers."""
    return _register(function, **_LEAN, forceinline=False)


def compiled_estimate(function: Function) -> Function:
    """`compiled`, but free to fuse operations on floats, so the last bits depend on the CPU."""
    return _register(function, **_INLINED, fastmath={"contract"})


def _register(function: Function, **options: object) -> Function:
    vars(function)["jit_options"] = options  # For the cache's key.
    return cast(Function, extending.register_jitable(**options)(function))


def jit_struct(cls: Class) -> Class:
    """Let compiled code take this named tuple and call its methods.

    Methods that share a name must take the same number of arguments in every struct.
    """
    extending.typeof_impl.register(cls)(_type_of_struct)
    for name, method in vars(cls).items():
        if isinstance(method, FunctionType) and name[0] != "_" and name not in _exposed_methods:
            _expose(name, method)
    return cls


def constant_jit_struct(cls: Class) -> Class:
    """A struct whose instances are all equal, so its whole numbers are compiled in as constants."""
    return jit_struct_with_constants(*cls._fields)(cls)  # type: ignore[attr-defined]


def jit_struct_with_constants(*names: str) -> Callable[[Class], Class]:
    """A struct that has the whole numbers in these fields compiled in, once per set of values.

    Only `fixed_kernel` may take it, as Numba's own dispatch would reuse the first values it saw.
    """

    def register(cls: Class) -> Class:
        jit_struct(cls)
        extending.typeof_impl.register(cls)(partial(_type_of_struct, constants=names))
        return cls

    return register


def kernel(loop: Callable[..., Returned], *structs: object) -> Callable[..., Returned]:
    """Compile `loop` for these structs and fix them as its first arguments."""
    return partial(
        _dispatcher(loop, "_".join(type(struct).__name__ for struct in structs)), *structs
    )


def fixed_kernel(
    loop: Callable[..., Returned], rules: object, examples: tuple[object, ...]
) -> Callable[..., Returned]:
    """A `kernel` for arguments of just these types. It does not check them, which saves 2 µs."""
    if numba.config.DISABLE_JIT:
        return kernel(loop, rules)
    signature = tuple(map(numba.typeof, (rules, *examples)))
    variant = f"{type(rules).__name__}_{zlib.crc32(repr(signature).encode()):x}"
    return partial(_dispatcher(loop, variant).compile(signature), rules)


def _type_of_struct(value: Any, _context: object, constants: tuple[str, ...] = ()) -> StructType:
    kinds = [
        types.literal(item) if name in constants and isinstance(item, int) else numba.typeof(item)
        for name, item in zip(value._fields, value, strict=True)
    ]
    return StructType(kinds, type(value))


def _expose(name: str, example: FunctionType) -> None:
    @wraps(example, assigned=())
    def choose(self: StructType, *_arguments: object) -> object:
        return getattr(self.instance_class, name, None)

    extending.overload_method(StructType, name, strict=False, jit_options=_INLINED)(choose)
    _exposed_methods.add(name)


@cache
def _dispatcher(loop: FunctionType, variant: str) -> Any:
    if numba.config.DISABLE_JIT:
        return partial(in_python, loop)
    # Numba names the machine code after the function, so each variant needs a name of its own.
    copy = FunctionType(loop.__code__, loop.__globals__, loop.__name__)
    copy.__qualname__ = f"{loop.__name__}_{variant}"
    dispatcher = numba.njit(copy, nogil=True, no_cfunc_wrapper=True, **_LEAN)
    compiler = dispatcher._compiler  # It is called only for what the cache does not have.
    compiler.compile = _compiling()(compiler.compile)
    with suppress(RuntimeError):  # Neither the install nor the user's cache folder is writable.
        dispatcher._cache = KernelCache(copy, _OWN_SOURCE)
    return dispatcher


@contextmanager
def _compiling() -> Iterator[None]:
    """Tell the user, and pause the garbage collector, which would add a tenth to the wait."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with status_line("knowwhen is compiling, on first use only"):
            yield
    finally:
        if was_collecting:
            gc.enable()


def in_python(loop: Callable[..., Returned], *arguments: object) -> Returned:
    """Run a loop uncompiled, with the same results."""
    with np.errstate(all="ignore"):  # Compiled code never warns, and random streams wrap around.
        result = loop(*arguments)
    parts = result if isinstance(result, tuple) else [result]
    plain = [part.item() if isinstance(part, np.generic) else part for part in parts]
    return cast(Returned, tuple(plain) if isinstance(result, tuple) else plain[0])


def thread_count() -> int:
    """How many threads may run kernels: one per core, unless `NUMBA_NUM_THREADS` says fewer."""
    return int(numba.config.NUMBA_NUM_THREADS)
