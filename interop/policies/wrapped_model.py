"""A Stable-Baselines3 model together with the wrappers that it was trained under."""

from typing import Any

import gymnasium as gym
import numpy as np

from ...agents.sb3.network import NetworkAgent
from ...core.arrays import Array, Bools
from ..envs.layers import Kind, is_from_sb3, kind_of, layers_of
from .provenance import wrappers_that_change


def model_in(policy: Any) -> Any:
    """The Stable-Baselines3 model that the policy is, or whose `predict` it is, or else None."""
    is_predict = getattr(policy, "__name__", "") == "predict"
    model = getattr(policy, "__self__", None) if is_predict else policy
    return model if is_from_sb3(model, "BaseAlgorithm") else None


def needs_its_wrappers(model: Any) -> bool:
    """A VecNormalize alone is applied by the model's agent, and keeps its grade exact."""
    return bool(model and model.get_env() and wrappers_that_change(model.get_env()))


class _Feed(gym.Env[Any, Any]):
    """Takes the place of the game inside the wrappers, and shows them what it is told to."""

    obs: Any = None
    reward = 0.0

    def __init__(self, like: gym.Env[Any, Any]) -> None:
        self.observation_space, self.action_space = like.observation_space, like.action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self.obs, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.obs, self.reward, False, False, {}


class WrappedModel:
    """A policy for the bare game, so that it is graded on the game's own rewards.

    Each observation goes through the model's own training env, whose games are replaced by a feed.
    """

    def __init__(self, model: Any) -> None:
        self._network, self._envs = NetworkAgent(model), model.get_env()
        self._network.normalizer = None  # The training env applies it.
        self.__name__, self.takes_mask = self._network.name, self._network.takes_masks
        self.gamma = getattr(model, "gamma", None)
        changing, layers = wrappers_that_change(self._envs), layers_of(self._envs)
        innermost = [one for one in layers if type(one).__name__ == "_CountedEnv"]
        if len(innermost) != self._envs.num_envs:
            raise ValueError(
                f"{self.__name__} was trained under {', '.join(changing)}, which cannot be put "
                "around another env; return a policy that takes the game's own observations"
            )
        self._feed = _Feed(innermost[0])
        for layer in innermost:
            layer.env = self._feed
        self.normalises_rewards = any(map(_normalises_rewards, layers))
        for layer in layers:
            _stop_learning(layer)
        first_env = layers[: layers.index(innermost[0])]
        self._action_maps = [one for one in first_env if isinstance(one, gym.ActionWrapper)]
        self.memoryless = self._network.memoryless and all(
            kind_of(one) in (Kind.OBSERVATION_MAP, Kind.ACTION_MAP)
            for one in layers
            if type(one).__name__ in changing
        )
        self.reset()

    def reset(self) -> None:
        self._last_action: Any = None
        self._state: Any = None

    def observe_reward(self, reward: float) -> None:
        self._feed.reward = reward

    def _shown(self, obs: Any) -> Any:
        """What the model gets for the game's observation, as a batch of one."""
        self._feed.obs = obs
        if self.memoryless or self._last_action is None:
            batch = self._envs.reset()
        else:
            batch = self._envs.step(np.repeat(self._last_action, self._envs.num_envs, axis=0))[0]
        return (
            {name: rows[:1] for name, rows in batch.items()}
            if isinstance(batch, dict)
            else batch[:1]
        )

    def value(self, obs: Any) -> Array:
        return self._network.values(self._shown(obs))

    def act(self, obs: Any, mask: Bools | None = None) -> Any:
        masks, no_start = None if mask is None else mask[None], np.zeros(1, bool)
        self._last_action, self._state = self._network.decide(
            self._shown(obs), self._state, no_start, True, masks
        )
        action = self._last_action[0]
        for layer in self._action_maps:
            action = layer.action(action)
        return action


def _stop_learning(layer: Any) -> None:
    """Normalisers keep the statistics that training ended with."""
    if is_from_sb3(layer, "VecNormalize"):
        layer.training = False
    elif isinstance(layer, gym.wrappers.NormalizeObservation):
        layer.update_running_mean = False


def _normalises_rewards(layer: Any) -> bool:
    is_normaliser = is_from_sb3(layer, "VecNormalize") and layer.norm_reward
    return is_normaliser or isinstance(layer, gym.wrappers.NormalizeReward)
