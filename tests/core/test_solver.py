"""The solver against brute force that shares no code with it, on random small games."""

from collections import defaultdict
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from games import BAR, CARDS, MONTY, assert_agrees
from small_tables import ACTIONS, Table, endless_sum, long_sum, random_table, to

import knowwhen

pytestmark = pytest.mark.usefixtures("brief_checks")


def best_over_histories(game, steps, gamma):
    """Tries every action after every history of observations and rewards."""

    def best(weights, left):
        return max(worth(weights, action, left) for action in range(ACTIONS)) if left else 0

    def worth(weights, action, left):
        now, alike = 0, defaultdict(list)
        for weight, state in weights:
            for chance, after, reward, ends in game.step(state, action):
                now += weight * chance * reward
                if not ends:
                    alike[game.observe(after), reward].append((weight * chance, after))
        return now + gamma * sum(best(group, left - 1) for group in alike.values())

    seen = {game.observe(state) for _, state in game.starts}
    return sum(
        best([start for start in game.starts if game.observe(start[1]) == obs], steps)
        for obs in seen
    )


def by_value_iteration(game, steps, gamma):
    """The optimum from state 0 of a game that hides nothing."""

    def worth(outcomes, later):
        return sum(
            chance * (reward + (0 if ends else gamma * later[after]))
            for chance, after, reward, ends in outcomes
        )

    values = [0] * len(game.moves)
    for _ in range(steps):
        values = [max(worth(outcomes, values) for outcomes in row) for row in game.moves]
    return values[0]


def assert_graded_soundly(game, gamma, truth_of, seed):
    rng = np.random.default_rng(seed)
    for policy in (
        np.eye(ACTIONS)[rng.integers(ACTIONS, size=5)],
        rng.choice([0.25, 0.5], (5, 1)) * [1, -1] + [0, 1],
    ):
        table = knowwhen.as_policy(policy, returns="probabilities")
        result = knowwhen.evaluate(table, game, exact=True, gamma=gamma)
        assert result.value == pytest.approx(truth_of(policy), abs=1e-8)
        costs = [mistake.cost for mistake in knowwhen.explain(table, game, gamma=gamma)]
        assert sum(costs) == pytest.approx(result.regret, abs=1e-8)
    assert knowwhen.evaluate("optimal", game, exact=True, gamma=gamma).regret == 0


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("seed", range(40))
def test_horizons_and_games_without_loops(seed, hidden):
    gamma, limit = [1, 0.9, 0.5, 0][seed % 4], [1, 2, 4, 5, None][seed % 5]
    game = random_table(seed, [-2, 0, 0, 1, 3], hidden, limit is None, limit)
    best = knowwhen.optimal_value(game, gamma=gamma)
    assert best == pytest.approx(best_over_histories(game, limit or 5, gamma), abs=1e-10)
    assert_graded_soundly(
        game, gamma, lambda policy: long_sum(game, policy, gamma, limit or 5), seed
    )
    assert_agrees(knowwhen.evaluate("optimal", game, gamma=gamma, episodes=20_000, seed=0), best)


@pytest.mark.parametrize(
    "rewards", [[-1, -3], [0, 0, 0, -1], [0, 0, 0, 0, 1], [0, 0, -3.1, -1.7, 1]]
)
@pytest.mark.parametrize("gamma", [1, 0.95])
@pytest.mark.parametrize("seed", range(25))
def test_loops(seed, gamma, rewards):
    game = random_table(seed, rewards)
    policies = [np.eye(ACTIONS)[[*row]] for row in product(range(ACTIONS), repeat=len(game.moves))]
    truth = max(endless_sum(game, policy, gamma) for policy in policies)
    if np.isinf(truth):
        with pytest.raises(ValueError, match="unbounded") as refusal:
            knowwhen.optimal_value(game, gamma=gamma)
        assert ("unbounded below" in str(refusal.value)) == (truth < 0)
    else:
        assert knowwhen.optimal_value(game, gamma=gamma) == pytest.approx(truth, abs=1e-8)
        assert_graded_soundly(game, gamma, lambda policy: endless_sum(game, policy, gamma), seed)


