import tracemalloc

import gymnasium as gym
import numba
import numpy as np
import pytest
from games import BAR, CARDS, MONTY, assert_agrees
from scipy import stats
from stable_baselines3 import PPO

import knowwhen
from knowwhen.evaluation.intervals import mean_interval, win_rate_interval


@pytest.mark.parametrize("episodes", [1, 2, 10, 100])
def test_the_interval_for_wins_covers_at_every_rate(episodes):
    wins = np.arange(episodes + 1)
    low, high = np.array([win_rate_interval(count, episodes) for count in wins]).T
    for rate in np.linspace(0, 1, 201):
        assert stats.binom.pmf(wins, episodes, rate)[(low <= rate) & (rate <= high)].sum() >= 0.95


@pytest.mark.parametrize("episodes", [1, 5, 30, 300])
@pytest.mark.parametrize("risk", [0.001, 0.02, 0.3])
def test_the_interval_for_means_allows_for_a_rare_heavy_loss(episodes, risk):
    truth, covered = 20 - 32 * risk, 0
    for losses in range(episodes + 1):
        returns = np.repeat([-12, 20], [losses, episodes - losses])
        variance = returns.var(ddof=1) if episodes > 1 else 0
        low, high = mean_interval(returns.mean(), variance, episodes, (-12, 20))
        covered += stats.binom.pmf(losses, episodes, risk) * (low <= truth <= high)
    assert covered >= 0.95


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("name", "env_id"),
    [
        ("switch", MONTY),
        ("switch:0.3", MONTY),
        ("random", CARDS),
        ("optimal", CARDS),
        ("memorization", BAR),
        ("enumeration", BAR),
    ],
)
def test_the_compiled_loop_plays_the_games_that_the_env_does(name, env_id):
    through_env = gym.wrappers.TransformObservation(gym.make(env_id), np.copy, None)
    fast, slow = (
        knowwhen.evaluate(name, env, episodes=600, seed=4) for env in (env_id, through_env)
    )
    assert (fast.value, fast.stats) == (slow.value, slow.stats)
    assert fast.decision_regret == pytest.approx(slow.decision_regret)
    assert (fast.low, fast.high) == pytest.approx((slow.low, slow.high))


def test_a_network_is_discounted_from_its_second_step():
    model = PPO("MlpPolicy", gym.make(MONTY), seed=0)
    plain, discounted = (
        knowwhen.evaluate(model, MONTY, episodes=200, seed=0, gamma=gamma, deterministic=False)
        for gamma in (1, 0.5)
    )
    assert plain.value > 0
    assert discounted.value == pytest.approx(plain.value / 2)  # The prize comes at the second step.


def test_agents_under_one_seed_meet_the_same_deals():
    keep, switch = (knowwhen.evaluate(n, MONTY, episodes=999, seed=2) for n in ("keep", "switch"))
    assert keep.value + switch.value == pytest.approx(1)


def test_the_result_does_not_depend_on_threads(monkeypatch):
    env, results = gym.make(CARDS, deck="uniform", goal="value", deck_size=30), set()
    for threads in 1, 2, 5:
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        results.add(repr(knowwhen.evaluate("optimal", env, episodes=400_000, seed=0)))
    assert len(results) == 1


def test_a_long_run_is_unbiased_and_takes_constant_memory():
    knowwhen.evaluate("switch", MONTY, episodes=1)
    tracemalloc.start()
    result = knowwhen.evaluate("switch", MONTY, episodes=10**8, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_agrees(result, 2 / 3)
    assert peak < 2**22


def test_a_run_without_a_seed_tells_the_one_it_used():
    first = knowwhen.evaluate("random", MONTY, episodes=10_000)
    assert knowwhen.evaluate("random", MONTY, episodes=10_000, seed=first.seed) == first


@pytest.mark.parametrize("episodes", [0, -1, 2.5, "10"])
def test_bad_episodes_are_refused(episodes):
    with pytest.raises(ValueError, match="episodes must be a whole number of 1 or more"):
        knowwhen.evaluate("keep", MONTY, episodes=episodes)
