"""`solve` beside QuantEcon's `DiscreteDP`, how it grows, and how soon it refuses."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from publish import machine, publish, table
from quantecon.markov import DiscreteDP
from scipy import sparse

import knowwhen
from knowwhen.core.engine import lazy

lazy.MOST_PYTHON_WORK = 0  # So that a small warm-up compiles every loop.

GAMMAS, ROUNDS = (0.9, 0.99, 0.999), 3
TOLERANCE = 1e-10  # Of the largest value. That is what `solve` promises.


def lake(side: int, seed: int = 0, frozen: float = 0.9):
    return gym.make("FrozenLake-v1", -1, desc=generate_random_map(side, frozen, seed))


@dataclass(frozen=True)
class Tangle(knowwhen.Problem):
    """Each move leads to three states at random, which is the hardest shape for a direct solver."""

    states: int
    actions = 4

    def start(self):
        yield 1.0, 0

    def step(self, state, action):
        for branch in range(3):
            code = hash((state, action, branch))
            yield 1 / 3, code % self.states, code // self.states % 7, False


@dataclass(frozen=True)
class Endless(knowwhen.Problem):
    keeps_history: bool
    actions = 2

    def start(self):
        yield 1.0, () if self.keeps_history else 0

    def step(self, state, action):
        yield 1.0, (*state, 0) if self.keeps_history else state + action, 0, False


def random_sparse(states: int, actions: int = 5, branches: int = 5):
    rng, matrices = np.random.default_rng(0), []
    for _ in range(actions):
        chances = rng.dirichlet(np.ones(branches), states).ravel()
        places = np.arange(states).repeat(branches), rng.integers(states, size=len(chances))
        matrices.append(sparse.csr_matrix((chances, places), (states, states)))
    return matrices, rng.random((states, actions))


def random_dense(states: int, actions: int = 10):
    rng = np.random.default_rng(0)
    return rng.dirichlet(np.ones(states), (actions, states)), rng.random((states, actions))


def ours(problem, gamma: float) -> np.ndarray:
    game = knowwhen.from_table(*problem) if isinstance(problem, tuple) else problem
    return np.asarray(knowwhen.solve(game, gamma=gamma).values)


def peers_form(problem, gamma: float) -> DiscreteDP:
    if isinstance(problem, gym.Env):  # One more state stands for the ended game.
        rows = problem.unwrapped.P
        states, actions = len(rows) + 1, len(rows[0])
        moves = [move for row in rows.values() for move in row.values()]
        moves += [[(1, 0, 0, True)]] * actions
        numbers = (number for move in moves for outcome in move for number in outcome)
        chance, after, reward, ends = np.fromiter(numbers, float).reshape(-1, 4).T
        move_of = np.arange(len(moves)).repeat([len(move) for move in moves])
        places = move_of, np.where(ends, states - 1, after).astype(int)
        matrix = sparse.csr_matrix((chance, places), (len(moves), states))
        rewards = np.bincount(move_of, chance * reward)
    else:
        matrices, rewards = problem
        states, actions = rewards.shape
        if isinstance(matrices, np.ndarray):
            return DiscreteDP(rewards, matrices.transpose(1, 0, 2), gamma)
        by_state = np.arange(rewards.size).reshape(actions, states).T.ravel()
        matrix = sparse.vstack(matrices, "csr")[by_state]
    return DiscreteDP(rewards.ravel(), matrix, gamma, *np.divmod(np.arange(rewards.size), actions))


def theirs(problem, gamma: float, error: float) -> np.ndarray:
    """Its values are within half of `epsilon`."""
    return peers_form(problem, gamma).solve("mpi", epsilon=2 * error, max_iter=10**6).v


def timed(work: Callable[..., np.ndarray], *arguments: object) -> tuple[float, np.ndarray]:
    started = time.process_time()
    values = work(*arguments)
    return time.process_time() - started, values


def beside_the_peer(problem, gamma: float) -> str:
    rounds = []
    for _ in range(ROUNDS):
        seconds, values = timed(ours, problem, gamma)
        error = TOLERANCE * abs(values).max()
        peer_seconds, peer_values = timed(theirs, problem, gamma, error)
        if abs(values - peer_values[: len(values)]).max() > 2 * error:
            raise RuntimeError("the values differ")
        rounds.append((seconds, peer_seconds))
    seconds, peer_seconds = map(median, zip(*rounds, strict=True))
    return f"{seconds:.3f} to {peer_seconds:.3f}, **{peer_seconds / seconds:.1f}x**"


def cost(make: Callable[..., object], *arguments: object) -> tuple[float, float]:
    """Seconds, and the rise in the process's peak memory in MB, which counts SciPy's own."""

    def solved(problem) -> np.ndarray | None:
        try:
            return ours(problem, 0.99)
        except ValueError:
            return None

    for small in lake(50), Tangle(2500):
        solved(small)
    problem, scale = make(*arguments), 2**20 if sys.platform == "darwin" else 2**10
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds = timed(solved, problem)[0]
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / scale


def cost_alone(*job: object) -> tuple[float, float]:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(cost, job)


GROWTH = {
    "FrozenLake of 100,000 states": (lake, 316),
    "FrozenLake of a million states": (lake, 1000),
    "random sparse, 100,000 states": (random_sparse, 100_000),
    "random sparse, a million states": (random_sparse, 1_000_000),
    "refusing a `Problem` that counts up for ever": (Endless, False),
    "refusing a `Problem` whose state is its history": (Endless, True),
    "refusing a `Problem` of a billion states": (Tangle, 10**9),
}
PROBLEMS = {
    "FrozenLake, 100 by 100": (lake, 100),
    "FrozenLake, 316 by 316": (lake, 316),
    "Taxi": (gym.make, "Taxi-v4"),
    "random sparse, 1,000 states": (random_sparse, 1000),
    "random sparse, 100,000 states": (random_sparse, 100_000),
    "random dense, 200 states": (random_dense, 200),
    "random dense, 2,000 states": (random_dense, 2000),
}

if __name__ == "__main__":
    # First, since a new process inherits the peak memory of the one that starts it.
    costs = [[name, *map("{:,.2f}".format, cost_alone(*job))] for name, job in GROWTH.items()]
    for small in lake(8), random_sparse(10), random_dense(10):  # Both compile their loops.
        beside_the_peer(small, 0.9)
    rows = []
    for name, (make, size) in PROBLEMS.items():
        problem = make(size)
        rows.append([name, *(beside_the_peer(problem, gamma) for gamma in GAMMAS)])
    publish(
        "benchmarks/speed.md",
        "solving",
        table(["ours to theirs, in CPU seconds", *(f"gamma {gamma}" for gamma in GAMMAS)], rows),
        table(["game", "CPU seconds", "memory, MB"], costs),
        machine("numba", "scipy", "quantecon"),
    )
