"""Feature extractors that rescale observations, as the first layer of our networks.

Saved agents name these classes, so they must keep their names and their module.
"""

import math
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.preprocessing import get_flattened_obs_dim, is_image_space
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

_UNBOUNDED = 1e30  # Some envs write "no bound" as the largest float32.


class ScaledInputs(BaseFeaturesExtractor):
    """Maps inputs from 0..1 to (x - 0.5) * scale, so that small weights make a sharp threshold."""

    def __init__(self, observation_space: gym.Space[Any], scale: float) -> None:
        super().__init__(observation_space, int(get_flattened_obs_dim(observation_space)))
        self.scale = scale

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return (observations.flatten(1) - 0.5) * self.scale


class BoundedInputs(ScaledInputs):
    """Rescales a `Box` with any bounds. One-hot inputs and unbounded columns are not centred."""

    middle: torch.Tensor
    factor: torch.Tensor

    def __init__(self, observation_space: gym.Space[Any], scale: float) -> None:
        super().__init__(observation_space, scale)
        middle, width = np.zeros(self.features_dim), np.ones(self.features_dim)
        if isinstance(observation_space, gym.spaces.Box) and not is_image_space(observation_space):
            low = observation_space.low.ravel().astype(float)
            high = observation_space.high.ravel().astype(float)
            bounded = (low > -_UNBOUNDED) & (high < _UNBOUNDED) & (low < high)
            middle[bounded] = (low[bounded] + high[bounded]) / 2
            width[bounded] = high[bounded] - low[bounded]
        self.register_buffer("middle", torch.tensor(middle, dtype=torch.float32))
        self.register_buffer("factor", torch.tensor(scale / width, dtype=torch.float32))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return (observations.flatten(1) - self.middle) * self.factor


class MagnifiedInputs(BoundedInputs):
    """Adds the logarithm of each bounded column's distance from either bound.

    The best of a thousand values lies very near a bound, where a plain input hardly tells it from
    the next. `resolution` is the least distance that matters, as a share of the column's range.
    """

    def __init__(self, observation_space: gym.Space[Any], scale: float, resolution: float) -> None:
        super().__init__(observation_space, scale)
        self.resolution = resolution
        self._features_dim *= 3

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        plain = super().forward(observations)
        share = (plain / self.scale + 0.5).clamp(0, 1)
        distances = torch.cat([share, 1 - share], dim=1) + self.resolution
        return torch.cat([plain, distances.log() * (self.scale / math.log(self.resolution))], dim=1)
