"""Double DQN with 3-step returns, in NumPy. As a script: dqn_numpy.py STEPS SEED GAMMA."""

import sys
from collections import deque

import gymnasium as gym
import numpy as np
from network import Network

N_STEPS, CAPACITY, BATCH, RATE = 3, 20_000, 64, 2e-3
WARM_UP, UPDATE_EVERY, SYNC_EVERY = 200, 4, 100
FINAL_EPSILON, DECAY_SHARE = 0.03, 0.3


class ReplayBuffer:
    def __init__(self, size):
        self.obs = np.zeros((CAPACITY, size), np.float32)
        self.next_obs = np.zeros((CAPACITY, size), np.float32)
        self.actions = np.zeros(CAPACITY, np.int64)
        self.returns, self.discounts, self.dones = np.zeros((3, CAPACITY), np.float32)
        self.count = 0

    def add(self, obs, action, total, discount, next_obs, done):
        slot = self.count % CAPACITY
        self.obs[slot], self.actions[slot], self.returns[slot] = obs, action, total
        self.discounts[slot], self.next_obs[slot], self.dones[slot] = discount, next_obs, done
        self.count += 1


class Agent:
    def __init__(self, size, actions, rng):
        self.online, self.target = Network(size, actions, rng), Network(size, actions, rng)
        self.target.follow(self.online)
        self.episode_returns = []

    def action_values(self, obs):
        return self.online(np.ravel(obs))

    def act(self, obs):
        return int(self.action_values(obs).argmax())

    def update(self, buffer, rng):
        batch, rows = rng.integers(min(buffer.count, CAPACITY), size=BATCH), np.arange(BATCH)
        next_obs, actions = buffer.next_obs[batch], buffer.actions[batch]
        next_actions = self.online(next_obs).argmax(axis=1)
        next_values = self.target(next_obs)[rows, next_actions]
        next_values *= 1 - buffer.dones[batch]
        targets = buffer.returns[batch] + buffer.discounts[batch] * next_values
        values = self.online(buffer.obs[batch])
        errors = values[rows, actions] - targets
        slope = np.zeros_like(values)
        slope[rows, actions] = errors / BATCH
        self.online.descend(slope, RATE)


def train(make_env, steps, seed, gamma=0.99):
    env, rng = make_env(), np.random.default_rng(seed)
    size, n_actions = int(np.prod(env.observation_space.shape)), int(env.action_space.n)
    agent, buffer, window = Agent(size, n_actions, rng), ReplayBuffer(size), deque()
    obs, episode_return = env.reset(seed=seed)[0], 0.0
    for step in range(1, steps + 1):
        epsilon = max(FINAL_EPSILON, 1 - step / (DECAY_SHARE * steps))
        action = int(rng.integers(n_actions)) if rng.random() < epsilon else agent.act(obs)
        # The env may reuse its observation array, so copy it before the step.
        seen = np.array(obs, np.float32).ravel()
        next_obs, reward, terminated, truncated, _ = env.step(action)
        episode_return += float(reward)
        ended = terminated or truncated
        window.append((seen, action, reward))
        # At an episode's end the last steps are stored with their shorter returns.
        while len(window) == N_STEPS or (ended and window):
            total = sum(gamma**k * r for k, (_, _, r) in enumerate(window))
            discount = gamma ** len(window)
            first_obs, first_action, _ = window.popleft()
            buffer.add(first_obs, first_action, total, discount, np.ravel(next_obs), terminated)
        obs = next_obs
        if ended:
            agent.episode_returns.append(episode_return)
            obs, episode_return = env.reset()[0], 0.0
        if step >= WARM_UP and step % UPDATE_EVERY == 0:
            agent.update(buffer, rng)
        if step % SYNC_EVERY == 0:
            agent.target.follow(agent.online)
    env.close()
    return agent


if __name__ == "__main__":
    steps, seed, gamma = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
    agent = train(lambda: gym.make("CartPole-v1"), steps, seed, gamma)
    print(np.mean(agent.episode_returns[-20:]))
