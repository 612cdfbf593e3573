"""Loops that run in Python until they have had enough work to repay compiling them."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from .jit import Returned, in_python, kernel

MOST_PYTHON_WORK = 250_000  # Array items per loop, which take some tens of milliseconds.
_WORK_OF_A_CALL = 100
_work_done: Counter[object] = Counter()


def lazy_kernel(
    loop: Callable[..., Returned], *structs: object, passes: int = 1
) -> Callable[..., Returned]:
    """Returns a `kernel` that runs in Python until this process has given it much work.

    The loop may go over its arrays about `passes` times. It must give the same bits in Python as
    when it is compiled, so it cannot call BLAS, or mix a float32 with a Python number.
    """
    variant = loop, *map(type, structs)

    def run(*arguments: object) -> Returned:
        if _work_done[variant] <= MOST_PYTHON_WORK:
            _work_done[variant] += _WORK_OF_A_CALL + passes * _count_items((structs, arguments))
        if _work_done[variant] <= MOST_PYTHON_WORK:
            return in_python(loop, *structs, *arguments)
        return kernel(loop, *structs)(*arguments)

    return run


def _count_items(value: object) -> int:
    if isinstance(value, tuple):
        return sum(map(_count_items, value))
    return value.size if isinstance(value, np.ndarray) else 0
