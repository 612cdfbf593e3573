"""A learner's steps are counted in every env that it makes."""

from functools import partial
from types import SimpleNamespace

import gymnasium as gym
import numpy as np

from knowwhen.interop.runs.budget import Budget


def test_the_step_that_resets_after_a_truncation_is_free():
    vector = partial(gym.make_vec, "CliffWalking-v1", max_episode_steps=2)
    budget = Budget(SimpleNamespace(vector=vector), 100, seed=0)
    envs = budget.make_env(num_envs=3)
    for _ in range(6):
        envs.step(np.zeros(3, int))
    assert budget.used == 3 * 4