@pytest.mark.parametrize(
    ("moves", "best"),
    [
        ([[[to(0)], [to(None, -1)]]], 0),  # Waiting for ever is free.
        ([[[to(0)], [to(None, 2)]]], 2),  # Waiting ties with ending, but never earns it.
        ([[[to(1, 1)], [to(None)]], [[to(0, -2)], [to(None)]]], 1),  # A loop that loses.
        ([[[to(1, 5)], [to(None, 1)]], [[to(1, -1)], [to(1, -1)]]], 1),  # A trap.
        ([[[to(0, 0, 1 - 1e-15), to(None, 1, 1e-15)], [to(None, 0.5)]]], 1),  # A rare way out.
    ],
)
def test_loops_by_hand(moves, best):
    result = knowwhen.evaluate("optimal", Table(moves))
    assert (result.optimal, result.value) == pytest.approx((best, best), abs=1e-12)


@pytest.mark.parametrize(
    ("moves", "cause"),
    [
        ([[[to(0, 1)], [to(None)]]], "unbounded"),
        ([[[to(1, 3)], [to(None)]], [[to(0, -2)], [to(None)]]], "unbounded"),
        ([[[to(0, -1)], [to(0, -2)]]], "unbounded below"),
        ([[[to(1, 1)], [to(None)]], [[to(0, -1)], [to(None)]]], "undefined"),
        ([[[to(0, 1, 0.5), to(0, -1, 0.5)], [to(None)]]], "undefined"),
        ([[[to(1, -1, 1 - 1e-13), to(None, 0, 1e-13)]], [[to(0)]]], "rounding could spoil"),
    ],
)
def test_an_optimum_that_has_no_value_is_refused_by_name(moves, cause):
    with pytest.raises(ValueError, match=cause):
        knowwhen.optimal_value(Table(moves))
    for limit, gamma in (None, 0.9), (7, 1):
        game = Table(moves, max_episode_steps=limit)
        truth = by_value_iteration(game, limit or 300, gamma)
        assert knowwhen.optimal_value(game, gamma=gamma) == pytest.approx(truth, abs=1e-10)


def test_best_play_does_not_wait_just_because_there_is_time():
    """Waiting is free, so it ties with taking the prize until the last step."""
    game = Table([[[to(0)], [to(None, 1)]]], max_episode_steps=5)
    assert knowwhen.make_agent("optimal", game).act(0) == 1


def test_a_policy_is_graded_where_the_optimum_is_unbounded():
    game = Table([[[to(0, 1)], [to(None, 2)]]])
    ends, stays = (knowwhen.evaluate(lambda obs, a=a: a, game, exact=True) for a in (1, 0))
    assert (ends.value, ends.optimal, stays.value) == (2, None, np.inf)


def test_an_undefined_value_is_refused():
    game = Table([[[to(1, 0, 0.5), to(2, 0, 0.5)]], [[to(1, 1)]], [[to(2, -1)]]])
    with pytest.raises(ValueError, match="undefined"):
        knowwhen.evaluate("random", game)


def tiger(limit=None):
    """A state is twice the tiger's side, and what was last heard."""

    def moves(side):
        listen = [to(2 * side + side, -1, 0.85), to(2 * side + 1 - side, -1, 0.15)]
        doors = [-100 if door == side else 10 for door in (0, 1)]
        return [listen, *([to(4, reward, 0.5), to(5, reward, 0.5)] for reward in doors)]

    return Table(
        [moves(side) for side in (0, 0, 1, 1, 0, 1)],
        ((0.5, 4), (0.5, 5)),
        (0, 1, 0, 1, 2, 2),
        limit,
    )


def test_the_tiger_problem():
    """19.37 is the figure that POMDP solvers give for Kaelbling, Littman and Cassandra's game."""
    best = knowwhen.optimal_value(tiger(), gamma=0.95)
    assert best == pytest.approx(19.3714, abs=1e-4)
    assert best == pytest.approx(knowwhen.optimal_value(tiger(700), gamma=0.95), abs=1e-10)
    assert_agrees(knowwhen.evaluate("optimal", tiger(), gamma=0.95, episodes=5000, seed=0), best)


def test_a_chance_that_keeps_shrinking_is_not_taken_for_a_steady_one():
    """Half of the games can be won by waiting, and in the others waiting is in vain."""
    moves = [[[to(0, 0, 0.9), to(None, 1, 0.1)]], [[to(1)]]]
    game = Table(moves, ((0.5, 0), (0.5, 1)), (0, 0))
    assert knowwhen.optimal_value(game) == pytest.approx(0.5, abs=1e-12)


