"""bettermdptools' planners, in an environment of their own.

Reads a planner's name and a map from each line, and answers with its seconds and its value.
"""

import json
import sys
import time
from importlib.metadata import version

import gymnasium as gym
from bettermdptools.algorithms.planner import Planner

if __name__ == "__main__":
    print(f"bettermdptools {version('bettermdptools')}, numpy {version('numpy')}", flush=True)
    for line in sys.stdin:
        planner, lake, gamma = json.loads(line)
        transitions = gym.make("FrozenLake-v1", desc=lake).unwrapped.P
        started = time.perf_counter()
        values = getattr(Planner(transitions), planner)(gamma=gamma, n_iters=10_000)[
            0
        ]  # By default it may give up too soon.
        print(json.dumps([time.perf_counter() - started, float(values[0])]), flush=True)
