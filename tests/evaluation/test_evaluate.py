"""When a figure may be called exact, and how policies and wrappers are treated."""

import itertools
import random

import gymnasium as gym
import numpy as np
import pytest
from games import BAR, CARDS, MONTY, assert_agrees
from gymnasium import wrappers
from sb3_contrib import MaskablePPO, RecurrentPPO
from small_tables import Table, to
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import knowwhen
from knowwhen.evaluation.result import Result


def switch(obs):
    return int(np.argmin(obs))


class Counting:
    def reset(self):
        self.turns = itertools.count()

    def act(self, obs):
        return int(next(self.turns) >= 37 and obs[1] == 1)


def test_an_exact_result():
    result = knowwhen.evaluate("switch:0.25", MONTY)
    assert (result.exact, result.episodes) == (True, None)
    assert result.low == result.value == result.high == pytest.approx(5 / 12)
    assert (result.regret, result.stats["switch_rate"]) == pytest.approx((1 / 4, 1 / 4))


def test_a_function_is_simulated_unless_vouched_for():
    unsure = knowwhen.evaluate(switch, MONTY, seed=0)
    assert "may have memory" in unsure.reason
    assert_agrees(unsure, 2 / 3)
    assert knowwhen.evaluate(switch, MONTY, exact=True).regret == 0
    sure = type("Sure", (), {"memoryless": True, "act": staticmethod(switch)})()
    assert knowwhen.evaluate(sure, MONTY).exact


def test_an_object_with_memory_is_reset_and_meets_the_same_deals():
    ours, theirs = (
        knowwhen.evaluate(p, CARDS, episodes=200, seed=1) for p in ("skip:37", Counting())
    )
    assert ours == theirs


@pytest.mark.parametrize(
    ("policy", "env_id", "cause"),
    [
        ("enumeration", BAR, "has memory"),
        (Counting(), CARDS, "has memory"),
        (lambda obs, dice=random.Random(0): dice.randrange(3), MONTY, "different answers"),  # noqa: B008
        (lambda obs, calls=itertools.count(): next(calls) // 500 % 3, MONTY, "different answers"),  # noqa: B008
    ],
)
def test_memory_and_dice_are_never_exact(policy, env_id, cause):
    with pytest.raises(ValueError, match=cause):
        knowwhen.evaluate(policy, env_id, exact=True)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ([1.5, -0.5, 0], "negative"),
        ([np.nan, 0.5, 0.5], "NaN"),
        ([0.3, 0.3, 0.3], "sum to 0.9"),
        ([0.5, 0.5], "3 probabilities"),
        (3, "from 0 to 2"),
        (None, "from 0 to 2"),
    ],
)
@pytest.mark.parametrize("exact", [True, False])
def test_a_bad_answer_is_an_error(answer, cause, exact):
    with pytest.raises(ValueError, match=cause):
        knowwhen.evaluate(lambda obs: answer, MONTY, exact=exact)


@pytest.mark.parametrize(
    ("wrap", "value"),
    [
        (lambda env: wrappers.TransformAction(env, lambda action: 0, None), 1 / 3),
        (lambda env: wrappers.TransformObservation(env, np.zeros_like, None), 1 / 3),
        (lambda env: wrappers.TimeLimit(env, 1), 0),
    ],
)
def test_a_plain_map_or_a_time_limit_is_graded_exactly(wrap, value):
    env = wrap(gym.make(MONTY))
    assert knowwhen.evaluate(switch, env, exact=True).value == pytest.approx(value)
    assert_agrees(knowwhen.evaluate(switch, env, episodes=2000, seed=0), value)


def test_play_goes_through_a_wrapper_that_changes_rewards():
    env = wrappers.TransformReward(gym.make(MONTY), lambda reward: 3 * reward)
    result = knowwhen.evaluate(switch, env, episodes=2000, seed=0)
    assert result.value == pytest.approx(2, abs=5 * 2**0.5 / 2000**0.5)
    with pytest.raises(ValueError, match="TransformReward"):
        knowwhen.evaluate("switch", env, exact=True)


def test_wrappers_that_change_nothing_keep_it_exact():
    env = wrappers.RecordEpisodeStatistics(gym.make(MONTY, max_episode_steps=2))
    assert knowwhen.evaluate("switch", env).exact
    assert knowwhen.evaluate("switch", make_vec_env(MONTY, 2)).exact
    assert knowwhen.evaluate("switch", gym.make_vec(MONTY, 2)).exact


def test_a_reward_wrapper_leaves_the_optimum_unknown():
    assert knowwhen.optimal_value(wrappers.TransformReward(gym.make(MONTY), abs)) is None


@pytest.mark.parametrize("algorithm", [PPO, DQN, MaskablePPO])
@pytest.mark.parametrize("deterministic", [True, False])
def test_a_network_is_graded_as_it_plays(algorithm, deterministic):
    model = algorithm("MlpPolicy", gym.make(MONTY, doors=4), seed=0)
    model.exploration_rate = 0.3
    env = model.get_env()
    exact = knowwhen.evaluate(model, env, deterministic=deterministic)
    assert exact.exact
    played = knowwhen.evaluate(model, env, deterministic=deterministic, episodes=30_000, seed=0)
    assert_agrees(played, exact.value)


