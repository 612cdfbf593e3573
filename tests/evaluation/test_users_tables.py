"""A user's table means what the user says it does, and an entry that makes no sense is named."""

import random
from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest
from scipy import sparse

import knowwhen
from knowwhen.evaluation.learned import read_learned
from knowwhen.interop.envs.resolving import resolve_env

LAKE = "FrozenLake-v1"
BEST = [0, 3, 0, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0]  # On the lake, at gamma 0.9.
BY_CELL = {divmod(state, 4): action for state, action in enumerate(BEST)}


class Bandit(knowwhen.Problem):
    actions = 2

    def start(self):
        yield 1, 0

    def step(self, state, action):
        return [((0.3, 0.7)[action], None, 1, True), ((0.7, 0.3)[action], None, 0, True)]


class Robot(knowwhen.Problem):
    actions = ("search", "recharge")

    def start(self):
        yield 1, "high"

    def step(self, battery, action):
        if action == 1:
            yield 1, "high", 0, False
        elif battery == "high":
            yield from [(0.7, "high", 2, False), (0.3, "low", 2, False)]
        else:
            yield from [(0.4, "low", 2, False), (0.6, "high", -10, False)]


def value_of(returned, game, gamma=None):
    resolved = resolve_env(game, gamma)
    return knowwhen.evaluate(read_learned(returned, resolved, False).policy, resolved).value


@pytest.mark.parametrize("table", [np.array([[0.3, 0.7]]), {0: [0.3, 0.7]}, {0: {0: 0.3, 1: 0.7}}])
def test_a_bare_table_is_q_even_if_its_rows_sum_to_one(table):
    assert value_of(table, Bandit) == pytest.approx(0.7)
    assert value_of({"policy": table}, Bandit) == pytest.approx(0.58)
    with pytest.raises(ValueError, match='give as_policy returns="values"'):
        knowwhen.evaluate(knowwhen.as_policy(table), Bandit)


@pytest.mark.parametrize(
    ("returned", "words"),
    [
        (BY_CELL, r"\(0, 0\) could be a state, or a state and an action"),
        (np.full((16, 4), np.nan), "action_values, at state 0 .*: nan is not a number"),
        ({"values": None, "policy": BEST}, 'None as its "values"'),
        ({"policy": [7] * 16}, "at state 0 .*: 7 is not one of the actions"),
        ({"policy": [0, -1, *BEST[2:]]}, "at state 1 .*: -1 is not one"),
        ({"policy": ["left", "lfet", *BEST[2:]]}, "'lfet' is not one"),
        ({"values": BEST, "policy": np.linspace(0.1, 0.9, 16)}, "0.1 is not one of the actions"),
        ({"values": ["0.5"] * 16}, "'0.5' is not a number"),
        ({"values": dict.fromkeys([*range(16), 99], 0.0)}, "key 99 is not a state"),
        ({"action_values": {0: {4: 1.0}}}, "4 is not one of the actions"),
        ({"action_values": {0: [1, 2, None, 4]}}, "None is not a number"),
        ({"action_values": {0: [1, 2]}}, "is not a row of 4 numbers"),
    ],
)
@pytest.mark.usefixtures("brief_checks")
def test_an_entry_that_makes_no_sense_is_named(returned, words):
    with pytest.raises(ValueError, match=words):
        value_of(returned, LAKE, 0.9)


def test_a_named_table_may_go_by_cells_and_hold_anything_at_the_endings():
    marked = [*BEST[:5], "H", BEST[6], -1, *BEST[8:11], None, np.nan, *BEST[13:15], "G"]
    for policy in BY_CELL, marked, np.array(marked, object).reshape(4, 4):
        assert value_of({"policy": policy}, LAKE, 0.9) == pytest.approx(0.068891, abs=1e-6)


def test_a_mistyped_state_is_named_and_one_out_of_reach_is_not():
    key = knowwhen.solve(Robot, gamma=0.9)
    assert key.check(values={**key.values, "flat": 0})
    with pytest.raises(ValueError, match="'lwo' is not a state"):
        key.check(values={"high": key.values["high"], "lwo": key.values["low"]})


