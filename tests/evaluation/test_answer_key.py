"""`solve`, its `check` and `from_table`, beside textbook values and plain value iteration."""

import csv
import json
import pickle
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from games import BAR, CARDS, MONTY, TAXI, assert_agrees
from gymnasium.envs.toy_text import BlackjackEnv
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map
from matplotlib.figure import Figure
from scipy import sparse
from small_tables import Table, random_table, to

import knowwhen

LAKE, CLIFF, BLACKJACK = "FrozenLake-v1", "CliffWalking-v1", "Blackjack-v1"


def swept(table, gamma, sweeps=3000, in_place=False, ignores_endings=False):
    """A student's value iteration, which shares no code with the package. It returns Q."""
    width = max(len(move) for row in table.values() for move in row.values())
    moves = [
        [(move + [(0, 0, 0, 1)] * width)[:width] for move in row.values()] for row in table.values()
    ]
    chance, after, reward, ends = np.array(moves, float).transpose(3, 0, 1, 2)
    after, weight = after.astype(int), gamma * (1 - ends * (not ignores_endings))
    q = np.zeros(chance.shape[:2])
    for _ in range(sweeps):
        for at in range(len(q)) if in_place else [slice(None)]:
            q[at] = (chance[at] * (reward[at] + weight[at] * q.max(1)[after[at]])).sum(-1)
    return q


def table_of(env_id, **options):
    return gym.make(env_id, **options).unwrapped.P


def test_the_textbooks_values():
    lake, taxi = knowwhen.solve(LAKE, gamma=0.99), knowwhen.solve(TAXI, gamma=0.9)
    assert [lake.value, lake.values[0], lake.values[1]] == pytest.approx(
        [0.542026, 0.542026, 0.498803], abs=1e-6
    )
    assert (lake.best_actions[6], lake.best_actions[15]) == ((0, 2), (0, 1, 2, 3))
    assert knowwhen.solve(LAKE).values[0] == pytest.approx(14 / 17)
    assert [taxi.action_values[462][4], taxi.action_values[377][1]] == pytest.approx(
        [-11.374403, 9.683], abs=1e-6
    )
    assert "no time limit" in str(lake)


@pytest.mark.parametrize("env_id", [LAKE, CLIFF, TAXI, MONTY, "HouseSelling-v0"])
@pytest.mark.parametrize(("gamma", "horizon"), [(0.95, None), (1, 7), (0, None)])
def test_every_row_of_p_agrees_with_value_iteration(env_id, gamma, horizon):
    key, q = (
        knowwhen.solve(env_id, gamma=gamma, horizon=horizon),
        swept(table_of(env_id), gamma, horizon or 700),
    )
    assert key.check(q.max(1), q, q.argmax(1), tolerance=1e-10).wrong == []
    if env_id != "HouseSelling-v0":  # Its rows are its author's states.
        assert np.asarray(key.action_values) == pytest.approx(q, abs=1e-10)


@pytest.mark.parametrize("gamma", [0.9, 0.999])
def test_a_large_lake_is_right_even_where_values_are_tiny(gamma):
    env = gym.make(LAKE, -1, desc=generate_random_map(50, 0.9, seed=0))
    key = knowwhen.solve(env, gamma=gamma)
    proven = knowwhen.solve(env, gamma=gamma, policy=key.policy)  # By linear equations.
    assert np.asarray(key.values) == pytest.approx(np.asarray(proven.values), rel=1e-7, abs=1e-18)
    assert np.asarray(proven.action_values).max(1) == pytest.approx(np.asarray(proven.values))
    assert knowwhen.optimal_value(env, gamma=gamma) == pytest.approx(key.value, rel=1e-7, abs=1e-18)


