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

from .forks import FORKS, MOST_BRANCHES, NEGLIGIBLE
from .uniform import CONTINUOUS, Uniform

_OWN_GENERATOR = "draw from self.np_random, or from the random or numpy.random module"
# The methods that have no stand-in are continuous draws, apart from these.
_NOT_CONTINUOUS = "bytes", "get_state", "hypergeometric", "negative_binomial", "permuted", "spawn"


def _broadcast(draw: Callable[..., Any], size: Any, dtype: Any, *parameters: Any) -> Any:
    """Returns one draw or an array of them, with the parameters broadcast as NumPy does it."""
    are_scalars = all(isinstance(value, int | float | np.number) for value in parameters)
    if size is None and (are_scalars or not any(map(np.ndim, parameters))):
        return draw(*parameters)
    shape = np.broadcast_shapes(*map(np.shape, parameters)) if size is None else size
    drawn = np.empty(shape, dtype)
    columns = [np.broadcast_to(value, drawn.shape).ravel().tolist() for value in parameters]
    for index in range(drawn.size):
        FORKS.array_index = index
        drawn.flat[index] = draw(*(column[index] for column in columns))
    FORKS.array_index = 0
    return drawn


def _without_replacement(weights: Sequence[float], size: int, are_counts: bool) -> list[int]:
    """Draws `size` indices in turn. With `are_counts`, a weight is an index's number of copies."""
    left, drawn, chance = list(weights), [], 1.0
    for position in range(size):
        FORKS.array_index = position
        drawn.append(index := FORKS.pick_by_weight(left))
        chance *= left[index] / sum(left)
        left[index] = left[index] - 1 if are_counts else 0
        if are_counts and chance * MOST_BRANCHES < 1:
            FORKS.refuse(
                f"puts {size:,} things in a random order, and the orders are too many to try; "
                "draw each when it is needed, or write the game as a knowwhen.Problem"
            )
    FORKS.array_index = 0
    return drawn


def _shuffled(items: Sequence[Any]) -> list[Any]:
    """Returns the items in a random order. Equal numbers or strings share a branch of a fork."""
    distinct, counts = list(items), [1] * len(items)
    if len({*map(type, distinct)}) == 1 and isinstance(distinct[0], int | float | str | np.number):
        distinct, counts = map(list, zip(*sorted(Counter(distinct).items()), strict=True))
    return [distinct[index] for index in _without_replacement(counts, len(items), True)]


def _probability(value: Any) -> float:
    if not 0 <= (chance := float(value)) <= 1:
        raise ValueError(f"a probability must be from 0 to 1, not {value}")
    return chance


def _binomial(trials: Any, success: Any) -> int:
    trials, success = int(trials), _probability(success)
    if success in (0, 1):
        return int(trials * success)
    return FORKS.pick_by_weight(_binomial_chances(trials, success))


@lru_cache(maxsize=256)
def _binomial_chances(trials: int, success: float) -> list[float]:
    if trials > 1000:
        FORKS.refuse(f"draws one of {trials:,} values, which are too many to try")
    return [
        math.comb(trials, hits) * success**hits * (1 - success) ** (trials - hits)
        for hits in range(trials + 1)
    ]


def _poisson(mean: Any) -> int:
    chances = _poisson_chances(float(mean))
    FORKS.drop(chances[-1])  # The tail is cut off there.
    return FORKS.pick_by_weight(chances)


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


def _geometric(success: Any) -> int:
    chances = _geometric_chances(_probability(success))
    FORKS.drop(chances[-1])
    return 1 + FORKS.pick_by_weight(chances)


@lru_cache(maxsize=256)
def _geometric_chances(success: float) -> list[float]:
    if success < 1e-3:
        FORKS.refuse(f"draws a wait for a chance of {success:g}, whose values are too many to try")
    longest = 1 if success == 1 else math.ceil(math.log(NEGLIGIBLE, 1 - success))
    return [success * (1 - success) ** failures for failures in range(longest + 1)]


def _integer(low: Any, high: Any, endpoint: bool = False) -> int:
    if (width := int(high) + endpoint - int(low)) < 1:
        raise ValueError(f"there is no whole number from {low} up to {high}")
    return int(low) + FORKS.pick_uniform(width)


def _refuse_seed(seed: Any = None, *_: Any, **keywords: Any) -> None:
    """Stands in for `seed`, whose argument is called `a` in Python's `random`."""
    if seed is not None or keywords.get("a") is not None:
        FORKS.refuse(
            "seeds a generator anew in play, so its draws repeat and are not random; "
            "seed it only when reset is given a seed"
        )


class _StandIn:
    def __reduce__(self) -> NoReturn:
        FORKS.refuse(f"copies a generator, so that its draws would repeat; {_OWN_GENERATOR}")


class _NumpyDraws(_StandIn):
    """The methods that NumPy's `Generator` and `RandomState` have in common."""

    def random(self, size: Any = None, dtype: Any = None) -> Any:
        return _broadcast(Uniform.draw, size, object)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        def draw(low: float, high: float) -> Any:
            return low + (high - low) * Uniform.draw()

        return _broadcast(draw, size, object, low, high)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return _broadcast(_binomial, size, np.int64, n, p)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return _broadcast(_poisson, size, np.int64, lam)

    def geometric(self, p: Any, size: Any = None) -> Any:
        return _broadcast(_geometric, size, np.int64, p)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        if size is not None:
            rows = [self.multinomial(n, pvals) for _ in range(np.prod(size))]
            return np.reshape(rows, (*np.atleast_1d(size), -1))
        counts, trials, chance_left = [], operator.index(n), 1.0
        for chance in map(_probability, pvals[:-1]):  # As in NumPy, the last takes what remains.
            takes_all = chance > chance_left - 1e-15
            counts.append(trials if takes_all else _binomial(trials, chance / chance_left))
            trials, chance_left = trials - counts[-1], chance_left - chance
        return np.array([*counts, trials])

    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0
    ) -> Any:
        values = np.asarray(a)
        width = values.shape[axis] if values.ndim else operator.index(values.item())
        weights = [] if p is None else np.asarray(p, np.float64).tolist()
        if weights and (len(weights) != width or min(weights) < 0 or abs(sum(weights) - 1) > 1e-3):
            raise ValueError("p must have a probability for each value, with a sum of 1")
        if replace or size is None:
            pick = partial(FORKS.pick_by_weight, weights)
            index = _broadcast(pick if weights else partial(_integer, 0, width), size, np.int64)
        else:
            drawn = _without_replacement(weights or [1] * width, int(np.prod(size)), not weights)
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


