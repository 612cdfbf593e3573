"""The settings that `train` fits to a game. Each run is stopped before its first step."""

from dataclasses import dataclass
from types import SimpleNamespace

import gymnasium as gym
import pytest
from games import BAR, CARDS, MONTY
from stable_baselines3 import DQN, PPO

import knowwhen
from knowwhen.agents.tabular.learner import TabularLearner

CLIFF, LAKE = "CliffWalking-v1", "FrozenLake8x8-v1"


class ReadyToLearnError(Exception):
    pass


@pytest.fixture
def fitted(monkeypatch):
    """Returns a table's settings as a dict, or a network's model, as `train` sets them up."""
    latest = SimpleNamespace()
    set_up = TabularLearner.__init__

    def note_settings(learner, *arguments):
        latest.settings = arguments[-1]
        set_up(learner, *arguments)

    def stop(learner, *_, **__):
        raise ReadyToLearnError(latest.settings if type(learner) is TabularLearner else learner)

    monkeypatch.setattr(TabularLearner, "__init__", note_settings)
    for cls in TabularLearner, PPO, DQN:
        monkeypatch.setattr(cls, "learn", stop)

    def run(learner, env, **settings):
        with pytest.raises(ReadyToLearnError) as stopped:
            knowwhen.train(learner, env, seed=0, record=False, **settings)
        return stopped.value.args[0]

    return run


@dataclass(frozen=True)
class Prize(knowwhen.Problem):
    size: float = 1
    actions = ("leave it", "take it")

    def start(self):
        yield 1.0, 0

    def step(self, state, action):
        yield 1.0, None, self.size * action, True


@pytest.mark.parametrize(
    ("env_id", "options", "features", "has_trials"),
    [
        (MONTY, {"doors": 4}, "plain", False),
        (MONTY, {"doors": 5}, "by-kind", False),
        (CARDS, {"deck_size": 19}, "plain", False),
        (CARDS, {"deck_size": 20}, "plain", True),
        (CARDS, {"deck_size": 200}, "plain", True),
        (CARDS, {"deck_size": 201}, "magnified", True),
        (BAR, {"evenings": 300}, "plain", False),  # Its learners do not look ahead.
    ],
)
def test_a_tables_features_and_exploration_follow_the_games_size(
    fitted, env_id, options, features, has_trials
):
    settings = fitted("q-learning", gym.make(env_id, **options))
    assert (settings.get("features", "plain"), "repeat" in settings) == (features, has_trials)
    assert settings["trace"] == (1 if has_trials else 0.9)


def test_a_short_run_is_not_fitted(fitted):
    env = gym.make(MONTY, doors=5)
    assert "features" not in fitted("sarsa", env, steps=49_999)
    assert fitted("sarsa", env, steps=50_000)["features"] == "by-kind"


def test_a_users_exploration_is_left_as_it_is_given(fitted):
    assert "repeat" not in fitted("sarsa", CARDS, epsilon=0.1)
    settings = fitted("sarsa", CLIFF, epsilon=0.1)
    assert (settings["epsilon"], settings["bonus"], "final_epsilon" in settings) == (
        0.1,
        0.3,
        False,
    )


@pytest.mark.parametrize(("size", "scale"), [(1000, 2**10), (-0.001, 2**-10), (0, 1)])
def test_the_bonus_is_scaled_by_the_power_of_two_nearest_to_the_rewards(fitted, size, scale):
    assert fitted("q-learning", Prize(size))["bonus"] == 0.3 * scale


def test_the_discount_is_the_users_or_else_one_that_suits_loops(fitted):
    assert "gamma" not in fitted("q-learning", MONTY)
    assert fitted("q-learning", LAKE)["gamma"] == 0.995
    assert fitted("q-learning", LAKE, gamma=0.9)["gamma"] == 0.9
    # Every step costs, so a loop is a loss without any discount.
    assert fitted("q-learning", "HouseSelling-v0")["gamma"] == 1


def test_on_policy_learners_explore_less_in_a_maze(fitted):
    """The cliff's rewards span 100, for which the nearest power of two is 128."""
    for learner, final_epsilon in ("sarsa", 0.015), ("monte-carlo", 0.003):
        settings = fitted(learner, CLIFF)
        assert (settings["bonus"], settings["final_epsilon"]) == (0.12 * 128, final_epsilon)
    assert fitted("sarsa", LAKE)["bonus"] == 0.02
    assert fitted("q-learning", CLIFF)["bonus"] == 0.3


def test_networks_are_fitted_too(fitted):
    assert fitted("ppo", Prize(1000)).env._scale == 2**-10
    dqn = fitted("dqn", CLIFF)
    assert (dqn.gamma, dqn.env._scale) == (0.95, 0.1)
    by_kind = fitted("ppo", gym.make(MONTY, doors=5))
    assert (by_kind.n_envs, by_kind.batch_size, by_kind.ent_coef) == (1024, 2048, 0.03)