@pytest.mark.parametrize("gamma", [0.5, 0.99, 0.99999])
@pytest.mark.parametrize("seed", range(12))
def test_random_matrices_agree_with_policy_iteration(seed, gamma):
    rng = np.random.default_rng(seed)
    states, actions = rng.integers(1, 40), rng.integers(1, 5)
    chances = rng.random((actions, states, states)) ** [1, 30, 300][seed % 3]
    chances *= chances == np.maximum(chances, 1e-4 * chances.max(2, keepdims=True))
    chances /= chances.sum(2, keepdims=True)
    rewards = rng.normal(size=[(states,), (states, actions), chances.shape][seed // 4])
    means = [rewards[:, None], rewards, (chances * rewards).sum(2).T if seed > 7 else 0][seed // 4]
    values, rows = np.zeros(states), np.arange(states)
    for _ in range(50):
        q = means + gamma * (chances @ values).T
        paid = np.broadcast_to(means, q.shape)[rows, q.argmax(1)]
        values = np.linalg.solve(np.eye(states) - gamma * chances[q.argmax(1), rows], paid)
    given = [sparse.csr_matrix(one) for one in chances] if seed % 2 else chances
    game = knowwhen.from_table(given, rewards)
    assert np.asarray(knowwhen.solve(game, gamma=gamma).values) == pytest.approx(values, rel=1e-8)
    assert knowwhen.optimal_value(game, gamma=gamma) == pytest.approx(values.mean(), rel=1e-8)


@pytest.mark.parametrize("seed", range(10))
def test_the_values_of_a_policy_and_of_best_play_are_those_that_evaluate_gives(seed):
    game, rng = random_table(seed, [0, 1, -2]), np.random.default_rng(seed)
    policy = rng.dirichlet([1, 1], 5)
    for given in dict(enumerate(policy)), knowwhen.as_policy(policy, returns="probabilities"):
        key = knowwhen.solve(game, gamma=0.9, policy=given)
    assert knowwhen.evaluate(given, game, gamma=0.9).value == pytest.approx(key.value)
    best = knowwhen.solve(game, gamma=0.9)
    assert knowwhen.evaluate(best.policy, game, gamma=0.9).regret == 0


def test_the_keys_policy_ends_the_game_where_every_action_ties():
    key, env = knowwhen.solve(LAKE), gym.make(LAKE, -1)
    assert knowwhen.evaluate(key.policy, env).value == pytest.approx(14 / 17)
    assert key.check(policy=key.policy)
    stays_on_top = key.check(policy=[max(best) for best in key.best_actions.values()])
    assert (stays_on_top.passed, "without ever ending" in stays_on_top.slip) == (False, True)


def test_the_value_of_a_random_walk():
    key = knowwhen.solve(LAKE, policy=np.full((16, 4), 0.25))
    assert (
        key.values[0]
        == knowwhen.solve(LAKE, policy="random").value
        == pytest.approx(0.0139398, abs=1e-7)
    )
    assert knowwhen.evaluate(key.policy, gym.make(LAKE, -1)).value == pytest.approx(key.value)


@dataclass(frozen=True)
class Room(knowwhen.Problem):
    """Cells are (x, y) with y upward, and the far corner is the way out."""

    actions = "up", "right"

    def start(self):
        yield 1.0, (0, 0)

    def step(self, cell, action):
        after = min(cell[0] + action, 2), min(cell[1] + 1 - action, 1)
        yield 1.0, after, -1, after == (2, 1)


def test_rows_are_the_authors_own_states():
    key = knowwhen.solve(Room())
    steps_left = np.array([[3, 2], [2, 1], [1, 0]])
    assert dict(key.values) == {cell: -steps for cell, steps in np.ndenumerate(steps_left)}
    assert key.best_actions[[0, 1]] == (1,)
    assert key.check(values=-steps_left, policy=dict.fromkeys(key.values, "right")).wrong == [
        (2, 0)
    ]
    assert pickle.loads(pickle.dumps(key)).values[1, 1] == -1
    with pytest.raises(KeyError):
        key.values[5, 5]


def test_a_row_is_what_the_player_can_know_where_the_state_is_hidden():
    peek = [[to(2), to(None, 1)], [to(3), to(None, -1)]]
    knowing = [[to(None), to(None, 1)], [to(None), to(None, -1)]]
    moves = [[[one] for one in row] for row in peek + knowing]
    key = knowwhen.solve(Table(moves, ((0.5, 0), (0.5, 1)), looks=(0, 0, 1, 2)))
    assert list(key.values.values()) == [0.5, 1, 0]
    assert "50.0000%" in next(iter(key.values))


@pytest.mark.parametrize(
    "env",
    [
        gym.make(CARDS, deck_size=6),
        gym.make(MONTY, doors=4, rounds=2),
        gym.make(MONTY, observation="discrete"),
        gym.make(BAR, patrons=2, evenings=3),
        gym.make(BAR, patrons=2, evenings=3, suspects=True),
        gym.make("BiasedHost-v0"),
    ],
    ids=lambda env: str(env.unwrapped.game),
)
def test_our_own_games_have_keys(env):
    key = knowwhen.solve(env)
    assert key.value == pytest.approx(knowwhen.optimal_value(env))
    assert knowwhen.evaluate(key.policy, env).regret == 0
    assert key.check(key.values, key.action_values)
    assert len(key.as_dicts()) == len(set(key.values))


@pytest.mark.lengthy
@pytest.mark.parametrize("natural", [False, True])
@pytest.mark.parametrize("sab", [False, True])
def test_blackjack_under_each_of_its_options(natural, sab):
    class Checked(BlackjackEnv):  # A subclass gets the whole check by play.
        pass

    env = (Checked if natural else BlackjackEnv)(natural=natural, sab=sab)
    result = knowwhen.evaluate(
        lambda obs: {(21, 1): 0}.get(obs[::2], int(obs[0] < 17)), env, exact=True
    )
    assert result.optimal == pytest.approx(knowwhen.solve(env).value)
    assert (result.optimal > -0.03) == (natural and not sab)
    assert_agrees(knowwhen.evaluate("optimal", env, episodes=2000, seed=0), result.optimal)


def test_the_textbooks_blackjack():
    assert knowwhen.optimal_value(BLACKJACK) == pytest.approx(-0.043113, abs=1e-6)
    key = knowwhen.solve(BLACKJACK, policy=lambda obs: int(obs[0] < 20))
    assert key.values[13, 2, True] == pytest.approx(-0.27720, abs=1e-5)
    table = np.zeros((32, 11, 2))
    for state, value in key.values.items():
        table[state[:3]] = table[state[:3]] if len(state) > 3 else value
    assert key.check(values=table).largest_error == 0
    assert "usable ace" in str(knowwhen.explain(lambda obs: 0, BLACKJACK)[0])


def test_a_table_by_observation_plays_a_natural_like_any_other_21():
    by_function = knowwhen.solve(BLACKJACK, policy=lambda obs: int(obs[0] < 20))
    array = np.ones((32, 11, 2), int)
    array[20:] = 0
    by_observation = {state: array[state] for state in by_function.values if len(state) == 3}
    for table in array, by_observation:
        assert dict(knowwhen.solve(BLACKJACK, policy=table).values) == dict(by_function.values)


def test_a_default_stands_only_for_states_that_a_table_must_have():
    best = knowwhen.solve(BLACKJACK)
    sticks = {state[:3]: 0 for state, actions in best.best_actions.items() if actions == (0,)}
    else_hit = defaultdict(lambda: 1, sticks)  # Its default is not meant for the naturals.
    assert best.check(policy=else_hit)
    assert knowwhen.solve(BLACKJACK, policy=else_hit).value == pytest.approx(best.value)
    lake = knowwhen.solve(LAKE)
    on_ice = {state: value for state, value in lake.values.items() if value and state != 0}
    assert lake.check(values=defaultdict(lambda: lake.value, on_ice))  # Nor this for the holes.


@pytest.mark.usefixtures("brief_checks")
def test_check_takes_tables_in_every_usual_form():
    key, q = knowwhen.solve(LAKE, gamma=0.9), swept(table_of(LAKE), 0.9)
    live = [state for state in range(16) if q[state].any()]
    pairs = {(state, action): value for (state, action), value in np.ndenumerate(q)}
    for values in q.max(1).round(4), q.max(1).reshape(4, 4).tolist(), {s: q[s].max() for s in live}:
        assert key.check(values=values)
    nested = {state: dict(enumerate(q[state])) for state in live}
    for action_values in (
        q,
        pairs,
        nested,
        defaultdict(lambda: np.zeros(4), {s: q[s] for s in live}),
    ):
        assert key.check(action_values=action_values)
    names, last_best = np.array(["left", "down", "right", "up"]), 3 - q.round(9)[:, ::-1].argmax(1)
    for policy in (
        last_best,
        np.eye(4)[last_best],
        names[last_best],
        key.best_actions,
        last_best.item,
    ):
        assert key.check(policy=policy)


def test_check_lists_what_is_wrong_with_the_worst_first():
    key, q = knowwhen.solve(LAKE, gamma=0.9), swept(table_of(LAKE), 0.9)
    values = q.max(1) + np.eye(16)[3] * 0.01 - np.eye(16)[9] * 0.2
    found = key.check(values=values)
    assert (found.passed, found.wrong, found.slip) == (False, [9, 3], None)
    assert found.largest_error == pytest.approx(0.2)
    assert key.check(values=values, tolerance=0.05).wrong == [9]
    assert key.check(values={0: q[0].max()}).details[0].given == "missing"
    assert key.check(policy=np.where(np.arange(16) == 14, 0, q.argmax(1))).details == [
        ("state 14 (row 3, column 2)", "action", "left", "down")
    ]


@pytest.mark.parametrize(
    ("env_id", "settings", "slip"),
    [
        (LAKE, {"gamma": 0.95}, "values for gamma 0.95, not 0.9"),
        (LAKE, {"gamma": 1}, "values for gamma 1, not 0.9"),
        (TAXI, {"gamma": 0.8}, "values for gamma 0.8, not 0.9"),
        (LAKE, {"sweeps": 10}, "Too few sweeps: these are the values after 10 sweeps from zero"),
        (LAKE, {"sweeps": 8, "in_place": True}, "after 8 sweeps in place"),
        (CLIFF, {"sweeps": 5}, "after 5 sweeps"),
        (TAXI, {"ignores_endings": True}, "carried past the end"),
        (CLIFF, {"ignores_endings": True}, "carried past the end"),
    ],
)
@pytest.mark.usefixtures("brief_checks")
def test_check_names_the_usual_slip(env_id, settings, slip):
    key, q = (
        knowwhen.solve(env_id, gamma=0.9),
        swept(table_of(env_id), **{"gamma": 0.9, "sweeps": 1000} | settings),
    )
    assert slip in key.check(values=q.max(1)).slip
    assert slip in key.check(action_values=q).slip


def test_a_table_may_be_keyed_by_names_and_lack_actions():
    robot = knowwhen.from_table(
        {
            "high": {"search": [(0.5, "high", 4, False), (0.5, "low", 4, False)]},
            "low": {"search": [(1, "flat", -3, True)], "charge": [(1, "high", 0, False)]},
        },
        start="high",
    )
    key = knowwhen.solve(robot, gamma=0.5)
    assert dict(key.values) == pytest.approx({"high": 6.4, "low": 3.2, "flat": 0})
    assert key.action_values["high"].tolist() == pytest.approx([6.4, -np.inf])
    assert key.check(policy={"high": "search", "low": "charge"})
    knowwhen.register("Robot-v0", robot, max_episode_steps=5)
    assert gym.make("Robot-v0").reset(seed=0)[1]["action_mask"].tolist() == [1, 0]
    assert "state 1 (low)" in str(knowwhen.explain(lambda obs: 0, robot, gamma=0.5)[0])


def test_a_table_is_a_game_like_any_other():
    lake = knowwhen.from_table(table_of(LAKE), start=0)
    assert knowwhen.optimal_value(pickle.loads(pickle.dumps(lake))) == pytest.approx(14 / 17)
    assert knowwhen.solve(knowwhen.from_table(table_of(LAKE)), gamma=0.9).value == pytest.approx(
        swept(table_of(LAKE), 0.9).max(1).mean()
    )
    walk = knowwhen.from_table([[[0.5, 0.5], [0, 1]]], [1, 0], start=[1, 0])
    assert_agrees(knowwhen.evaluate("random", walk, episodes=1000, seed=0), 2)  # It ends.


@pytest.mark.usefixtures("brief_checks")
def test_an_env_may_call_its_start_isd():
    class Old(FrozenLakeEnv):
        def reset(self, *, seed=None, options=None):
            gym.Env.reset(self, seed=seed)
            self.s = 0
            return 0, {}

    env = Old()
    env.isd = vars(env).pop("initial_state_distrib")
    assert knowwhen.solve(env).value == pytest.approx(14 / 17)


STAY = [[[1.0]]]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (
            lambda: knowwhen.solve(knowwhen.from_table(STAY, [1])),
            "give a gamma below 1, or a horizon",
        ),
        (lambda: knowwhen.solve("CartPole-v1"), "does not give its probabilities"),
        (lambda: knowwhen.solve(gym.wrappers.FlattenObservation(gym.make(MONTY))), "env.unwrapped"),
        (lambda: knowwhen.solve(LAKE, horizon=0), "horizon must be"),
        (lambda: knowwhen.solve(LAKE, policy={0: 1}), "no action for state 1"),
        (lambda: knowwhen.solve(LAKE).check(), "needs values"),
        (lambda: knowwhen.solve(LAKE).check(values=np.zeros(15)), r"shape \(15,\)"),
        (lambda: knowwhen.solve(LAKE).check(action_values=np.zeros((4, 16))), "by state first"),
        (lambda: knowwhen.solve(LAKE).check(policy=np.ones((16, 4))), "no probabilities"),
        (lambda: knowwhen.solve(LAKE).check(values={"a": 1}), "none of the table's keys"),
        (lambda: knowwhen.from_table(STAY), "give `rewards`"),
        (lambda: knowwhen.from_table([[[0.9]]], [0]), r"P\[0\]\[0\] sum to 0.9"),
        (lambda: knowwhen.from_table([[[2, -1], [0, 1]]], [0, 0]), "negative"),
        (lambda: knowwhen.from_table(np.ones((3, 2, 3)) / 3, np.zeros(3)), "transpose"),
        (lambda: knowwhen.from_table(STAY, [0, 0]), r"and not \(2,\)"),
        (lambda: knowwhen.from_table(STAY, [np.nan]), "finite"),
        (lambda: knowwhen.from_table(STAY, [0], start=3), "the state 3"),
        (lambda: knowwhen.from_table(STAY, [0], actions=["a", "b"]), "1 different names"),
        (lambda: knowwhen.from_table({0: {0: [(1, 1, 0, False)]}}), "leads to the state 1"),
        (lambda: knowwhen.from_table({0: {0: [(0.5, 0, 0, True)]}}), r"P\[0\]\[0\]"),
        (lambda: knowwhen.from_table({0: {0: [(1, 0, 0)]}}), "must list"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()


def test_true_values_points_to_solve_only_where_the_time_limit_matters():
    with pytest.warns(UserWarning, match="limit of 100 steps. knowwhen.solve gives"):
        assert knowwhen.true_values(LAKE, gamma=0.99).value(0) == pytest.approx(0.467, abs=1e-3)
    with warnings.catch_warnings(action="error"), pytest.raises(ValueError, match="solve gives"):
        knowwhen.true_values(TAXI, gamma=0.9).action_values(5)


def test_the_plot_has_an_arrow_for_each_best_action():
    def arrows(key):
        drawn = [one for one in key.plot(Figure().subplots()).collections if hasattr(one, "U")]
        steps = (zip(one.Y, one.X, np.sign(one.V), np.sign(one.U), strict=True) for one in drawn)
        return {tuple(map(int, arrow)) for one in steps for arrow in one}

    on_the_lake = arrows(knowwhen.solve(LAKE, gamma=0.99))
    assert (len(on_the_lake), {(1, 2, 0, -1), (1, 2, 0, 1)} < on_the_lake) == (12, True)
    assert {arrow for arrow in arrows(knowwhen.solve(Room())) if arrow[1] == 2} == {(1, 2, -1, 0)}


def test_the_command_writes_the_key(command):
    ran = command(f"solve {LAKE} --gamma 0.99 --csv key.csv --plot key.png")
    assert "left, right  0.358348" in ran.out
    rows = list(csv.DictReader(Path("key.csv").read_text().splitlines()))
    assert (len(rows), rows[6]["best_actions"]) == (16, "left, right")
    assert float(rows[0]["Q(left)"]) == float(rows[0]["value"]) == pytest.approx(0.542026, abs=1e-6)
    assert Path("key.png").read_bytes().startswith(b"\x89PNG")
    one_step = json.loads(command(f"solve {LAKE} --horizon 1 --policy random --json").out)
    assert one_step[14]["value"] == pytest.approx(0.25)


@pytest.mark.parametrize("gamma", [0.5, 0.9, 0.999])
def test_rounding_in_long_rows_does_not_keep_the_sweeps_from_settling(gamma, monkeypatch):
    # The slow way out.
    monkeypatch.delattr("knowwhen.core.exact.discounted._gauss_seidel_iteration")
    rng = np.random.default_rng(0)
    chances, rewards = rng.dirichlet(np.ones(1500), (2, 1500)), rng.random((1500, 2))
    values = np.asarray(knowwhen.solve(knowwhen.from_table(chances, rewards), gamma=gamma).values)
    backed_up = (rewards + gamma * (chances @ values).T).max(axis=1)
    assert backed_up == pytest.approx(values, rel=1e-13)


def stay_or_move(actions):
    """Only the last action moves on, and the last state pays for it for ever."""
    return knowwhen.from_table(
        {
            state: {
                one: [(1, 1 if one == actions[-1] else state, state * (one == actions[-1]), False)]
                for one in actions
            }
            for state in (0, 1)
        }
    )


@pytest.mark.parametrize("actions", [(-1, 0, 1), (1, 2), (30, 10, 20), ((1, 1), (1, 0), (0, 1))])
def test_actions_go_by_the_keys_that_p_gives_them(actions):
    game, best = stay_or_move(actions), actions[-1]
    key = knowwhen.solve(game, gamma=0.9)
    assert dict(key.best_actions) == {0: (best,), 1: (best,)}
    for policy in {0: best, 1: best}, [best, best], key.best_actions, [*key.best_actions.values()]:
        assert key.check(policy=policy)
        values = knowwhen.solve(game, gamma=0.9, policy=policy).values
        assert dict(values) == pytest.approx({0: 9, 1: 10})
    assert not key.check(policy=[actions[0], best])
    by_action = [dict.fromkeys(actions, 0.9 * value) | {best: value} for value in (9, 10)]
    assert key.check(action_values=dict(enumerate(by_action)))


def test_a_function_is_refused_where_its_actions_could_mean_two_things():
    with pytest.raises(ValueError, match="could mean P's own actions"):
        knowwhen.solve(stay_or_move((-1, 0, 1)), gamma=0.9, policy=lambda state: 0)


def test_with_two_actions_a_table_of_one_hot_tuples_has_no_ties():
    key = knowwhen.solve(stay_or_move((0, 1)), gamma=0.9, policy=[(0, 1), (1, 0)])
    assert dict(key.values) == {0: 0, 1: 0}


@pytest.mark.usefixtures("brief_checks")
def test_a_stake_is_its_own_action():
    result = knowwhen.evaluate(lambda obs: 2, stay_or_move((1, 2, 3)), gamma=0.9, exact=True)
    assert result.value == 0


def walk_over(places):
    class Walk(knowwhen.Problem):
        actions = 1

        def start(self):
            yield 1, places[3]

        def step(self, place, action):
            for at in places.index(place) + 1, places.index(place) - 1:
                yield 0.5, places[at], at == 6, at in (0, 6)

    return Walk


@pytest.mark.parametrize(
    "places",
    [range(7), range(1, 8), range(2, 9), range(-3, 4), "abcdefg", [(0, at) for at in range(7)]],
    ids=str,
)
def test_a_keys_own_arrays_pass_its_check(places):
    key = knowwhen.solve(walk_over(places))
    assert key.check(np.asarray(key.values), np.asarray(key.action_values))
    assert [key.values[state] for state in key.values] == np.asarray(key.values).tolist()
    assert [row["state"] for row in key.as_dicts()] == [*places]
    assert key.check(values=np.arange(1, 6) / 6)
    assert not key.check(values=np.arange(5, 0, -1) / 6)


def test_a_table_may_count_its_states_from_one():
    steps = {
        at: [[(0.5, to, to == 7, to in (1, 7)) for to in (at - 1, at + 1)]] for at in range(2, 7)
    }
    key, right = knowwhen.solve(knowwhen.from_table(steps)), [0, *np.arange(1, 6) / 6, 0]
    assert key.check(values=right)
    assert key.check(values=[0, *right])


def test_a_policy_may_be_tuples_of_ones_and_zeros():
    key = knowwhen.solve(LAKE, gamma=0.9)
    rows = {
        at: tuple(int(one == best[0]) for one in range(4)) for at, best in key.best_actions.items()
    }
    assert key.check(policy=rows)
    wrong = key.check(values=key.values, policy=[1] * 16)
    assert "by the action" in str(wrong)


@pytest.mark.parametrize(("limit", "words"), [(1, "1 step left"), (2, "2 steps left")])
def test_the_title_counts_the_steps_left(limit, words):
    assert knowwhen.solve(Table([[[to(0, 1)]]]), horizon=limit).title.endswith(words)
