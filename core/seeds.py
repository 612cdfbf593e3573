"""Turns users' seeds into independent random streams."""

import secrets

import numpy as np

from .checks import whole_number

MOST_SEEDS = 1000  # For one command, which keeps the results of all.


def choose_seed(seed: int | None) -> int:
    """Returns the given seed, or a fresh one that is short enough to print and type again."""
    return secrets.randbelow(2**31) if seed is None else whole_number("seed", seed, 0)


def spawn_seeds(seed: int | None, count: int) -> list[int]:
    """Returns seeds whose streams overlap neither each other nor those from `seed + 1`."""
    children = np.random.SeedSequence(seed).spawn(count)
    return [int(child.generate_state(1, np.uint64)[0]) for child in children]


def stream_key(source: int | np.random.Generator | None) -> int:
    """Returns the key of a compiled stream. A seed and Gymnasium's generator from it agree."""
    return int(np.random.default_rng(source).bit_generator.random_raw()) - 2**63
