"""An actor-critic with GAE, as a script that makes CartPole: actor_critic.py STEPS SEED GAMMA."""

import sys

import gymnasium as gym
import numpy as np
from network import Network

ROLLOUT, LAMBDA, ENTROPY, RATE = 32, 0.8, 0.05, 0.004
steps, seed, gamma = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])

env, rng = gym.make("CartPole-v1"), np.random.default_rng(seed)
inputs = env.observation_space.shape[0]
actor, critic = Network(inputs, 1, rng), Network(inputs, 1, rng)


def chance_of_second(obs):
    return 1 / (1 + np.exp(-actor(obs)[..., 0].clip(-20, 20)))


def update(obs, actions, rewards, next_obs, terminated, truncated):
    later = critic(next_obs)[:, 0]
    values = critic(obs)[:, 0]
    surprises = rewards + gamma * ~terminated * later - values
    goes_on = ~(terminated | truncated)
    advantages, trace = np.zeros(len(rewards)), 0.0
    for t in reversed(range(len(rewards))):
        advantages[t] = trace = surprises[t] + gamma * LAMBDA * goes_on[t] * trace
    returns = values + advantages
    critic.descend((values - returns)[:, None] / ROLLOUT, RATE)

    chances = chance_of_second(obs)
    entropy_slope = -actor(obs)[:, 0] * chances * (1 - chances)
    gain_slope = advantages * (actions - chances) + ENTROPY * entropy_slope
    actor.descend(-gain_slope[:, None] / ROLLOUT, RATE / 4)


obs, _ = env.reset(seed=seed)
rollout, scores = [], [0.0]
for _ in range(steps):
    action = int(rng.random() < chance_of_second(obs))
    next_obs, reward, terminated, truncated, _ = env.step(action)
    scores[-1] += reward
    rollout.append((obs, action, reward, next_obs, terminated, truncated))
    obs = next_obs
    if terminated or truncated:
        obs, _ = env.reset()
        scores.append(0.0)
    if len(rollout) == ROLLOUT:
        update(*map(np.array, zip(*rollout, strict=True)))
        rollout = []
print(np.mean(scores[-21:-1]))
