"""Plays one episode in each env of a batch, side by side.

Such a wave is a fixed set of episodes. Taking the first episodes to finish would favour short ones.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..core.adapters.batch import Batch, Steps
from ..core.arrays import Array, Bools, Ints
from .agent import Agent


def play_wave(
    agent: Agent,
    batch: Batch,
    deterministic: bool = True,
    preprocess: Callable[[Array], Any] = np.asarray,
) -> Iterator[tuple[Bools, Array, Ints, Steps]]:
    """Yields each step: which envs were running, their observations, the actions and the result."""
    observations, masks = batch.deal(np.ones(batch.size, bool))
    actions, starts, memory = np.zeros(batch.size, np.int64), np.zeros(batch.size, bool), None
    while (running := ~batch.over).any():
        # An agent with memory keeps a row for every env, so it is asked about finished ones too.
        asked, memory = (running, None) if agent.memoryless else (slice(None), memory)
        actions[asked], memory = agent.decide(
            preprocess(observations[asked]), memory, starts[asked], deterministic, masks[asked] > 0
        )
        result = batch.step(actions)
        yield running, observations, actions, result
        observations, masks = result.observations, result.masks
