"""Learners away from the default options: features, exploration, scaling and advice."""

import json
from dataclasses import dataclass
from zipfile import ZipFile

import gymnasium as gym
import pytest
import torch
from games import CARDS, MONTY
from stable_baselines3 import PPO

import knowwhen

TABULAR = pytest.mark.parametrize("learner", ["q-learning", "sarsa", "monte-carlo"])


def share_of_the_way(agent, env):
    result, at_random = (knowwhen.evaluate(player, env, exact=True) for player in (agent, "random"))
    return 1 - result.regret / at_random.regret


@TABULAR
@pytest.mark.parametrize(
    ("options", "steps"),
    [({"deck_size": 300}, 10_000_000), ({"deck_size": 30, "goal": "rank"}, 1_000_000)],
)
@pytest.mark.lengthy
def test_tables_learn_long_episodes_and_large_rewards(learner, options, steps):
    env = gym.make(CARDS, **options)
    agent = knowwhen.train(learner, env, seed=0, steps=steps, record=False)
    assert share_of_the_way(agent, env) > 0.9
    assert agent.training.steps <= steps + 2 * options["deck_size"]


@TABULAR
@pytest.mark.lengthy
def test_tables_wait_long_for_a_good_offer(learner):
    env = gym.make("HouseSelling-v0", highest=50, cost=0.1)
    agent = knowwhen.train(learner, env, seed=0, record=False)
    assert share_of_the_way(agent, env) > 0.98


@pytest.mark.parametrize("learner", ["q-learning", "ppo"])
@pytest.mark.lengthy
def test_what_is_learned_of_one_door_serves_for_all(learner):
    env = gym.make(MONTY, doors=30, reveals=28)
    agent = knowwhen.train(learner, env, seed=0, steps=50_000, record=False)
    assert knowwhen.evaluate(agent, env).regret == 0


@dataclass(frozen=True)
class Levers(knowwhen.Problem):
    """Five levers that look alike. Only the last pays, and in thousandths."""

    actions = tuple("abcde")

    def start(self):
        yield 1.0, (0,) * 5

    def step(self, state, action):
        yield 1.0, None, 0.001 * (action == 4), True


def test_doors_that_only_look_alike_are_told_apart():
    agent = knowwhen.train("q-learning", Levers(), seed=0, steps=50_000)
    assert agent.features == "plain"
    assert agent.training.curve[0].value == 0  # The favourite, which always pulls the first.
    assert agent.training.curve[-1].value == knowwhen.evaluate(agent, Levers()).optimal == 0.001
    insisted = knowwhen.train("q-learning", Levers(), seed=0, steps=50_000, features="by-kind")
    assert knowwhen.evaluate(insisted, Levers()).value == 0


class EqualLevers(Levers):
    def step(self, state, action):
        yield 0.5, None, 0, True
        yield 0.5, None, 0.001, True


def test_the_favourite_is_kept_unless_its_rival_clearly_earns_more():
    agent = knowwhen.train("q-learning", EqualLevers(), seed=0, steps=50_000, record=False)
    assert (agent.features, agent.training.steps) == ("by-kind", pytest.approx(50_000, abs=500))
    # The survey takes 1,024 steps. Of the rest, the rival gets a fifth and the match a twentieth.
    assert agent.rows()[2].sum() == pytest.approx(0.75 * (50_000 - 1024), abs=2)


@pytest.mark.lengthy
def test_an_override_is_taken_as_it_is_given():
    env = gym.make(CARDS, deck_size=30, goal="rank")
    settings = {"reward_scale": 0.5, "ent_coef": 0.2, "n_epochs": 1, "features": "plain"}
    model = knowwhen.train("ppo", env, seed=0, steps=50_000, record=False, **settings).model
    assert (model.env._scale, model.ent_coef, model.policy.features_dim) == (0.5, 0.2, 3)


@pytest.mark.parametrize("learner", ["q-learning", "ppo"])
@pytest.mark.parametrize(
    ("env_id", "options", "features"),
    [(CARDS, {"deck_size": 40}, "magnified"), (MONTY, {"doors": 5}, "by-kind")],
)
@pytest.mark.lengthy
def test_features_are_saved(learner, env_id, options, features, tmp_path):
    env, path = gym.make(env_id, **options), tmp_path / "agent.zip"
    agent = knowwhen.train(learner, env, seed=0, steps=1000, record=False, features=features)
    agent.save(path)
    assert json.loads(ZipFile(path).read("knowwhen.json"))["format"] == 3
    copies = [knowwhen.load(path), *([PPO.load(path)] if learner == "ppo" else [])]
    values = {
        knowwhen.evaluate(player, env, deterministic=False).value for player in [agent, *copies]
    }
    assert len(values) == 1
    assert copies[0].features == features


def test_features_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="a column per action"):
        knowwhen.train("q-learning", gym.make(CARDS, goal="rank"), steps=1, features="by-kind")


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("env_id", "options", "features"),
    [
        (MONTY, {}, "plain"),
        (CARDS, {"deck_size": 5}, "magnified"),
        (MONTY, {"doors": 5}, "by-kind"),
    ],
)
def test_ppo_is_trained_by_stable_baselines(env_id, options, features):
    def trained(**settings):
        env = gym.make(env_id, **options)
        settings |= {"seed": 0, "steps": 256, "record": False, "features": features}
        return knowwhen.train("ppo", env, n_steps=128, batch_size=64, **settings).model

    model, with_a_default_given = trained(), trained(target_kl=None)
    assert type(model) is PPO
    assert model._n_updates == 2 * model.n_epochs
    weights = list(model.policy.parameters())
    assert all(
        model.policy.optimizer.state[weight]["step"] == 4 * model.n_epochs for weight in weights
    )
    assert all(map(torch.equal, weights, with_a_default_given.policy.parameters()))


@pytest.mark.lengthy
def test_a_run_that_ends_far_from_the_optimum_says_what_to_change(command):
    advice = command("train HighCard-v0 --steps 500 --param bonus=0 --seed 0").err
    assert "q-learning with seed 0 ended far from the optimum" in advice
    assert "--steps 2000" in advice
    assert "leave out --param for bonus" in advice
    assert "far from" not in command("train MontyHall-v0 --steps 20000 --seed 0").err
