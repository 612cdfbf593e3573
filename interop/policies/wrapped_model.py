"""A Stable-Baselines3 model together with the wrappers that it was trained under."""

from typing import Any

import gymnasium as gym
import numpy as np

from ...agents.sb3.network import NetworkAgent
from ...core.arrays import Array, Bools
from ..envs.layers import LayerKind, is_from_sb3, kind_of, layers_of
from .declared import is_sb3_model
from .provenance import wrappers_that_change


def model_in(policy: Any) -> Any:
    """Returns the Stable-Baselines3 model that the policy is, or whose `predict` it is, or None."""
    is_predict = getattr(policy, "__name__", "") == "predict"
    model = getattr(policy, "__self__", None) if is_predict else policy
    return model if is_sb3_model(model) else None


def needs_its_wrappers(model: Any) -> bool:
    """Whether the model needs a `WrappedModel`. A VecNormalize alone is applied by its agent."""
    return bool(model and model.get_env() and wrappers_that_change(model.get_env()))


class _StubEnv(gym.Env[Any, Any]):
    """Takes the place of the game inside the wrappers, and gives them its `obs` and `reward`."""

    obs: Any = None
    reward = 0.0

    def __init__(self, like: gym.Env[Any, Any]) -> None:
        self.observation_space, self.action_space = like.observation_space, like.action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self.obs, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.obs, self.reward, False, False, {}


class WrappedModel:
    """Plays a model on the bare game, so that it is graded on the game's own rewards.

    Each observation goes through the model's own training env, whose games are replaced by a stub.
    """

    def __init__(self, model: Any) -> None:
        self._network, self._envs = NetworkAgent(model), model.get_env()
        self._network.normalizer = None  # The training env applies it.
        self.__name__, self.takes_mask = self._network.name, self._network.takes_masks
        self.gamma = getattr(model, "gamma", None)
        changing, layers = wrappers_that_change(self._envs), layers_of(self._envs)
        innermost = [layer for layer in layers if type(layer).__name__ == "_CountedEnv"]
        if len(innermost) != self._envs.num_envs:
            raise ValueError(
                f"{self.__name__} was trained under {', '.join(changing)}, which cannot be put "
                "around another env; return a policy that takes the game's own observations"
            )
        self._stub = _StubEnv(innermost[0])
        for layer in innermost:
            layer.env = self._stub
        self.normalises_rewards = any(map(_normalises_rewards, layers))
        for layer in layers:
            _freeze_statistics(layer)
        first_env = layers[: layers.index(innermost[0])]
        self._action_maps = [layer for layer in first_env if isinstance(layer, gym.ActionWrapper)]
        self.memoryless = self._network.memoryless and all(
            kind_of(layer) in (LayerKind.OBSERVATION_MAP, LayerKind.ACTION_MAP)
            for layer in layers
            if type(layer).__name__ in changing
        )
        self.reset()

    def reset(self) -> None:
        self._last_action: Any = None
        self._state: Any = None

    def observe_reward(self, reward: float) -> None:
        self._stub.reward = reward

    def _wrapped_observation(self, obs: Any) -> Any:
        """Passes the game's observation through the wrappers, and returns a batch of one."""
        self._stub.obs = obs
        if self.memoryless or self._last_action is None:
            batch = self._envs.reset()
        else:
            batch = self._envs.step(np.repeat(self._last_action, self._envs.num_envs, axis=0))[0]
        if isinstance(batch, dict):
            return {name: rows[:1] for name, rows in batch.items()}
        return batch[:1]

    def value(self, obs: Any) -> Array:
        return self._network.values(self._wrapped_observation(obs))

    def act(self, obs: Any, mask: Bools | None = None) -> Any:
        masks, no_start = None if mask is None else mask[None], np.zeros(1, bool)
        self._last_action, self._state = self._network.decide(
            self._wrapped_observation(obs), self._state, no_start, True, masks
        )
        action = self._last_action[0]
        for layer in self._action_maps:
            action = layer.action(action)
        return action


def _freeze_statistics(layer: Any) -> None:
    """Makes a normaliser keep the statistics that training ended with."""
    if is_from_sb3(layer, "VecNormalize"):
        layer.training = False
    elif isinstance(layer, gym.wrappers.NormalizeObservation):
        layer.update_running_mean = False


def _normalises_rewards(layer: Any) -> bool:
    is_normaliser = is_from_sb3(layer, "VecNormalize") and layer.norm_reward
    return is_normaliser or isinstance(layer, gym.wrappers.NormalizeReward)