@pytest.mark.usefixtures("brief_checks")
def test_a_default_does_not_hide_keys_that_are_no_observations():
    by_pair = defaultdict(float, dict.fromkeys(enumerate(BEST), 1.0))
    result = knowwhen.evaluate(knowwhen.as_policy(by_pair, returns="values"), LAKE, gamma=0.9)
    assert result.value == pytest.approx(0.068891, abs=1e-6)
    by_text = defaultdict(int, {str(state): action for state, action in enumerate(BEST)})
    with pytest.raises(ValueError, match="key '0', which is no observation"):
        knowwhen.evaluate(knowwhen.as_policy(by_text), LAKE)


def test_a_dict_finds_an_observation_that_float32_has_rounded():
    class Tenth(Bandit):
        def start(self):
            yield 1, 0.1

    policy = knowwhen.as_policy(defaultdict(int, {0.1: 1}))
    assert knowwhen.evaluate(policy, Tenth).value == pytest.approx(0.7)


ROBOT_TABLE = {
    state: {name: [*Robot().step(state, action)] for action, name in enumerate(Robot.actions)}
    for state in ("high", "low")
}


@pytest.mark.parametrize("game", [Robot, knowwhen.from_table(ROBOT_TABLE, start="high")])
@pytest.mark.usefixtures("brief_checks")
def test_a_policy_for_the_authors_states_is_refused_until_it_is_declared(game):
    def careful(battery):
        return int(battery == "low")

    for policy in careful, lambda battery: int(battery.startswith("l")):
        for exact in True, False:
            with pytest.raises(ValueError, match=r'given their numbers.*takes="states"'):
                knowwhen.evaluate(policy, game, gamma=0.9, exact=exact)
    for source in careful, {"high": "search", "low": 1}:
        result = knowwhen.evaluate(knowwhen.as_policy(source, takes="states"), game, gamma=0.9)
        assert (result.exact, result.value) == (True, pytest.approx(15.748031))
    assert knowwhen.evaluate(lambda obs: 1, game, gamma=0.9, exact=True).value == 0


@pytest.mark.parametrize("observation", ["discrete", "float"])
def test_it_is_refused_under_any_form_of_the_observation(observation):
    knowwhen.register("NumberedRobot-v0", Robot)
    env = gym.make("NumberedRobot-v0", observation=observation)
    with pytest.raises(ValueError, match="given their numbers"):
        knowwhen.evaluate(lambda battery: int(str(battery) == "low"), env, gamma=0.9)


def test_a_policy_that_draws_is_not_taken_for_one_of_states():
    for seed in range(20):
        coin = random.Random(seed)
        knowwhen.evaluate(lambda obs, coin=coin: coin.randrange(2), Robot, gamma=0.1, episodes=2)


def ladder(first):
    last = first + 4
    return {
        rung: {0: [(1, rung, rung, True)], 1: [(1, min(rung + 1, last), 0, rung == last)]}
        for rung in range(first, last + 1)
    }


@pytest.mark.parametrize("first", [1, 2020])
def test_a_tables_whole_numbers_are_their_own_observations(first):
    game, rungs = knowwhen.from_table(ladder(first), start=first), range(first, first + 5)
    assert knowwhen.solve(game, policy=lambda rung: int(rung < first + 3)).value == first + 3
    stops_third = knowwhen.as_policy({rung: int(rung < first + 2) for rung in rungs})
    assert knowwhen.evaluate(stops_third, game).value == first + 2
    key = knowwhen.solve(knowwhen.from_table(ladder(first)), policy=dict.fromkeys(rungs, 0))
    assert dict(key.values) == {rung: rung for rung in rungs}
    assert key.value == pytest.approx(first + 2)
    assert key.check(values=[*rungs])
    assert key.check(values=[*[99] * first, *rungs])


