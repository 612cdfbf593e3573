"""The variants that tests run over, and ways to play them."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from knowwhen.core.objective import Objective
from knowwhen.core.optimum import solution_of

IDS = MONTY, CARDS, BAR = "MontyHall-v0", "HighCard-v0", "BarBrawl-v0"
# Its version depends on Gymnasium's.
TAXI = max(env_id for env_id in gym.registry if env_id.startswith("Taxi-"))
FINITE = [
    (MONTY, {}),
    *((MONTY, {"host": host}) for host in ["crawl", "fall", "angel", "devil", "no_offer"]),
    (MONTY, {"prize_odds": [0.5, 0.3, 0.2]}),
    (MONTY, {"doors": 4, "rounds": 2}),
    (MONTY, {"doors": 6, "prizes": 2, "reveals": 2}),
    (MONTY, {"doors": 5, "reveals": 2, "host": "crawl"}),
    (MONTY, {"doors": 5, "prizes": 2, "rounds": 2, "host": "fall"}),
    (CARDS, {}),
    (CARDS, {"deck_size": 1}),
    *((CARDS, {"deck_size": 6, "goal": goal}) for goal in ["second", "top", "rank"]),
    (CARDS, {"deck_size": 4, "deck": "numbered", "goal": "second"}),
    (BAR, {"patrons": 2, "evenings": 4}),
    (BAR, {"patrons": 3, "evenings": 3, "suspects": True, "attendance": 0.3}),
    (BAR, {"patrons": 3, "evenings": 7, "suspects": True, "crowd": "adversary"}),
]
VARIANTS = [
    *FINITE,
    (BAR, {}),
    (CARDS, {"deck_size": 8, "deck": "uniform", "goal": "value"}),
    (CARDS, {"deck_size": 8, "deck": "disguised", "goal": "top"}),
]
PROBLEMS = [
    ("BiasedHost-v0", {}),
    ("HighCardPicks-v0", {}),
    ("HighCardUnknown-v0", {}),
    ("HighCardRefusal-v0", {}),
    ("HouseSelling-v0", {}),
]
RARE = 1e-6  # A statistical test fails only on evidence this unlikely.
SIGMAS = stats.norm.isf(RARE / 2)


def each(variants):
    names = ["-".join([env_id, *map(str, options.values())]) for env_id, options in variants]
    return pytest.mark.parametrize(("env_id", "options"), variants, ids=names)


def episode(env, choose, seed=None):
    """The observations, rewards and infos of one episode, from its reset on."""
    obs, info = env.reset(seed=seed)
    seen, rewards, infos, over = [obs], [], [info], False
    while not over:
        obs, reward, over, truncated, info = env.step(choose(obs))
        assert not truncated
        seen.append(obs)
        rewards.append(reward)
        infos.append(info)
    return seen, rewards, infos


def many(env_id, count, **options):
    envs = gym.make_vec(env_id, count, **options)
    return envs, envs.reset(seed=0)[0]


def assert_even(outcomes, kinds):
    counts = np.unique(outcomes, axis=0, return_counts=True)[1]
    assert len(counts) == kinds
    assert stats.chisquare(counts).pvalue > RARE


def assert_agrees(simulated, truth):
    """Within as many standard errors, read off the 95% interval, as `RARE` allows."""
    assert not simulated.exact
    reach = (
        simulated.high - simulated.value
        if truth > simulated.value
        else simulated.value - simulated.low
    )
    assert np.isfinite(reach), "an interval without an end agrees with anything"
    assert abs(simulated.value - truth) <= SIGMAS * reach / 1.96 + 1e-12


def solved_value(game):
    """The optimum by the solver, whatever formula the game has."""
    return solution_of(game, Objective()).value


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for name in theirs:
            assert_same(ours[name], theirs[name])
    elif isinstance(theirs, tuple) or getattr(theirs, "dtype", None) == np.dtype(object):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)
