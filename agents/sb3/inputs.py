"""The first layer of our networks."""

from typing import Any

import gymnasium as gym
import torch
from stable_baselines3.common.preprocessing import get_flattened_obs_dim
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor


class ScaledInputs(BaseFeaturesExtractor):
    """Centres inputs from 0..1 and stretches them, so that a sharp threshold is near at hand.

    Saved agents name this class, so it must keep its name and its module.
    """

    def __init__(self, observation_space: gym.Space[Any], scale: float) -> None:
        super().__init__(observation_space, int(get_flattened_obs_dim(observation_space)))
        self.scale = scale

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return (observations.flatten(1) - 0.5) * self.scale
