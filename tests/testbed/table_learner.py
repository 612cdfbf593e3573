"""Q-learning in a table, in rollouts and with masks, for planting faults by replacing text."""

from collections import defaultdict
from itertools import compress

import numpy as np

ROLLOUT, EPSILON, RATE = 16, 0.3, 0.2


class Policy:
    def __init__(self):
        self.table = defaultdict(lambda: [0.0, 0.0])

    def row(self, obs):
        return self.table[obs.tobytes()]

    def action_values(self, obs):
        return self.row(obs)

    def act(self, obs, mask):
        return max(compress((0, 1), mask), key=self.row(obs).__getitem__)


def train(make_env, steps, seed, gamma=0.9):
    env, rng = make_env(), np.random.default_rng(seed)
    policy, rollout = Policy(), []
    obs, info = env.reset(seed=seed)
    for explores, coin in (rng.random((steps, 2)) < [EPSILON, 0.5]).tolist():
        mask = info["action_mask"]
        action = policy.act(obs, mask)
        if explores and mask.all():
            action = int(coin)
        next_obs, reward, terminated, truncated, info = env.step(action)
        rollout.append((obs, action, reward, next_obs, info["action_mask"], terminated))
        obs = next_obs
        if terminated or truncated:
            obs, info = env.reset()
        if len(rollout) == ROLLOUT:
            learn(policy, rollout, gamma)
            rollout = []
    return policy


def learn(policy, rollout, gamma):
    for step in rollout:
        obs, action, reward, next_obs, mask, terminated = step
        later = max(compress(policy.row(next_obs), mask))
        target = reward + gamma * (not terminated) * later
        policy.row(obs)[action] += RATE * (target - policy.row(obs)[action])