def test_the_optimal_agent_learns_from_its_rewards():
    """One of two levers always pays, and only a reward tells which."""
    moves = [[[to(side, int(lever == side))] for lever in (0, 1)] for side in (0, 1)]
    game = Table(moves, ((0.5, 0), (0.5, 1)), (0, 0), 10)
    knowwhen.register("Levers-v0", game)
    through_env = gym.wrappers.TransformReward(gym.make("Levers-v0"), float)
    agent = knowwhen.make_agent("optimal", game)
    assert knowwhen.evaluate(agent, game).value == pytest.approx(9.5)
    for env in game, through_env:
        assert 9 <= knowwhen.evaluate(agent, env, episodes=50, seed=0).value <= 10
    assert "without memory cannot reach" in knowwhen.explain(lambda obs: 0, game).note


def test_beliefs_without_end_are_refused_and_a_plain_policy_is_still_graded():
    def moves(side):
        stays = [0.9, 0.7][side]
        drift = [(side, stays), (1 - side, 1 - stays)]
        return [
            [
                to(2 * new + heard, 0, p * (0.6 if heard == new else 0.4))
                for new, p in drift
                for heard in (0, 1)
            ],
            [to(None, side)],
        ]

    game = Table([moves(side) for side in (0, 0, 1, 1)], ((0.5, 0), (0.5, 2)), (0, 1, 0, 1))
    with pytest.raises(ValueError, match="beliefs"):
        knowwhen.optimal_value(game, gamma=0.9)
    result = knowwhen.evaluate(lambda obs: 1, game, exact=True, gamma=0.9)
    assert (result.value, result.optimal) == (0.5, None)


def test_a_large_tangled_game_agrees_with_value_iteration():
    rng, count = np.random.default_rng(0), 5000
    after, rewards = rng.integers(count, size=(count, 2, 3)), rng.normal(size=(count, 2))
    moves = [
        [[to(state, reward, 1 / 3) for state in three] for three, reward in zip(*row, strict=True)]
        for row in zip(after.tolist(), rewards.tolist(), strict=True)
    ]
    best, random = np.zeros((2, count))
    for _ in range(700):
        best = (rewards + 0.95 * best[after].mean(axis=2)).max(axis=1)
        random = (rewards + 0.95 * random[after].mean(axis=2)).mean(axis=1)
    result = knowwhen.evaluate("random", Table(moves), gamma=0.95)
    assert (result.optimal, result.value) == pytest.approx((best[0], random[0]), abs=1e-10)


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("env_id", "options", "agent"),
    [
        (CARDS, {"deck_size": 12}, "skip:3"),
        (MONTY, {"doors": 4, "rounds": 2}, "switch"),
        (BAR, {"patrons": 3, "suspects": True}, "majority"),
    ],
)
@pytest.mark.parametrize(("limit", "gamma"), [(2, 1), (6, 0.9), (None, 0.8)])
def test_the_three_games_take_a_time_limit_and_a_discount(env_id, options, agent, limit, gamma):
    env = gym.make(env_id, max_episode_steps=limit, **options)
    for name in agent, "optimal":
        exact = knowwhen.evaluate(name, env, exact=True, gamma=gamma)
        assert_agrees(
            knowwhen.evaluate(name, env, episodes=50_000, seed=0, gamma=gamma), exact.value
        )
    assert exact.regret == 0


def test_a_time_limit_changes_when_to_stop():
    """With time for 3 of 10 cards, pass one. Card 2 then wins 1/10, and card 3 wins 1/20."""
    env = gym.make(CARDS, deck_size=10, max_episode_steps=3)
    assert knowwhen.optimal_value(env) == pytest.approx(1 / 10 + 1 / 20)
    assert knowwhen.evaluate("skip:1", env).regret == 0


@pytest.mark.parametrize("gamma", [-0.1, 1.5, float("nan"), "0.9", True])
def test_a_bad_gamma_is_refused(gamma):
    with pytest.raises(ValueError, match="gamma must be a number from 0 to 1"):
        knowwhen.optimal_value(MONTY, gamma=gamma)
