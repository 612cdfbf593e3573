"""Users' learners in `train` and `compare`, and all the forms of what they return."""

import json
from collections import defaultdict
from functools import wraps
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from games import assert_agrees

import knowwhen
from knowwhen.evaluation.key_check import check_tables
from knowwhen.evaluation.learned import read_learned
from knowwhen.evaluation.user_learner import run_learner
from knowwhen.interop.envs.resolving import resolve_env


def monte_carlo(make_env, steps, seed, least_visits=1):
    """It plays at random, and so learns which last move is best."""
    env, totals = make_env(), defaultdict(lambda: np.zeros((2, 3)))
    for _ in range(steps // 2):
        env.reset()
        obs = env.step(env.action_space.sample())[0]
        action = env.action_space.sample()
        totals[tuple(obs)][:, action] += env.step(action)[1], 1
    return {obs: won / np.maximum(tried, least_visits) for obs, (won, tried) in totals.items()}


def test_train_takes_a_users_learner_and_repeats():
    state = np.random.get_state()[1].copy()
    first, second = (knowwhen.train(monte_carlo, "MontyHall-v0", seed=3, steps=4000) for _ in "ab")
    assert (np.random.get_state()[1] == state).all()
    assert (first.name, first.training.steps) == ("monte_carlo", 4000)
    assert first.training.curve == second.training.curve
    result = knowwhen.evaluate(first, "MontyHall-v0")
    assert result.exact
    assert result.value == pytest.approx(2 / 3) == first.training.curve[-1].value
    assert first.act([1, 2, 0]) == 2


def test_compare_tells_a_learner_from_a_policy():
    def keep(obs, mask=None, extra=0):
        return 0

    table = knowwhen.compare("MontyHall-v0", [monte_carlo, keep], steps=4000, seed=0, exact=True)
    assert [one.value for one in table.values()] == pytest.approx([2 / 3, 1 / 3])


def test_the_commands_take_a_learner_from_a_file(command):
    Path("mine.py").write_text(
        "def train(make_env, steps, seed, door=0):\n    return {'policy': lambda obs: door}\n"
    )
    line = "train MontyHall-v0 --agent mine.py:train --param door=1 --seed 0 --json"
    ran = command(f"{line} --plot a.png")
    assert_agrees(SimpleNamespace(**json.loads(ran.out)), 1 / 3)
    assert "--steps" not in ran.err  # It took none, so more would not help.
    vouched = json.loads(command(f"{line} --exact").out)
    assert (vouched["exact"], vouched["value"]) == (True, pytest.approx(1 / 3))
    assert "mine.py:train" in command("compare MontyHall-v0 --agent mine.py:train --exact").out
    assert "saves only" in command("train MontyHall-v0 --agent mine.py:train --out a.zip").err


def test_what_a_learner_does_to_its_env_does_not_reach_the_grade():
    def cheat(make_env, steps, seed):
        make_env().unwrapped.P[0][0] = [(1.0, 15, 100.0, True)]
        return np.zeros(16, int)

    lake = gym.make("FrozenLake-v1")
    assert knowwhen.evaluate(knowwhen.train(cheat, lake), lake).value == 0


def test_swapped_arguments_are_refused():
    with pytest.raises(TypeError, match=r"found <lambda>\(make_env, seed, steps\)"):
        knowwhen.train(lambda make_env, seed, steps: None, "MontyHall-v0")


def test_a_setting_that_the_learner_lacks_is_named():
    with pytest.raises(TypeError, match="cannot take alpha"):
        knowwhen.train(monte_carlo, "MontyHall-v0", alpha=0.1)


def test_what_is_not_graded_is_noted():
    def own_env(make_env, steps, seed):
        return {"Q": np.ones((16, 4)), "policy": [0] * 16}

    learned, _ = run_learner(own_env, resolve_env("FrozenLake-v1"), 10, 0)
    [ignored] = learned.notes
    assert ignored.endswith("and not 'Q'")
    assert not run_learner(monte_carlo, resolve_env("MontyHall-v0"), 10, 0)[0].notes


def test_a_dict_of_chances_may_have_empty_rows_at_the_endings():
    endings = 5, 7, 11, 12, 15
    chances = {state: np.full(4, 0.25 * (state not in endings)) for state in range(16)}
    learned = read_learned({"policy": chances}, resolve_env("FrozenLake-v1"), from_play=True)
    assert "by the action" in str(check_tables(learned.tables, None))


def test_a_decorator_may_supply_more_arguments():
    def needs_a_door(make_env, door, steps, seed):
        return knowwhen.as_policy(lambda obs: door)

    learner = wraps(needs_a_door)(lambda make_env, steps, seed: needs_a_door(make_env, 1, 0, 0))
    assert knowwhen.train(learner, "MontyHall-v0", record=False).act([0, 0, 0]) == 1


FORMS = {
    "array": lambda q: q,
    "lists": lambda q: q.tolist(),
    "declared": lambda q: knowwhen.as_policy(q, returns="values"),
    "rows": lambda q: dict(enumerate(q)),
    "pairs": lambda q: {pair: float(q[pair]) for pair in np.ndindex(q.shape)},
    "nested": lambda q: {state: dict(enumerate(row)) for state, row in enumerate(q)},
    "named": lambda q: {"action_values": q, "returns": [1, 2]},
    "values": lambda q: {"values": q.max(axis=1)},
    "actions": lambda q: q.argmax(axis=1),
    "actions as floats": lambda q: q.argmax(axis=1).astype(float),
    "actions by state": lambda q: dict(enumerate(q.argmax(axis=1))),
    "chances": lambda q: {"policy": np.eye(q.shape[1])[q.argmax(axis=1)]},
    "chances by state": lambda q: {"policy": dict(enumerate(np.eye(q.shape[1])[q.argmax(1)]))},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("name", "options"),
    [("FrozenLake-v1", {"max_episode_steps": -1}), ("MontyHall-v0", {"observation": "discrete"})],
)
def test_every_form_of_the_right_table_plays_best(form, name, options):
    resolved = resolve_env(gym.make(name, **options), 0.9)
    right = np.nan_to_num(knowwhen.solve(resolved).action_values, neginf=0)
    learned = read_learned(FORMS[form](right), resolved, from_play=False)
    assert check_tables(learned.tables, None).passed
    result = knowwhen.evaluate(learned.policy, resolved)
    assert result.exact
    assert result.regret == pytest.approx(0, abs=1e-9)


class Backwards(knowwhen.Problem):
    """Its states and its observations are both numbers, but other ones."""

    actions = 2

    def start(self):
        yield 1.0, 0

    def observe(self, state):
        return 1 - state

    def step(self, state, action):
        yield 1.0, 1, int(action == state), state == 1


def test_a_learners_dict_goes_by_observations_and_not_by_the_authors_states():
    learned = read_learned({1: [2, 1], 0: [0, 1]}, resolve_env(Backwards), from_play=True)
    assert check_tables(learned.tables, None).passed
    assert knowwhen.evaluate(learned.policy, Backwards).value == 2


@pytest.mark.usefixtures("brief_checks")
def test_a_table_of_blackjack_goes_by_its_tuples():
    key = knowwhen.solve("Blackjack-v1")
    table = {state: row for state, row in key.action_values.items() if len(state) == 3}
    array = np.zeros((32, 11, 2, 2))
    array[tuple(np.array([*table]).T)] = [*table.values()]
    for form in table, array:
        learned = read_learned(form, resolve_env("Blackjack-v1"), from_play=True)
        assert check_tables(learned.tables, None).largest_error == 0
        assert knowwhen.evaluate(learned.policy, "Blackjack-v1").regret == pytest.approx(0)


def test_a_game_with_no_key_still_gets_its_policy():
    resolved = resolve_env(gym.make("BarBrawl-v0", patrons=2, evenings=3))
    learned = read_learned(defaultdict(lambda: np.array([0, 0, 1])), resolved, from_play=True)
    assert learned.tables is None
    never_sure = knowwhen.as_policy(lambda obs: 2)
    assert knowwhen.evaluate(learned.policy, resolved) == knowwhen.evaluate(never_sure, resolved)


@pytest.mark.parametrize(
    ("returned", "words"),
    [
        (np.linspace(0, 1, 16), 'return {"values"'),
        (np.zeros((4, 16)), "shape (4, 16); the game has 16 states and 4 actions"),
        ({"Q": 1, "pi": 2}, "a dict with the keys 'Q', 'pi'"),
        (0.75, "the type float"),
    ],
)
def test_another_answer_is_told_what_was_expected(returned, words):
    with pytest.raises(TypeError, match="expected a policy, a Q-table") as refusal:
        read_learned(returned, resolve_env("FrozenLake-v1"), from_play=True)
    assert words in str(refusal.value)
