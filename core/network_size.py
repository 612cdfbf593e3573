"""Refuses an observation space that is too wide for a network, before any memory goes into one."""

from typing import Any

import gymnasium as gym

MOST_INPUTS = 250_000


def check_fits_a_network(learner: str, space: gym.Space[Any]) -> None:
    """Raises if the flattened space, with whole numbers one-hot encoded, has too many inputs."""
    inputs = _inputs_for(space)
    if inputs > MOST_INPUTS:
        raise ValueError(
            f"{learner} cannot take the observation space {space}: its network would need "
            f"{inputs:,} inputs, and the limit is {MOST_INPUTS:,}. A whole number takes one input "
            "for each value that it may have. Show fewer or smaller numbers, or show them as "
            "floats, or train q-learning"
        )


def _inputs_for(space: gym.Space[Any]) -> int:
    if isinstance(space, gym.spaces.Dict):
        return sum(map(_inputs_for, space.values()))
    if isinstance(space, gym.spaces.Tuple):
        return sum(map(_inputs_for, space))
    if isinstance(space, gym.spaces.MultiDiscrete):
        return sum(space.nvec.ravel().tolist())  # NumPy's own sum could overflow.
    return gym.spaces.flatdim(space) if space.is_np_flattenable else 0
