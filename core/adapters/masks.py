"""Reads the action mask of any Gymnasium env."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from ..arrays import Bools


def mask_reader(env: gym.Env[Any, Any]) -> Callable[[Mapping[str, Any]], Bools]:
    """Returns a function from the latest `info` to the env's action mask.

    It uses `action_masks()`, or else `info["action_mask"]`. Every action is allowed if the mask is
    missing or empty, or has the wrong length because a wrapper has changed the actions.
    """
    method = env.get_wrapper_attr("action_masks") if env.has_wrapper_attr("action_masks") else None
    actions = int(getattr(env.action_space, "n", 0))

    def read(info: Mapping[str, Any]) -> Bools:
        mask = np.asarray(method() if callable(method) else info.get("action_mask", ()), bool)
        return mask if mask.shape == (actions,) and mask.any() else np.ones(actions, bool)

    return read
