"""REINFORCE that standardises the returns of each episode. As a script: FILE STEPS SEED GAMMA."""

import sys

import gymnasium as gym
import numpy as np
from network import Network, log_softmax

RATE = 0.002


def train(make_env, steps, seed, gamma=0.99):
    env, rng = make_env(), np.random.default_rng(seed)
    choices = int(env.action_space.n)
    actor = Network(env.observation_space.shape[0], choices, rng)
    obs, episode = env.reset(seed=seed)[0], []
    for _ in range(steps):
        action = int((actor(obs) + rng.gumbel(size=choices)).argmax())
        next_obs, reward, terminated, truncated, _ = env.step(action)
        episode.append((obs, action, reward))
        obs = next_obs
        if terminated or truncated:
            seen, actions, returns = map(np.array, zip(*episode, strict=True))
            for step in reversed(range(len(returns) - 1)):
                returns[step] += gamma * returns[step + 1]
            returns = (returns - returns.mean()) / (returns.std() + 1e-8)
            chances = np.exp(log_softmax(actor(seen)))
            actor.descend(returns[:, None] * (chances - np.eye(choices)[actions]), RATE)
            obs, episode = env.reset()[0], []
    return lambda obs: int(actor(obs).argmax())


if __name__ == "__main__":
    train(lambda: gym.make("CartPole-v1"), int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
