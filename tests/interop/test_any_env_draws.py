"""Each way of drawing gives its right chances, or a refusal that says where the draw is."""

import bisect
import itertools
import math
import os
import random
import secrets
from functools import partial
from random import randint
from random import random as python_uniform

import gymnasium as gym
import numpy as np
import pytest
from numpy.random import default_rng, rand
from scipy import stats

from knowwhen.core.outline import Identity
from knowwhen.interop.envs.listing.listing import list_env

SHARED = np.random.default_rng(0)


class Pays(gym.Env):
    """One step, which pays what `draw` returns."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(1)

    def __init__(self, draw):
        self.draw = draw
        self.held, self.legacy, self.python = (
            default_rng(1),
            np.random.RandomState(1),
            random.Random(1),
        )
        self.method, self.pair = self.held.integers, (default_rng(2), 0)
        self.die = partial(self.held.integers, 1, 4)
        self.space, self.spaces = gym.spaces.Discrete(3, start=1), gym.spaces.MultiDiscrete([2, 2])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.draw(self), True, False, {}


def chances_of(draw, effort=1):
    game, _ = list_env(Pays(draw), Identity("Pays", {}, {}, ()), (), (), effort)
    return dict(zip(game.table.graph.reward.tolist(), game.table.graph.chance, strict=True))


def until_it_suits(env):
    while (value := env.np_random.integers(6)) not in (1, 2, 3):
        pass
    return value


def two_free_cells(env):
    taken = [(0, 0), (0, 1)]
    for _ in range(2):
        cell = taken[0]
        while cell in taken:
            cell = tuple(env.np_random.integers(0, [2, 3], size=2))
        taken.append(cell)
    return (1, 2) in taken


def three_tries(env):
    return any(env.np_random.integers(3) == 0 for _ in range(3))


def sixty_tries(env):
    """It looks endless for a while, but gives up far too often for that to be ignored."""
    for _ in range(60):
        if env.np_random.random() < 0.01:
            return 1
    return 0


def tosses_until_heads(env):
    tosses = 1
    while env.np_random.random() < 0.5:
        tosses += 1
    return min(tosses, 3)


def compared_twice(env):
    u = env.np_random.random()
    return 1 if u < 0.2 else 2 if u < 0.5 else 3


def by_subtraction(env):
    u = random.random()
    for value, chance in (1, 0.2), (2, 0.3), (3, 0.5):
        u -= chance
        if u <= 0:
            return value


def first_after_shuffle(shuffle, cards):
    shuffle(cards)
    return np.ravel(cards[0])[0]


def swallows_errors(env):
    try:
        return env.np_random.normal()
    except:  # noqa: E722
        return 0


DIE, UNEVEN = dict.fromkeys([1, 2, 3], 1 / 3), {1: 0.2, 2: 0.3, 3: 0.5}
TWO_TOSSES = {0: 0.25, 1: 0.5, 2: 0.25}
DRAWS = {
    "integers": (lambda env: env.np_random.integers(1, 3, endpoint=True), DIE),
    "an array": (lambda env: env.np_random.integers(2, size=2).sum(), TWO_TOSSES),
    "choice": (lambda env: env.np_random.choice([1, 2, 3], p=[0.2, 0.3, 0.5]), UNEVEN),
    "no replacement": (
        lambda env: env.np_random.choice(3, 2, False, [0.5, 0.5, 0]).sum(),
        {1: 1},
    ),
    "permutation": (lambda env: env.np_random.permutation(3)[2] + 1, DIE),
    "shuffle": (lambda env: first_after_shuffle(env.held.shuffle, [1, 1, 2]), {1: 2 / 3, 2: 1 / 3}),
    "shuffled rows": (
        lambda env: first_after_shuffle(np.random.shuffle, np.array([[1, 0], [2, 0], [3, 0]])),
        DIE,
    ),
    "binomial": (lambda env: env.np_random.binomial(2, 0.5), TWO_TOSSES),
    "multinomial": (lambda env: env.np_random.multinomial(2, [0.2, 0.5, 0.3])[1], TWO_TOSSES),
    "by NumPy's numbers": (lambda env: np.float32(3) > np.int8(1) + 4 * rand(), {0: 0.5, 1: 0.5}),
    "poisson": (lambda env: env.np_random.poisson(2) > 0, {0: math.exp(-2), 1: -math.expm1(-2)}),
    "geometric": (lambda env: min(np.random.geometric(0.5), 3), {1: 0.5, 2: 0.25, 3: 0.25}),
    "compared twice": (compared_twice, UNEVEN),
    "subtracted from": (by_subtraction, UNEVEN),
    "scaled": (lambda env: 100 * (1 - env.np_random.random()) >= 70, {0: 0.7, 1: 0.3}),
    "truncated": (lambda env: int(env.np_random.uniform(-2, 2)), {-1: 0.25, 0: 0.5, 1: 0.25}),
    "rounded": (lambda env: round(random.uniform(0, 2)), TWO_TOSSES),
    "absolute": (lambda env: abs(np.random.uniform(-1, 3)) < 0.5, {0: 0.75, 1: 0.25}),
    "cumulative": (lambda env: 1 + np.argmax(np.cumsum([0.2, 0.3, 0.5]) > rand()), UNEVEN),
    "bisected": (lambda env: bisect.bisect([0, 0.2, 0.5], python_uniform()), UNEVEN),
    "searched": (lambda env: np.searchsorted([0, 0.2, 0.5], env.held.random()), UNEVEN),
    "uniform array": (lambda env: (env.np_random.random(2) < 0.5).sum(), TWO_TOSSES),
    "legacy": (lambda env: env.legacy.randint(1, 4), DIE),
    "python": (lambda env: env.python.choices([1, 2, 3], [2, 3, 5])[0], UNEVEN),
    "sample": (lambda env: random.sample([1, 2, 3], 2)[1], DIE),
    "imported": (lambda env: randint(1, 3), DIE),
    "global": (lambda env: SHARED.integers(1, 4), DIE),
    "method": (lambda env: env.method(1, 4), DIE),
    "in a tuple": (lambda env: env.pair[0].integers(1, 4), DIE),
    "partial": (lambda env: env.die(), DIE),
    "new": (lambda env: default_rng().integers(1, 4), DIE),
    "new legacy": (lambda env: np.random.RandomState().randint(1, 4), DIE),
    "new python": (lambda env: random.Random().randint(1, 3), DIE),
    "space": (lambda env: env.space.sample(), DIE),
    "space of arrays": (lambda env: env.spaces.sample().sum(), TWO_TOSSES),
    "until it suits": (until_it_suits, DIE),
    "two loops": (two_free_cells, {0: 0.5, 1: 0.5}),
    "three tries": (three_tries, {0: 8 / 27, 1: 19 / 27}),
    "sixty tries": (sixty_tries, {0: 0.99**60, 1: 1 - 0.99**60}),
    "a counted loop": (tosses_until_heads, {1: 0.5, 2: 0.25, 3: 0.25}),
}


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_has_its_chances(name):
    draw, expected = DRAWS[name]
    assert chances_of(draw) == pytest.approx(expected, abs=1e-13)


def long_loop_that_gives_up(env):
    """The endless loop turns on the search for retries, which the bounded one must not fool."""
    return until_it_suits(env) * 0 + sixty_tries(env)


def test_a_loop_that_gives_up_is_not_taken_for_one_that_goes_on():
    with pytest.raises(ValueError, match="too many ways"):
        chances_of(long_loop_that_gives_up, effort=0.02)


def st_petersburg(env):
    pot = 2
    while random.random() < 0.5:
        pot *= 2
    return pot


REFUSED = {
    "normal": (lambda env: env.np_random.normal(), r"draws.py, line \d+, makes a continuous"),
    "as a reward": (lambda env: env.np_random.random(), r"draws.py, line \d+, makes a continuous"),
    "squared": (lambda env: random.random() ** 2 < 0.5, "continuous"),
    "summed": (lambda env: random.random() + random.random() < 1, "continuous"),
    "two compared": (lambda env: random.random() < random.random(), "continuous"),
    "a logarithm": (lambda env: math.log(rand()) < -1, "continuous"),
    "a ufunc": (lambda env: np.exp(rand()) < 2, "continuous"),
    "gauss": (lambda env: random.gauss(0, 1) > 0, "continuous"),
    "caught": (swallows_errors, "continuous"),
    "fixed seed": (lambda env: np.random.seed(3) or rand() < 0.5, "seeds a generator anew"),
    "entropy": (lambda env: os.urandom(1)[0] < 2, "operating system"),
    "secrets": (lambda env: secrets.randbits(10) < 2, "operating system"),
    "own bits": (lambda env: np.random.Generator(np.random.PCG64()).random() < 1e-9, "operating"),
    "by a library": (lambda env: stats.bernoulli.rvs(1e-9), "global generator of numpy.random"),
    "a whole deck": (lambda env: env.np_random.permutation(52)[0], "52 things in a random order"),
    "a wide range": (lambda env: env.np_random.integers(2**32), "4,294,967,296 values"),
    "st petersburg": (st_petersburg, "rewards grow so large"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_draw_that_cannot_be_followed_is_refused(name):
    draw, words = REFUSED[name]
    functions, position = dict(vars(random)) | dict(vars(np.random)), random.getstate()
    with pytest.raises(ValueError, match=words):
        chances_of(draw)
    assert functions == dict(vars(random)) | dict(vars(np.random))
    assert random.getstate() == position


@pytest.mark.parametrize("seed", [5, 9])
def test_loops_within_loops_are_refused_and_not_summed_wrongly(seed):
    rng, cells = random.Random(seed), list(itertools.product(range(2), range(3)))
    free = rng.sample(cells, 4)
    layouts = rng.sample(list(itertools.permutations(free, 2)), 8)
    rewards = {layout: rng.randrange(2) for layout in layouts}  # Few, so that paths look alike.

    def draw(env):
        placed = []
        while tuple(placed) not in rewards:
            placed = []
            while len(placed) < 2:
                cell = tuple(env.np_random.integers([2, 3]))
                placed += [cell] if cell in free and cell not in placed else []
        return rewards[tuple(placed)]

    with pytest.raises(ValueError, match="too many ways"):
        chances_of(draw, effort=0.03)
