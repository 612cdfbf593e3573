import csv

import gymnasium as gym
import pytest
import torch
from games import BAR, CARDS, MONTY
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

import knowwhen

TABULAR = pytest.mark.parametrize("learner", ["q-learning", "sarsa", "monte-carlo"])


@pytest.mark.lengthy
@TABULAR
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"host": "angel"},
        {"host": "devil"},
        {"prize_odds": [0.5, 0.3, 0.2]},
        {"doors": 4, "rounds": 2},
    ],
)
def test_tables_find_the_best_play_under_each_host(learner, options):
    env = gym.make(MONTY, **options)
    assert knowwhen.evaluate(knowwhen.train(learner, env, seed=0), env).regret == 0


@TABULAR
def test_tables_learn_when_to_stop(learner):
    result = knowwhen.evaluate(knowwhen.train(learner, CARDS, seed=0, steps=20_000_000), CARDS)
    assert result.value > 0.98 * result.optimal


@TABULAR
def test_tables_learn_to_say_i_dont_know(learner):
    env = gym.make(BAR, patrons=3, suspects=True)
    result = knowwhen.evaluate(knowwhen.train(learner, env, seed=0, steps=3_000_000), env)
    assert result.value > 0.999 * result.optimal
    assert result.stats["wrong"] < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize(
    "learner",
    ["ppo", "dqn", "a2c", "maskable-ppo", pytest.param("recurrent-ppo", marks=pytest.mark.lengthy)],
)
def test_networks_discover_switching(learner):
    agent = knowwhen.train(learner, MONTY, seed=0, steps=30_000, record=False)
    result = knowwhen.evaluate(agent, MONTY, episodes=5000, seed=0)
    assert result.stats["switch_rate"] == 1
    assert result.value > 0.6


@pytest.mark.slow
@pytest.mark.lengthy
def test_plain_stable_baselines_is_graded_as_it_learns(tmp_path):
    torch.set_num_threads(1)
    env = gym.make(MONTY)
    model, callback = PPO("MlpPolicy", env, n_steps=1024, seed=0), knowwhen.GradingCallback(env)
    model.set_logger(Logger(None, []))
    model.learn(8192, callback=callback)
    assert knowwhen.evaluate(model, env).value == callback.curve[-1].value == pytest.approx(2 / 3)
    callback.to_csv(tmp_path / "curve.csv")
    rows = list(csv.DictReader((tmp_path / "curve.csv").read_text().splitlines()))
    assert [int(row["steps"]) for row in rows] == list(range(0, 8193, 1024))


@pytest.mark.parametrize("learner", ["q-learning", "a2c"])
def test_a_seed_fixes_the_run_and_grading_never_reaches_the_learner(learner):
    def value(seed, record):
        agent = knowwhen.train(learner, CARDS, seed=seed, steps=5000, record=record)
        assert bool(agent.training.curve) == record
        return knowwhen.evaluate(agent, CARDS, deterministic=False).stats

    assert value(0, True) == value(0, False) != value(1, False)


@pytest.mark.parametrize(
    ("learner", "options", "settings", "error", "message"),
    [
        ("q-learning", {"deck": "uniform"}, {}, ValueError, "use a network"),
        ("reinforce", {}, {}, ValueError, "learner must be one of q-learning"),
        ("q-learning", {}, {"alpha": 0.1}, TypeError, "no setting 'alpha'; it has gamma"),
        ("q-learning", {}, {"gamma": 2}, ValueError, "gamma must be a number from 0 to 1"),
        ("ppo", {}, {"epochs": 3}, TypeError, "no setting 'epochs'"),
        ("ppo", {}, {"batch_size": 1}, ValueError, "batch_size"),
        ("ppo", {}, {"steps": 0}, ValueError, "steps must be"),
    ],
)
def test_what_cannot_work_is_refused(learner, options, settings, error, message):
    with pytest.raises(error, match=message):
        knowwhen.train(learner, gym.make(CARDS, **options), **settings)


@pytest.mark.parametrize("learner", ["a2c", "q-learning"])
@pytest.mark.lengthy
def test_a_learner_trains_through_the_users_wrappers(learner):
    """With the sign flipped it must learn the opposite, which no untrained agent does for both."""
    for sign, lowest, highest in (1, 0.66, 1), (-1, 0, 0.01):
        env = gym.wrappers.TransformReward(gym.make(MONTY), lambda reward, sign=sign: sign * reward)
        agent = knowwhen.train(learner, env, seed=0, steps=4000, record=False)
        least = 1 / 3 if sign < 0 and learner == "q-learning" else 0  # A table keeps to the mask.
        assert lowest <= knowwhen.evaluate(agent, MONTY).value - least + 1e-9 <= highest


@pytest.mark.parametrize(
    "settings",
    [
        {"max_grad_norm": 0.5},
        {"gradient_steps": -1},
        {"train_freq": (4, "step")},
        {"train_freq": (1, "episode")},
    ],
)
def test_dqn_takes_its_valid_settings(settings):
    model = knowwhen.train("dqn", MONTY, seed=0, steps=200, record=False, **settings).model
    [(name, value)] = settings.items()
    assert (
        getattr(model, name)
        if name != "train_freq"
        else (model.train_freq[0], model.train_freq.unit.value)
    ) == value
