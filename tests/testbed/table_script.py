"""Q-learning as people write it: a script with no flags, a fixed number of episodes, and prints."""

import gym
import numpy as np

EPISODES, GAMMA, RATE = 3000, 0.95, 0.2

env, rng = gym.make("FrozenLake-v1"), np.random.default_rng()
q = np.zeros((16, 4))
for episode in range(EPISODES):
    epsilon = max(0.2, 1 - episode / 300)
    state, _ = env.reset()
    done = False
    while not done:
        action = env.action_space.sample() if rng.random() < epsilon else q[state].argmax()
        next_state, reward, terminated, truncated, _ = env.step(action)
        target = reward + GAMMA * (not terminated) * q[next_state].max()
        q[state, action] += RATE * (target - q[state, action])
        state, done = next_state, terminated or truncated
    if episode % 500 == 0:
        print("épisode", episode)
np.save("q.npy", q)
