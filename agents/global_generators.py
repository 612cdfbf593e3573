"""Saves, seeds and restores the global random generators of Python, NumPy and torch.

Users' code may draw from them, so grading seeds them, and afterwards puts them back as they were.
"""

import pickle
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np


def _generators() -> Iterator[tuple[Callable[..., Any], ...]]:
    """Yields the three functions of each generator in use: get its state, set it, and seed it."""
    yield random.getstate, random.setstate, random.seed
    yield np.random.get_state, np.random.set_state, np.random.seed
    if torch := sys.modules.get("torch"):
        cpu, cuda, mps = torch.default_generator, torch.cuda, torch.mps
        yield cpu.get_state, cpu.set_state, cpu.manual_seed
        if cuda.is_initialized():
            yield cuda.get_rng_state_all, cuda.set_rng_state_all, cuda.manual_seed_all
        if torch.backends.mps.is_available():
            yield mps.get_rng_state, mps.set_rng_state, mps.manual_seed


@contextmanager
def borrowed_generators(seed: int | None = None) -> Iterator[None]:
    """Restores the generators on leaving. With a `seed`, each first gets a seed derived from it."""
    seeds = [] if seed is None else np.random.SeedSequence(seed).generate_state(8).tolist()
    with ExitStack() as stack:
        for get_state, set_state, set_seed in _generators():
            stack.callback(set_state, get_state())
            if seeds:
                set_seed(seeds.pop(0))
        yield


def generator_states() -> bytes:
    """Returns a fingerprint that changes whenever one of the generators is drawn from."""

    def without_tensors(state: Any) -> Any:
        if isinstance(state, list):
            return [without_tensors(part) for part in state]
        return state.numpy().tobytes() if hasattr(state, "numpy") else state

    return pickle.dumps([without_tensors(get_state()) for get_state, _, _ in _generators()])