def test_masks_are_honoured():
    model = MaskablePPO("MlpPolicy", gym.make(MONTY), seed=0)
    mistakes = knowwhen.explain(model, MONTY, deterministic=False)
    assert {mistake.does.split()[0] for mistake in mistakes} == {"keeps"}


def test_a_recurrent_network_is_simulated():
    env = gym.make(CARDS, deck_size=1)
    result = knowwhen.evaluate(RecurrentPPO("MlpLstmPolicy", env, seed=0), env, seed=0)
    assert "has memory" in result.reason


def test_vecnormalize_is_applied_or_refused(tmp_path):
    envs = VecNormalize(make_vec_env(CARDS, 4, seed=0, env_kwargs={"deck_size": 10}))
    model = PPO("MlpPolicy", envs, n_steps=64, n_epochs=1, seed=0).learn(256)
    bare = gym.make(CARDS, deck_size=10)

    def by_hand(obs):
        return model.predict(envs.normalize_obs(obs), deterministic=True)[0]

    truth = knowwhen.evaluate(by_hand, bare, exact=True)
    assert knowwhen.evaluate(model, bare) == truth
    model.save(tmp_path / "model.zip")
    loaded = knowwhen.load(tmp_path / "model.zip")
    assert knowwhen.evaluate(loaded, envs) == truth
    with pytest.raises(ValueError, match="trained under a VecNormalize"):
        knowwhen.evaluate(loaded, bare)


def test_a_frame_stack_is_played_through():
    envs = VecFrameStack(make_vec_env(CARDS, 2, env_kwargs={"deck_size": 4}), 2)
    with pytest.raises(ValueError, match="VecFrameStack"):
        knowwhen.evaluate(PPO("MlpPolicy", envs), envs, exact=True)
    assert_agrees(knowwhen.evaluate(lambda obs: obs[3] > 0, envs, episodes=400, seed=0), 1 / 4)


@pytest.mark.parametrize(
    ("name", "env_id", "message"),
    [
        ("swap", MONTY, "no agent 'swap'; it has random, optimal, keep"),
        ("switch:2", MONTY, "P in switch:P must be a number from 0 to 1"),
        ("skip:100", CARDS, "K in skip:K must be a whole number from 0 to 99"),
        ("pick:x", CARDS, "needs a number"),
        ("ppo", MONTY, "train it first"),
        ("keep", "Monty", "unknown game 'Monty'"),
    ],
)
def test_a_bad_name_is_explained(name, env_id, message):
    with pytest.raises(ValueError, match=message):
        knowwhen.evaluate(name, env_id)


def test_explain_names_the_decision_and_its_cost():
    dearest = knowwhen.explain("skip:30", CARDS)[0]
    assert str(dearest) == "card 31 is the highest so far: takes it, should go on"
    assert dearest.frequency == pytest.approx(1 / 31)
    assert dearest.cost == pytest.approx((0.371042779 - 0.31) / 31)
    assert knowwhen.explain("skip:37", CARDS) == []


def test_explain_settles_fifty_fifty():
    mistake = knowwhen.explain(lambda obs: 0, MONTY)[0]
    assert list(mistake.chances.values()) == pytest.approx([1 / 3, 0, 2 / 3])


def test_explain_speaks_of_histories_where_observations_fall_short():
    mistakes = knowwhen.explain("keep", gym.make(MONTY, doors=4, rounds=2))
    assert all(", then door" in mistake.situation for mistake in mistakes)
    assert sum(mistake.cost for mistake in mistakes) == pytest.approx(3 / 4 - 1 / 4)


def test_observations_of_one_shape_but_another_meaning_are_refused():
    raw, shown = gym.make(BAR, patrons=4), gym.make(BAR, patrons=2, suspects=True)
    assert raw.observation_space == shown.observation_space
    with pytest.raises(ValueError, match=r"is for BarBrawl-v0 \(patrons=2, suspects=True\)"):
        knowwhen.evaluate(knowwhen.make_agent("enumeration", shown), raw)


def test_a_models_policy_is_not_taken_for_a_function():
    with pytest.raises(TypeError, match="the Stable-Baselines3 model itself"):
        knowwhen.evaluate(PPO("MlpPolicy", gym.make(MONTY)).policy, MONTY)


def test_a_mistake_says_with_how_many_steps_left_it_is_one():
    go_on, cash_in = [to(0, 1)], [to(None, 2.5)]
    game = Table([[go_on, cash_in]], max_episode_steps=5)  # Only the last step should cash in.
    mistakes = knowwhen.explain("random", game)
    assert {mistake.action: mistake.situation.partition(", with ")[2] for mistake in mistakes} == {
        0: "1 step left",
        1: "2 to 5 steps left",
    }


@pytest.mark.parametrize(
    ("decision_high", "shown"),
    [(0.03, "regret 0.0100 (by its decisions"), (0.9, "regret 0.0200 (95% interval -0.0300 to")],
)
def test_a_result_shows_the_estimate_of_regret_with_the_narrower_interval(decision_high, shown):
    result = Result(0.58, 0.53, 0.63, False, 100, 0.6, 0.02, {}, 0, None, 0.01, 0, decision_high)
    assert shown in str(result)