def test_very_sparse_numbers_are_numbered_and_said_to_be():
    game = knowwhen.from_table(ladder(10**9), start=10**9)
    with pytest.raises(ValueError, match="given their numbers, from 0 to 4"):
        knowwhen.evaluate(lambda rung: int(rung < 10**9 + 3), game, exact=True)
    with pytest.raises(ValueError, match="start names the state 0"):
        knowwhen.from_table(ladder(10**9), start=0)


@pytest.mark.parametrize("kind", ["dok_matrix", "dok_array", "lil_array", "coo_array"])
def test_every_sparse_format_is_a_matrix(kind):
    game = knowwhen.from_table([getattr(sparse, kind)(np.eye(2))] * 2, [0, 1])
    assert knowwhen.solve(game, gamma=0.5).value == pytest.approx(1)


class Shifted(gym.Env):
    """It pays the action itself."""

    def __init__(self, first):
        self.observation_space = gym.spaces.Discrete(1, start=1)
        self.action_space = gym.spaces.Discrete(3, start=first)

    def reset(self, *, seed=None, options=None):
        return 1, {}

    def step(self, action):
        assert action in self.action_space
        return 1, float(action), True, False, {}


@pytest.mark.parametrize("first", [-1, 5])
def test_actions_may_start_at_any_number(first):
    for policy, gain in [
        (lambda obs: [0.25, 0, 0.75], 1.5),
        (lambda obs: first, 0),
        (knowwhen.as_policy([[0, 1, 0]], returns="values"), 1),
        (knowwhen.as_policy({1: {first + 2: 1}}, returns="probabilities"), 2),
        (knowwhen.as_policy({1: first + 1}), 1),
        (knowwhen.as_policy(lambda obs, mask: mask / 3, takes_mask=True), 1),
    ]:
        value = knowwhen.evaluate(policy, Shifted(first), episodes=400, seed=0).value
        assert value == pytest.approx(first + gain, abs=4 / 400**0.5)  # No deviation is above 1.


@pytest.mark.parametrize("scale", [5e-13, 1, 1e12])
@pytest.mark.parametrize("gamma", [0.9, 1])
def test_rounding_goes_by_the_scale_of_the_rewards(scale, gamma):
    table = gym.make(LAKE).unwrapped.P
    moves = np.array([[(table[s][a] * 3)[:3] for a in range(4)] for s in range(16)], float)
    moves[..., 0], moves[..., 2] = 1 / 3, scale * moves[..., 2]
    chance, after, reward, ends = moves.transpose(3, 0, 1, 2)
    q = np.zeros((16, 4))
    for _ in range(3000):
        q = (chance * (reward + gamma * (1 - ends) * q.max(1)[after.astype(int)])).sum(-1)
    game = knowwhen.from_table(moves.tolist(), start=0)
    key = knowwhen.solve(game, gamma=gamma)
    assert key.check(q.max(1), q)
    assert not key.check(1.01 * q.max(1))
    assert knowwhen.evaluate(key.policy, game, gamma=gamma).regret == 0
    stays_on_top = knowwhen.as_policy([3] * 16)
    never_down = knowwhen.evaluate(stays_on_top, game, gamma=gamma)
    assert never_down.regret == pytest.approx(key.value, rel=1e-12, abs=0)
    assert sum(mistake.cost for mistake in knowwhen.explain(stays_on_top, game, gamma=gamma)) > 0
    assert knowwhen.explain(key.policy, game, gamma=gamma) == []


def test_rewards_that_cancel_leave_no_regret_and_an_unused_penalty_hides_none():
    even_bet = [(0.1, 0, 3e12 / 7, True), (0.3, 0, -1e12 / 7, True), (0.6, 0, 0, True)]
    game = knowwhen.from_table([[even_bet, [(1, 0, 0, True)]]])
    assert knowwhen.solve(game).best_actions[0] == (0, 1)
    assert [knowwhen.evaluate(knowwhen.as_policy([a]), game).regret for a in (0, 1)] == [0, 0]
    game = knowwhen.from_table([[[(1, 0, reward, True)] for reward in (1, 0.5, -1e13)]])
    assert knowwhen.solve(game).best_actions[0] == (0,)
    assert knowwhen.evaluate(knowwhen.as_policy([1]), game).regret == 0.5
