"""Stable-Baselines3's learners as they come, on our games."""

import gymnasium as gym
import pytest
import torch
from games import MONTY
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.callbacks import CallbackList, EveryNTimesteps
from stable_baselines3.common.vec_env import VecNormalize

import knowwhen

BAR = "BarBrawl-v0"
SMALL = {"patrons": 2, "evenings": 3}
ADVICE = "needs a policy with memory, or suspects=True"


def test_load_finds_what_save_wrote(tmp_path):
    model = PPO("MlpPolicy", MONTY, seed=0)
    model.save(tmp_path / "x")
    loaded = knowwhen.load(str(tmp_path / "x"))
    assert knowwhen.evaluate(loaded, MONTY).value == knowwhen.evaluate(model, MONTY).value


@pytest.mark.parametrize(
    ("wrap", "every", "steps"),
    [
        (lambda grading: EveryNTimesteps(7, grading), None, [0, 7, 14, 21, 28]),
        (lambda grading: EveryNTimesteps(7, CallbackList([grading])), 10, [0, 14, 28]),
    ],
)
def test_the_callback_grades_at_each_event_and_leaves_training_alone(wrap, every, steps):
    env = gym.make(MONTY)
    grading = knowwhen.GradingCallback(env, every)
    graded = A2C("MlpPolicy", env, seed=0).learn(30, callback=wrap(grading))
    plain = A2C("MlpPolicy", gym.make(MONTY), seed=0).learn(30)
    assert [point.steps for point in grading.curve] == steps
    assert all(map(torch.equal, graded.policy.parameters(), plain.policy.parameters()))


def test_each_view_of_a_result_says_that_the_bar_needs_memory():
    env = gym.make(BAR, **SMALL)
    with pytest.warns(UserWarning, match=ADVICE):
        model = A2C("MlpPolicy", env, seed=0).learn(5, callback=knowwhen.GradingCallback(env))
    result = knowwhen.evaluate(model, env)
    views = [
        result,
        result._repr_html_(),
        knowwhen.evaluate(model, env, episodes=10),
        knowwhen.explain(model, env).note,
        knowwhen.compare(env, [model]),
    ]
    assert [" ".join(str(view).split()).count(ADVICE) for view in views] == [1] * len(views)


def test_train_names_the_option(command):
    ran = command("train barbrawl --set patrons=2,evenings=9 --steps 2000 --seed 0")
    assert ADVICE in ran.out
    assert "add --set suspects=True" in ran.err


@pytest.mark.parametrize(
    "options", [{"suspects": True}, {"evenings": 1}, {"crowd": "adversary"}, {"attendance": 1}]
)
def test_no_memory_is_asked_for_where_none_is_needed(options):
    env = gym.make(BAR, **SMALL | options)
    assert knowwhen.evaluate(lambda obs: 1, env, exact=True).note is None


def test_no_memory_is_asked_of_a_policy_that_may_have_one():
    env = gym.make(BAR, **SMALL)
    for policy in lambda obs: 1, RecurrentPPO("MlpLstmPolicy", env, seed=0), "never-sure":
        assert ADVICE not in str(knowwhen.evaluate(policy, env, episodes=10))


def test_float_observations_suit_recurrent_ppo_and_vec_normalize():
    envs = VecNormalize(knowwhen.make_sb3_vec_env(MONTY, 2, seed=0, observation="float"))
    model = RecurrentPPO("MlpLstmPolicy", envs, n_steps=8, batch_size=16, n_epochs=1).learn(16)
    assert knowwhen.evaluate(model, envs, episodes=10).optimal == pytest.approx(2 / 3)
