"""A policy whose weights are shared by all actions. `agents/features.py` says where it fits.

Saved agents name these classes, so they must keep their names and their module.
"""

from typing import Any

import gymnasium as gym
import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from ..features import kinds_of

_MASKED_LOGIT = -1e8


class KindCounts(BaseFeaturesExtractor):
    """Shows a network how many columns of the observation hold each value."""

    def __init__(self, observation_space: gym.Space[Any], scale: float) -> None:
        self.kinds, self.scale = kinds_of(observation_space), scale
        super().__init__(observation_space, len(self.kinds))

    def summarize(self, observations: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Returns for each kind: its scaled count, a penalty if absent, and its first column."""
        columns = observations.flatten(1).to(torch.int16)
        kinds = torch.tensor(self.kinds, dtype=torch.int16, device=columns.device)
        is_kind = columns[:, None] == kinds[:, None]
        counts, width = is_kind.sum(dim=2, dtype=torch.int16), columns.shape[1]
        # The first column of a kind has its largest countdown. An absent kind gets column 0.
        countdown = torch.arange(width, 0, -1, dtype=torch.int16, device=columns.device)
        first = (width - (is_kind * countdown).amax(dim=2)).long() % width
        # A logarithm keeps none, one and two far apart, however many columns there are.
        inputs = (counts.log1p() / torch.tensor(width).log1p() - 0.5) * self.scale
        return inputs, _MASKED_LOGIT * (counts == 0), first

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.summarize(observations)[0]


class ByKindPolicy(ActorCriticPolicy):
    """Chooses a kind, and plays the action of the first column that is of that kind."""

    features_extractor: KindCounts

    def _build(self, lr_schedule: Any) -> None:
        """Builds the action layer with one output per kind, and not one per action."""
        over_actions = self.action_dist
        self.action_dist = type(over_actions)(len(self.features_extractor.kinds))  # type: ignore[call-arg]
        super()._build(lr_schedule)
        self.action_dist = over_actions

    def _distribution_and_value(self, obs: Any) -> tuple[Any, torch.Tensor]:
        inputs, mask_penalty, first = self.features_extractor.summarize(obs)
        latent_pi, latent_vf = self.mlp_extractor(inputs)
        kind_logits = self.action_net(latent_pi) + mask_penalty
        logits = kind_logits.new_full(obs.flatten(1).shape, _MASKED_LOGIT)
        logits = logits.scatter_reduce(1, first, kind_logits, "amax")
        return self.action_dist.proba_distribution(logits), self.value_net(latent_vf)

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[Any, Any, Any]:
        distribution, values = self._distribution_and_value(obs)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(self, obs: Any, actions: torch.Tensor) -> tuple[Any, Any, Any]:
        distribution, values = self._distribution_and_value(obs)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any) -> Any:
        return self._distribution_and_value(obs)[0]

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self._distribution_and_value(obs)[1]
