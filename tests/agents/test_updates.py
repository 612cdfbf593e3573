"""The tabular update rules and exploration, against values that are worked by hand."""

import math

import gymnasium as gym
import numpy as np
import pytest

import knowwhen
from knowwhen.agents.tabular.learner import TabularLearner


def chain(length, actions):
    """A game in which every action leads to the next state, and the last one ends it."""
    return knowwhen.from_table(
        [
            [[(1.0, min(state + 1, length - 1), 0, state == length - 1)]] * actions
            for state in range(length)
        ],
        start=0,
    )


def learned(name, table, steps, rewards=None, time_limit=None, **settings):
    """Returns the action values and visit counts. `rewards` replaces the game's, step by step."""
    knowwhen.register("Mine-v0", table)
    env, script = gym.make("Mine-v0"), iter(rewards or [])
    scripted = gym.wrappers.TransformReward(env, lambda _: next(script)) if rewards else None
    learner = TabularLearner(name, env.unwrapped.game, scripted, time_limit, 0, settings)
    learner.learn(steps, lambda done: None)
    _, values, visits = learner.agent.rows()
    return values, visits


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"recency": 0}, (3 + 6 + 12) / 3),
        ({"recency": 1}, (1 * 3 + 2 * 6 + 3 * 12) / 6),  # The n-th reward has the weight n.
        ({"recency": 0, "learning_rate": 0.5}, 3 / 4 + 6 / 4 + 12 / 2),
    ],
)
def test_step_sizes_give_a_weighted_mean_of_the_rewards(settings, expected):
    values, visits = learned("q-learning", chain(1, 1), 3, [3, 6, 12], **settings)
    assert (values.item(), visits.item()) == pytest.approx((expected, 3))


@pytest.mark.parametrize(
    ("name", "settings", "next_value"),
    [
        ("q-learning", {"trace": 0}, 4),
        ("q-learning", {"trace": 0.5}, 5),
        ("sarsa", {"trace": 0}, 4),
        ("sarsa", {"trace": 0.5}, 5),
        ("monte-carlo", {}, 6),
    ],
)
def test_the_target_is_the_discounted_lambda_return(name, settings, next_value):
    """The last state pays 2 and then 6. So its estimate is 4, where the second return is 6."""
    values, _ = learned(name, chain(2, 1), 4, [1, 2, 3, 6], gamma=0.5, recency=0, **settings)
    targets = 1 + 0.5 * 2, 3 + 0.5 * next_value
    assert values.ravel() == pytest.approx([np.mean(targets), 4])


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("q-learning", {"trace": 0}, 4),
        ("q-learning", {"trace": 1}, 4),  # Watkins's Q(lambda) cuts the trace.
        ("sarsa", {"trace": 0}, 2),
        ("monte-carlo", {}, 2),
    ],
)
def test_only_q_learning_ignores_an_exploratory_next_action(name, settings, expected):
    """The bonus plays action 0 in the first episode, and the untried action 1 in the second."""
    values, _ = learned(name, chain(2, 2), 4, [0, 4, 0, 2], bonus=1, **settings)
    assert values.tolist() == [[4, expected], [4, 2]]


@pytest.mark.parametrize("name", ["q-learning", "sarsa"])
@pytest.mark.parametrize("rewards", [None, [1, 1, 1]], ids=["compiled", "through an env"])
def test_a_time_limit_is_bootstrapped_and_not_taken_for_an_ending(name, rewards):
    loop = knowwhen.from_table([[[(1.0, 0, 1, False)]]])
    values, _ = learned(name, loop, 3, rewards, time_limit=1, gamma=0.5, learning_rate=1)
    assert values.item() == 1 + 0.5 + 0.25


BANDIT = knowwhen.from_table([[[(1.0, 0, 1, True)], [(1.0, 0, 0, True)]]])


def test_the_bonus_follows_its_formula():
    pulls = [1, 1]
    while sum(pulls) < 500:
        bonus = 0.9 * (sum(pulls) + 1) ** 0.25
        pulls[bonus / math.sqrt(pulls[1]) > 1 + bonus / math.sqrt(pulls[0])] += 1
    assert pulls[1] > 5
    assert learned("q-learning", BANDIT, 500, bonus=0.9)[1].tolist() == [pulls]


@pytest.mark.parametrize(
    ("settings", "mean_epsilon"),
    [({}, 0.6), ({"final_epsilon": 0.2}, 0.2 + 0.4 / 11)],  # It falls as (1 - t) ** 10.
)
def test_epsilon_is_the_chance_of_a_random_action(settings, mean_epsilon):
    _, visits = learned("sarsa", BANDIT, 100_000, epsilon=0.6, **settings)
    # The standard error is 0.0015, and epsilon is lowered only between calls of the loop.
    assert visits[0, 1] / 100_000 == pytest.approx(mean_epsilon / 2, abs=0.007)
