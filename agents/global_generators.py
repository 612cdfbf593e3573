"""The global random generators of Python, NumPy and torch, which grading must not disturb."""

import pickle
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np


class _Generator(NamedTuple):
    get_state: Callable[[], Any]
    set_state: Callable[[Any], object]
    seed: Callable[[int], object]


def _generators() -> list[_Generator]:
    found = [
        _Generator(random.getstate, random.setstate, random.seed),
        _Generator(np.random.get_state, np.random.set_state, np.random.seed),
    ]
    if torch := sys.modules.get("torch"):
        cpu, cuda, mps = torch.default_generator, torch.cuda, torch.mps
        found.append(_Generator(cpu.get_state, cpu.set_state, cpu.manual_seed))
        if cuda.is_initialized():
            found.append(
                _Generator(cuda.get_rng_state_all, cuda.set_rng_state_all, cuda.manual_seed_all)
            )
        if torch.backends.mps.is_available():
            found.append(_Generator(mps.get_rng_state, mps.set_rng_state, mps.manual_seed))
    return found


@contextmanager
def borrowed_generators(seed: int | None = None) -> Iterator[None]:
    """Restore the generators on leaving. A `seed` makes code that draws from them repeatable."""
    saved = [(generator, generator.get_state()) for generator in _generators()]
    if seed is not None:
        for (generator, _), own in zip(
            saved, np.random.SeedSequence(seed).generate_state(8), strict=False
        ):
            generator.seed(int(own))
    try:
        yield
    finally:
        for generator, state in saved:
            generator.set_state(state)


def generator_states() -> bytes:
    """Changes whenever one of the generators is drawn from."""

    def plain(state: Any) -> Any:
        if isinstance(state, list):
            return [plain(one) for one in state]
        return state.numpy().tobytes() if hasattr(state, "numpy") else state

    return pickle.dumps([plain(generator.get_state()) for generator in _generators()])
