"""The PPO of this folder, on observations that are normalised by their running mean and spread.

As a script: FILE STEPS SEED GAMMA.
"""

import sys

import gymnasium as gym
from ppo_numpy import train

if __name__ == "__main__":
    steps, seed, gamma = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
    train(lambda: gym.wrappers.NormalizeObservation(gym.make("CartPole-v1")), steps, seed, gamma)
