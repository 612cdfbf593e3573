"""The cross-entropy method, which imitates its best episodes. As a script: FILE STEPS SEED."""

import sys

import gymnasium as gym
import numpy as np
from network import Network, log_softmax

BATCH, PERCENTILE, RATE = 16, 70, 0.01


def train(make_env, steps, seed):
    env, rng = make_env(), np.random.default_rng(seed)
    choices = int(env.action_space.n)
    actor = Network(env.observation_space.shape[0], choices, rng)
    obs, batch, moves, total = env.reset(seed=seed)[0], [], [], 0.0
    for _ in range(steps):
        action = int((actor(obs) + rng.gumbel(size=choices)).argmax())
        moves.append((obs, action))
        obs, reward, terminated, truncated, _ = env.step(action)
        total += reward
        if terminated or truncated:
            batch.append((total, moves))
            obs, moves, total = env.reset()[0], [], 0.0
        if len(batch) == BATCH:
            bound = np.percentile([score for score, _ in batch], PERCENTILE)
            elite = [move for score, episode in batch if score >= bound for move in episode]
            seen, actions = map(np.array, zip(*elite, strict=True))
            chances = np.exp(log_softmax(actor(seen)))
            actor.descend((chances - np.eye(choices)[actions]) / len(seen), RATE)
            batch = []
    return lambda obs: int(actor(obs).argmax())


if __name__ == "__main__":
    train(lambda: gym.make("CartPole-v1"), int(sys.argv[1]), int(sys.argv[2]))
