"""Small games given as tables, and a policy's value in them by brute force."""

from dataclasses import dataclass
from itertools import product

import numpy as np

import knowwhen

ACTIONS = 2


@dataclass(frozen=True)
class Table(knowwhen.Problem):
    """`moves[state][action]` lists outcomes, and `looks[state]` is what is seen."""

    moves: tuple
    starts: tuple = ((1.0, 0),)
    looks: tuple | None = None
    max_episode_steps: int | None = None

    @property
    def actions(self):
        return len(self.moves[0])

    def start(self):
        return self.starts

    def step(self, state, action):
        return self.moves[state][action]

    def observe(self, state):
        return self.looks[state] if self.looks else state


def to(state, reward=0, chance=1.0):
    """An outcome. The state None ends the game."""
    return chance, state, reward, state is None


def random_table(seed, rewards, hidden=False, forward=False, limit=None):
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 6)

    def outcomes(state):
        targets = [*range(state + 1 if forward else 0, count), None]
        chances = rng.dirichlet(np.ones(rng.integers(1, 4)) * 3).tolist()
        return [
            to(targets[rng.integers(len(targets))], rng.choice(rewards).item(), p) for p in chances
        ]

    moves = [[outcomes(state) for _ in range(ACTIONS)] for state in range(count)]
    looks = tuple(rng.integers(2, size=count).tolist()) if hidden else None
    return Table(moves, ((0.75, 0), (0.25, 1)), looks, limit)


def long_sum(game, policy, gamma, steps):
    """A policy's mean return over some steps, by a power of its matrix."""
    count = len(game.moves)
    matrix = np.zeros((count + 1, count + 1), np.longdouble)
    matrix[count, count] = 1
    for state, action in product(range(count), range(ACTIONS)):
        total = sum(np.longdouble(outcome[0]) for outcome in game.step(state, action))
        for chance, after, reward, ends in game.step(state, action):
            mass = policy[game.observe(state)][action] * (chance / total)
            matrix[state, count] += mass * reward
            matrix[state, after or 0] += 0 if ends else gamma * mass
    values = np.linalg.matrix_power(matrix, steps)[:, count]
    return float(sum(chance * values[state] for chance, state in game.starts))


def endless_sum(game, policy, gamma):
    half, whole = (long_sum(game, policy, gamma, 2**power) for power in (17, 18))
    return whole if abs(whole - half) < 1e-3 else np.sign(whole - half) * np.inf
