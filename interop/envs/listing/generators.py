"""Stand-ins for the random generators of NumPy and Python, which fork where those would draw."""

import math
import operator
import os
import random
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from itertools import count
from typing import Any, NoReturn

import numpy as np
from gymnasium.utils import seeding

from .forks import FORKS, MOST_WAYS, NEGLIGIBLE
from .uniform import CONTINUOUS, Uniform

_OWN_GENERATOR = "draw from self.np_random, or from the random or numpy.random module"
_NOT_CONTINUOUS = "bytes", "get_state", "hypergeometric", "negative_binomial", "permuted", "spawn"


def _many(draw: Callable[..., Any], size: Any, dtype: Any, *parameters: Any) -> Any:
    """One draw, or an array of them, with the parameters broadcast as NumPy does it."""
    are_scalars = all(isinstance(value, int | float | np.number) for value in parameters)
    if size is None and (are_scalars or not any(map(np.ndim, parameters))):
        return draw(*parameters)
    shape = np.broadcast_shapes(*map(np.shape, parameters)) if size is None else size
    drawn = np.empty(shape, dtype)
    columns = [np.broadcast_to(value, drawn.shape).ravel().tolist() for value in parameters]
    for FORKS.part in range(drawn.size):
        drawn.flat[FORKS.part] = draw(*(column[FORKS.part] for column in columns))
    FORKS.part = 0
    return drawn


def _without_replacement(weights: Sequence[float], size: int, are_counts: bool) -> list[int]:
    """Indices, drawn one after another. With `are_counts`, each may come as often as it counts."""
    left, drawn, chance = list(weights), [], 1.0
    for FORKS.part in range(size):
        drawn.append(index := FORKS.pick_by(left))
        chance *= left[index] / sum(left)
        left[index] = left[index] - 1 if are_counts else 0
        if are_counts and chance * MOST_WAYS < 1:
            FORKS.refuse(
                f"puts {size:,} things in a random order, and the orders are too many to try; "
                "draw each when it is needed, or write the game as a knowwhen.Problem"
            )
    FORKS.part = 0
    return drawn


def _shuffled(items: Sequence[Any]) -> list[Any]:
    """Equal numbers or strings are not told apart, and their order beforehand is forgotten."""
    kinds, counts = list(items), [1] * len(items)
    if len({*map(type, kinds)}) == 1 and isinstance(kinds[0], int | float | str | np.number):
        kinds, counts = map(list, zip(*sorted(Counter(kinds).items()), strict=True))
    return [kinds[index] for index in _without_replacement(counts, len(items), True)]


def _chance(value: Any) -> float:
    if not 0 <= (chance := float(value)) <= 1:
        raise ValueError(f"a probability must be from 0 to 1, not {value}")
    return chance


def _binomial(trials: Any, success: Any) -> int:
    trials, success = int(trials), _chance(success)
    if success in (0, 1):
        return int(trials * success)
    return FORKS.pick_by(_binomial_chances(trials, success))


@lru_cache(maxsize=256)
def _binomial_chances(trials: int, success: float) -> list[float]:
    if trials > 1000:
        FORKS.refuse(f"draws one of {trials:,} values, which are too many to try")
    return [
        math.comb(trials, hits) * success**hits * (1 - success) ** (trials - hits)
        for hits in range(trials + 1)
    ]


def _endless(chances: Sequence[float]) -> int:
    """A count with no upper bound, whose tail has been cut off."""
    FORKS.drop(chances[-1])
    return FORKS.pick_by(chances)


@lru_cache(maxsize=256)
def _poisson_chances(mean: float) -> list[float]:
    if mean > 700:  # Its first chance would underflow.
        FORKS.refuse(f"draws a count with a mean of {mean:g}, whose values are too many to try")
    chances = [math.exp(-mean)]
    for events in count(1):
        if events > mean and chances[-1] < NEGLIGIBLE:
            break
        chances.append(chances[-1] * mean / events)
    return chances


@lru_cache(maxsize=256)
def _geometric_chances(success: float) -> list[float]:
    if success < 1e-3:
        FORKS.refuse(f"draws a wait for a chance of {success:g}, whose values are too many to try")
    longest = 1 if success == 1 else math.ceil(math.log(NEGLIGIBLE, 1 - success))
    return [success * (1 - success) ** failures for failures in range(longest + 1)]


