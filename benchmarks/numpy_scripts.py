"""The simulations as one would write them by hand in NumPy, with small types and batches."""

import numpy as np


def switch(games: int, seed: int = 0) -> float:
    rng, wins, batch = np.random.default_rng(seed), 0, 100_000
    for _ in range(games // batch):
        prize, pick = rng.integers(3, size=(2, batch), dtype=np.int8)
        coin = rng.integers(2, size=batch, dtype=np.int8)
        opened = np.where(pick == prize, (pick + 1 + coin) % 3, 3 - pick - prize)
        wins += np.count_nonzero(3 - pick - opened == prize)
    return wins / games


def skip_37(games: int, seed: int = 0) -> float:
    rng, wins, batch = np.random.default_rng(seed), 0, 10_000
    for _ in range(games // batch):
        cards = rng.random((batch, 100), np.float32)
        leads = cards[:, 37:] > cards[:, :37].max(axis=1, keepdims=True)
        leads[:, -1] = True
        wins += np.count_nonzero(37 + leads.argmax(axis=1) == cards.argmax(axis=1))
    return wins / games
