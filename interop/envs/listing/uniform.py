"""`Uniform`, a lazy uniform draw. It has no value, and forks when it is compared or rounded."""

import math
import operator
from collections.abc import Callable, Hashable
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from .forks import FORKS, line_of_draw

CONTINUOUS = (
    "makes a continuous draw, which has endless values; draw from a list of values, "
    "or have the env simulated"
)
_SLIVER = 1e-13  # Chances that should sum to 1 leave a gap of up to this, by rounding.
_MOST_WHOLE_VALUES = 10_000
_NUMBERS = float, int, Real, Decimal, np.bool_
_REFLECTED: dict[np.ufunc, str] = {
    np.less: "__gt__",
    np.less_equal: "__ge__",
    np.greater: "__lt__",
    np.greater_equal: "__le__",
    np.add: "__radd__",
    np.subtract: "__rsub__",
    np.multiply: "__rmul__",
}


@lru_cache(maxsize=1024)
def _split_span(
    low: float, high: float, scale: float, shift: float, thresholds: Any
) -> tuple[list[float], list[float], float]:
    """Cuts the span from `low` to `high` wherever `shift + scale * u` meets a threshold.

    Returns the pieces' edges, their chances, and the chance of the slivers that are left out.
    """
    values = np.frombuffer(thresholds).tolist() if isinstance(thresholds, bytes) else thresholds
    cuts = {(value - shift) / scale for value in values}
    edges, dropped = [low], 0.0
    for cut in sorted(cut for cut in cuts if low < cut < high):
        if (gap := min(cut - edges[-1], high - cut)) > _SLIVER:
            edges.append(cut)
        else:
            dropped += gap / (high - low)
    edges.append(high)
    return edges, [(upper - lower) / (high - low) for lower, upper in pairwise(edges)], dropped


class Uniform:
    """Stands for `shift + scale * u`, where `u` is uniform on `span`, which comparisons narrow.

    It is no `float`, since compiled code would then read a value from it unnoticed.
    """

    __slots__ = "_line", "_scale", "_shift", "_span"

    def __init__(self, span: list[float], scale: float, shift: float, line: tuple[str, int]):
        self._span, self._scale, self._shift, self._line = span, scale, shift, line

    @staticmethod
    def draw() -> "Uniform":
        FORKS.has_drawn = True
        return Uniform([0.0, 1.0], 1.0, 0.0, line_of_draw())

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        FORKS.refuse(CONTINUOUS, self._line)

    def _as_float(self, other: Any) -> float:
        if not isinstance(other, _NUMBERS):
            self._refuse()
        return float(other)

    def _fork_at(self, thresholds: Hashable) -> float:
        """Forks over the pieces between these thresholds, and returns the middle of the piece."""
        edges, chances, dropped = _split_span(*self._span, self._scale, self._shift, thresholds)
        if dropped:
            FORKS.drop(dropped)
        piece = FORKS.pick_by_chance(chances)
        low, high = self._span[:] = edges[piece : piece + 2]
        return self._shift + self._scale * (low + high) / 2

    def _compare(self, compare: Callable[[Any, Any], Any], other: Any) -> Any:
        if isinstance(other, np.ndarray | list | tuple):
            thresholds = np.asarray(other, np.float64)
            return compare(self._fork_at(thresholds.tobytes()), thresholds)
        if other is self:  # NumPy's `searchsorted` asks this.
            return compare(0, 0)
        threshold = self._as_float(other)
        return compare(self._fork_at((threshold,)), threshold)

    def __lt__(self, other: Any) -> Any:
        return self._compare(operator.lt, other)

    def __gt__(self, other: Any) -> Any:
        return self._compare(operator.gt, other)

    def __le__(self, other: Any) -> Any:
        return self._compare(operator.le, other)

    def __ge__(self, other: Any) -> Any:
        return self._compare(operator.ge, other)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Uniform | np.ndarray):
            self._refuse()
        return False

    def _affine(self, scale: float, shift: float) -> Any:
        """Returns `shift + scale * self`, which shares this draw's span."""
        scale, shift = scale * self._scale, scale * self._shift + shift
        if not math.isfinite(scale + shift):
            self._refuse()
        return Uniform(self._span, scale, shift, self._line) if scale else shift

    def __add__(self, other: Any) -> Any:
        return self._affine(1, self._as_float(other))

    def __sub__(self, other: Any) -> Any:
        return self._affine(1, -self._as_float(other))

    def __rsub__(self, other: Any) -> Any:
        return self._affine(-1, self._as_float(other))

    def __mul__(self, other: Any) -> Any:
        return self._affine(self._as_float(other), 0)

    def __truediv__(self, other: Any) -> Any:
        return self._affine(1 / self._as_float(other), 0)

    def __neg__(self) -> Any:
        return self._affine(-1, 0)

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __floor__(self) -> int:
        low, high = sorted(self._shift + self._scale * edge for edge in self._span)
        if high - low > _MOST_WHOLE_VALUES:
            self._refuse()
        return math.floor(self._fork_at(range(math.ceil(low), math.ceil(high))))

    def __ceil__(self) -> int:
        return self.__floor__() + 1

    def __int__(self) -> int:
        whole = self.__floor__()
        return whole + (whole < 0)

    def __round__(self, digits: int | None = None) -> Any:
        whole = math.floor(self * 10 ** (digits or 0) + 0.5)
        return whole if digits is None else round(whole / 10**digits, digits)

    def __floordiv__(self, other: Any) -> float:
        return float(math.floor(self / other))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        """Handles `array < draw` and the like, for which NumPy calls this."""
        if ufunc not in _REFLECTED or method != "__call__" or keywords or operands[0] is self:
            self._refuse()
        return getattr(self, _REFLECTED[ufunc])(operands[0])

    def __deepcopy__(self, _: Any) -> "Uniform":
        return self

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):  # Such as `exp`, which NumPy looks for.
            self._refuse()
        raise AttributeError(name)

    __radd__, __rmul__, __trunc__ = __add__, __mul__, __int__
    __float__ = __hash__ = __repr__ = __format__ = _refuse
    __pow__ = __rpow__ = __rtruediv__ = __rfloordiv__ = __mod__ = __rmod__ = _refuse