def _between(low: Any, high: Any) -> int:
    if (ways := int(high) - int(low)) < 1:
        raise ValueError(f"there is no whole number from {low} that is less than {high}")
    return int(low) + FORKS.pick(ways)


def _no_fixed_seed(seed: Any = None, *_: Any, **named: Any) -> None:
    if seed is not None or named.get("a") is not None:
        FORKS.refuse(
            "seeds a generator anew in play, so its draws repeat and are not random; "
            "seed it only when reset is given a seed"
        )


class _StandIn:
    def __reduce__(self) -> NoReturn:
        FORKS.refuse(f"copies a generator, so that its draws would repeat; {_OWN_GENERATOR}")


class _NumpyDraws(_StandIn):
    """What `Generator` and `RandomState` have in common."""

    def random(self, size: Any = None, dtype: Any = None) -> Any:
        return _many(Uniform.draw, size, object)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return _many(lambda low, high: low + (high - low) * Uniform.draw(), size, object, low, high)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return _many(_binomial, size, np.int64, n, p)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return _many(lambda mean: _endless(_poisson_chances(float(mean))), size, np.int64, lam)

    def geometric(self, p: Any, size: Any = None) -> Any:
        return _many(lambda p: 1 + _endless(_geometric_chances(_chance(p))), size, np.int64, p)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        if size is not None:
            rows = [self.multinomial(n, pvals) for _ in range(np.prod(size))]
            return np.reshape(rows, (*np.atleast_1d(size), -1))
        counts, left, rest = [], operator.index(n), 1.0
        for chance in map(_chance, pvals[:-1]):  # As in NumPy, the last takes what remains.
            is_all = chance > rest - 1e-15
            counts.append(left if is_all else _binomial(left, chance / rest))
            left, rest = left - counts[-1], rest - chance
        return np.array([*counts, left])

    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0
    ) -> Any:
        values = np.asarray(a)
        ways = values.shape[axis] if values.ndim else operator.index(values.item())
        weights = None if p is None else np.asarray(p, np.float64).tolist()
        if weights and (len(weights) != ways or min(weights) < 0 or abs(sum(weights) - 1) > 1e-3):
            raise ValueError("p must have a probability for each value, with a sum of 1")
        if replace or size is None:
            draw = partial(FORKS.pick_by, weights) if weights else partial(_between, 0, ways)
            index = _many(draw, size, np.int64)
        else:
            drawn = _without_replacement(weights or [1] * ways, int(np.prod(size)), not weights)
            index = np.array(drawn, np.int64).reshape(size)
        return values.take(index, axis) if values.ndim else index

    def shuffle(self, x: Any, axis: int = 0) -> None:
        if isinstance(x, np.ndarray):
            rows = x.swapaxes(0, axis)
            rows[...] = _shuffled(list(rows.copy()))
        else:
            for index, item in enumerate(_shuffled(x)):
                x[index] = item

    def permutation(self, x: Any, axis: int = 0) -> Any:
        values = np.array(x) if np.ndim(x) else np.arange(x)
        self.shuffle(values, axis)
        return values


class _Generator(_NumpyDraws, np.random.Generator):  # type: ignore[misc]
    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: Any = 0
    ) -> Any:
        low, high = (0, low) if high is None else (low, high)
        drawn = _many(lambda low, high: _between(low, int(high) + endpoint), size, dtype, low, high)
        if isinstance(drawn, np.ndarray):
            return drawn
        return dtype(drawn) if isinstance(dtype, type) else np.dtype(dtype).type(drawn)