class _StandInGenerator(_NumpyDraws, np.random.Generator):  # type: ignore[misc]
    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: Any = 0
    ) -> Any:
        low, high = (0, low) if high is None else (low, high)
        drawn = _broadcast(partial(_integer, endpoint=endpoint), size, dtype, low, high)
        if isinstance(drawn, np.ndarray):
            return drawn
        return dtype(drawn) if isinstance(dtype, type) else np.dtype(dtype).type(drawn)


class _StandInRandomState(_NumpyDraws, np.random.RandomState):
    random_sample = _NumpyDraws.random
    seed = staticmethod(_refuse_seed)

    def rand(self, *shape: int) -> Any:
        return self.random(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return GENERATOR.integers(low, high, size, dtype)


class _StandInRandom(_StandIn, random.Random):
    """Overrides the few methods on which `random.Random` builds all its others."""

    seed: Any = staticmethod(_refuse_seed)

    def random(self) -> Any:
        return Uniform.draw()

    def _randbelow(self, width: int) -> int:
        return FORKS.pick_uniform(width)

    def getrandbits(self, bits: int, /) -> int:
        return FORKS.pick_uniform(2**bits)

    def shuffle(self, x: Any) -> None:
        GENERATOR.shuffle(x)


def _refuser(why: str) -> Callable[..., NoReturn]:
    return lambda *_, **__: FORKS.refuse(why)


def _refuse_the_rest(stand_in: type, real: type) -> None:
    """Makes each public method that the stand-in has not overridden refuse the env."""
    for name in dir(real):
        method = getattr(real, name)
        if not name.startswith("_") and callable(method) and getattr(stand_in, name) is method:
            unknown = f"calls {name}, which cannot be followed; use integers, choice or random"
            setattr(stand_in, name, _refuser(unknown if name in _NOT_CONTINUOUS else CONTINUOUS))


_refuse_the_rest(_StandInGenerator, np.random.Generator)
_refuse_the_rest(_StandInRandomState, np.random.RandomState)
GENERATOR = _StandInGenerator(np.random.PCG64(0))
_LEGACY, _PYTHON = _StandInRandomState(0), _StandInRandom()
STAND_INS = GENERATOR, _LEGACY, _PYTHON
_BY_CLASS: dict[type, Any] = {
    np.random.Generator: GENERATOR,
    np.random.RandomState: _LEGACY,
    random.Random: _PYTHON,
    random.SystemRandom: _PYTHON,
}
_listing = threading.local()


def _while_listing(stand_in: Callable[..., Any], real: Any) -> Any:
    """Returns a proxy that calls `stand_in` in the thread that is listing, and `real` otherwise.

    The proxy for a class is a class too, so that `isinstance` and subclassing still work.
    """

    def call(*arguments: Any, **keywords: Any) -> Any:
        return (stand_in if getattr(_listing, "is_on", False) else real)(*arguments, **keywords)

    if not isinstance(real, type):
        return call

    class Metaclass(type):
        def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
            return (call if cls is proxy else super().__call__)(*arguments, **keywords)

        def __instancecheck__(cls, thing: Any) -> bool:
            return isinstance(thing, real) if cls is proxy else super().__instancecheck__(thing)

    proxy = Metaclass(real.__name__, (real,), {})
    return proxy


def _constructor(real: Callable[..., Any], unseeded: Any) -> Any:
    """Returns a proxy for a constructor, which makes a real generator only if given a seed."""

    def make(seed: Any = None) -> Any:
        return unseeded if seed is None else real(seed)

    return _while_listing(make, real)


_ENTROPY = _refuser(f"takes random numbers from the operating system; {_OWN_GENERATOR}")
_BY_ID = {  # The stand-ins for functions, by the id of the real one.
    id(real): stand_in
    for real, stand_in in [
        (np.random.default_rng, _constructor(np.random.default_rng, GENERATOR)),
        (np.random.RandomState, _constructor(np.random.RandomState, _LEGACY)),
        (random.Random, _constructor(random.Random, _PYTHON)),
        (seeding.np_random, _constructor(seeding.np_random, (GENERATOR, 0))),
        (np.random.seed, _while_listing(_refuse_seed, np.random.seed)),
        (os.urandom, _while_listing(_ENTROPY, os.urandom)),
    ]
}


def stand_in_for(value: Any) -> Any:
    """Returns the stand-in for a generator, its method or its constructor, and else the value."""
    if stand_in := _BY_CLASS.get(type(value)) or _BY_ID.get(id(value)):
        return stand_in
    if callable(value) and not isinstance(value, type):
        with suppress(AttributeError):
            if owner := _BY_CLASS.get(type(object.__getattribute__(value, "__self__"))):
                return _while_listing(getattr(owner, value.__name__), value)
    return value


@contextmanager
def global_generators_replaced() -> Iterator[None]:
    """Makes the functions of `random` and `numpy.random` fork, in this thread only."""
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
