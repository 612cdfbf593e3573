"""The action mask of any Gymnasium env."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from ..arrays import Bools


def mask_reader(env: gym.Env[Any, Any]) -> Callable[[Mapping[str, Any]], Bools]:
    """A function from the latest `info` to the mask, by `action_masks()` or `info["action_mask"]`.

    Everything is allowed where there is no mask, or where it is for other actions than a wrapper's.
    """
    method = env.get_wrapper_attr("action_masks") if env.has_wrapper_attr("action_masks") else None
    actions = int(getattr(env.action_space, "n", 0))

    def read(info: Mapping[str, Any]) -> Bools:
        mask = np.asarray(method() if callable(method) else info.get("action_mask", ()), bool)
        return mask if mask.shape == (actions,) and mask.any() else np.ones(actions, bool)

    return read