class _RandomState(_NumpyDraws, np.random.RandomState):
    random_sample = _NumpyDraws.random
    seed = staticmethod(_no_fixed_seed)

    def rand(self, *shape: int) -> Any:
        return self.random(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return GENERATOR.integers(low, high, size, dtype)


class _Random(_StandIn, random.Random):
    """Python's other draws are all written in terms of these."""

    seed: Any = staticmethod(_no_fixed_seed)

    def random(self) -> Any:
        return Uniform.draw()

    def _randbelow(self, ways: int) -> int:
        return FORKS.pick(ways)

    def getrandbits(self, bits: int, /) -> int:
        return FORKS.pick(2**bits)

    def shuffle(self, x: Any) -> None:
        GENERATOR.shuffle(x)


def _refuser(why: str) -> Callable[..., NoReturn]:
    return lambda *_, **__: FORKS.refuse(why)


def _refuse_the_rest(stand_in: type, real: type) -> None:
    """No method is left to draw in earnest."""
    for name in dir(real):
        method = getattr(real, name)
        if not name.startswith("_") and callable(method) and getattr(stand_in, name) is method:
            unknown = f"calls {name}, which cannot be followed; use integers, choice or random"
            setattr(stand_in, name, _refuser(unknown if name in _NOT_CONTINUOUS else CONTINUOUS))


_refuse_the_rest(_Generator, np.random.Generator)
_refuse_the_rest(_RandomState, np.random.RandomState)
GENERATOR, _LEGACY, _PYTHON = _Generator(np.random.PCG64(0)), _RandomState(0), _Random()
STAND_INS = GENERATOR, _LEGACY, _PYTHON
_BY_CLASS: dict[type, Any] = {
    np.random.Generator: GENERATOR,
    np.random.RandomState: _LEGACY,
    random.Random: _PYTHON,
    random.SystemRandom: _PYTHON,
}
_listing = threading.local()


def _while_listing(stand_in: Callable[..., Any], real: Any) -> Any:
    """Other threads get the real thing, and so does whoever still holds this afterwards."""

    def call(*arguments: Any, **named: Any) -> Any:
        return (stand_in if getattr(_listing, "is_on", False) else real)(*arguments, **named)

    if not isinstance(real, type):
        return call

    class Metaclass(type):
        def __call__(cls, *arguments: Any, **named: Any) -> Any:
            return (call if cls is proxy else super().__call__)(*arguments, **named)

        def __instancecheck__(cls, thing: Any) -> bool:
            return isinstance(thing, real) if cls is proxy else super().__instancecheck__(thing)

    proxy = Metaclass(real.__name__, (real,), {})
    return proxy


def _maker(real: Callable[..., Any], unseeded: Any) -> Any:
    """A generator that is made from a seed is no source of chance, so it stays a real one."""

    def make(seed: Any = None) -> Any:
        return unseeded if seed is None else real(seed)

    return _while_listing(make, real)


_ENTROPY = _refuser(f"takes random numbers from the operating system; {_OWN_GENERATOR}")
_BY_ID = {
    id(real): stand_in
    for real, stand_in in [
        (np.random.default_rng, _maker(np.random.default_rng, GENERATOR)),
        (np.random.RandomState, _maker(np.random.RandomState, _LEGACY)),
        (random.Random, _maker(random.Random, _PYTHON)),
        (seeding.np_random, _maker(seeding.np_random, (GENERATOR, 0))),
        (np.random.seed, _while_listing(_no_fixed_seed, np.random.seed)),
        (os.urandom, _while_listing(_ENTROPY, os.urandom)),
    ]
}


def stand_in_for(value: Any) -> Any:
    """What replaces a generator, one of its methods or a maker of them. Anything else stays."""
    if found := _BY_CLASS.get(type(value)) or _BY_ID.get(id(value)):
        return found
    if callable(value) and not isinstance(value, type):
        with suppress(AttributeError):
            if owner := _BY_CLASS.get(type(object.__getattribute__(value, "__self__"))):
                return _while_listing(getattr(owner, value.__name__), value)
    return value


@contextmanager
def modules_forking() -> Iterator[None]:
    """In this thread, the functions of `random` and `numpy.random` fork."""
    with ExitStack() as undo:
        for module in random, np.random, seeding, os:
            for name, real in list(vars(module).items()):
                if callable(real) and (stand_in := stand_in_for(real)) is not real:
                    undo.callback(setattr, module, name, real)
                    setattr(module, name, stand_in)
        bits = vars(np.random.bit_generator)  # This seeds each new generator that is given no seed.
        undo.callback(bits.update, randbits=bits["randbits"])
        bits["randbits"] = _while_listing(_ENTROPY, bits["randbits"])
        undo.callback(setattr, _listing, "is_on", False)
        _listing.is_on = True
        yield
