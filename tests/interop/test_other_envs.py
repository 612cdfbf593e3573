"""Other libraries' envs: exact where a toy-text `P` holds, and else simulated."""

import json
import pickle
import threading

import gymnasium as gym
import numpy as np
import pytest
from games import MONTY, TAXI, assert_agrees
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map

import knowwhen

LAKE, CLIFF = "FrozenLake-v1", "CliffWalking-v1"


@pytest.mark.parametrize(
    ("env_id", "value"),
    [(LAKE, 0.744190288), ("FrozenLake8x8-v1", 0.913220150), (TAXI, 7.93), (CLIFF, -13)],
)
@pytest.mark.usefixtures("brief_checks")
def test_gymnasiums_own_under_their_time_limits(env_id, value):
    result = knowwhen.evaluate("optimal", env_id, exact=True)
    assert (result.optimal, result.value) == pytest.approx((value, value), abs=1e-8)
    through_env = gym.wrappers.TransformReward(gym.make(env_id), float)
    assert_agrees(knowwhen.evaluate("optimal", through_env, episodes=300, seed=0), value)


def test_random_play_on_the_lake():
    assert knowwhen.evaluate("random", LAKE).value == pytest.approx(0.013939796, abs=1e-8)
    assert knowwhen.optimal_value(gym.make(LAKE).unwrapped) == pytest.approx(14 / 17)


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_a_random_map_agrees_with_value_iteration(gamma):
    env = gym.make(LAKE, desc=generate_random_map(12, 0.8, seed=0)).unwrapped
    moves = [(env.P[s][a] + [(0, 0, 0, 1)] * 2)[:3] for s in env.P for a in range(4)]
    chance, after, reward, ends = np.reshape(moves, (-1, 4, 3, 4)).transpose(3, 0, 1, 2)
    values = np.zeros(len(env.P))
    for _ in range(20_000):
        values = (chance * (reward + gamma * (1 - ends) * values[after.astype(int)])).sum(2).max(1)
    assert knowwhen.optimal_value(env, gamma=gamma) == pytest.approx(values[0], rel=1e-9)


@pytest.mark.lengthy
def test_walking_into_a_wall_for_ever_is_worth_minus_infinity():
    result = knowwhen.evaluate(lambda obs: 3, CLIFF, exact=True)
    assert (result.value, result.regret) == (-np.inf, np.inf)
    assert [str(one) for one in knowwhen.explain(lambda obs: 3, CLIFF)] == [
        'state 36 (row 3, column 0, start): chooses "left", should choose "up"'
    ]
    assert knowwhen.evaluate(lambda obs: 3, CLIFF, exact=True, gamma=0.9).value == pytest.approx(
        -10
    )
    played = knowwhen.evaluate(lambda obs: 3, CLIFF, episodes=2, gamma=0.9)
    assert played.value == pytest.approx(-10)


def test_an_episode_that_never_ends_is_reported():
    with pytest.raises(ValueError, match="may never end; set max_episode_steps"):
        knowwhen.evaluate(lambda obs: 0, "HouseSelling-v0")
    with pytest.raises(ValueError, match="may never end"):
        knowwhen.evaluate("reserve:11", "HouseSelling-v0", episodes=10**6)
    with pytest.raises(ValueError, match="may never end"):
        knowwhen.evaluate(lambda obs: 1, gym.make("MountainCar-v0").unwrapped)


def test_q_learning_crosses_the_lake_and_is_told_what_a_clock_is_worth(command):
    assert (
        "without memory cannot reach the optimum"
        in command(f"train {LAKE} --seed 0 --out a.zip").out
    )
    result = json.loads(command("evaluate --agent a.zip --json").out)
    assert result["value"] > 0.72
    assert result["options"] == {"max_episode_steps": 100}
    assert "without memory cannot reach the optimum" in command("explain --agent a.zip").out
    mistakes = knowwhen.explain(knowwhen.load("a.zip"), LAKE)
    assert sum(one.cost for one in mistakes) == pytest.approx(result["regret"])
    assert "steps left" in mistakes[0].situation


@pytest.mark.parametrize("env_id", [TAXI, CLIFF])
def test_q_learning_finds_the_shortest_way(env_id):
    assert knowwhen.evaluate(knowwhen.train("q-learning", env_id, seed=0), env_id).regret == 0
    assert knowwhen.explain("random", env_id).note is None


class BonusAtTheGoal(FrozenLakeEnv):
    def step(self, action):
        obs, reward, *rest = super().step(action)
        return obs, 2 * reward, *rest


class LessSlippery(FrozenLakeEnv):
    def step(self, action):
        while True:
            before, result = self.s, super().step(action)
            if result[0] == self.P[before][action][-2:][0][1] or self.np_random.random() < 0.6:
                return result
            self.s = before


class StartsElsewhere(FrozenLakeEnv):
    def reset(self, **settings):
        super().reset(**settings)
        self.s = 1
        return 1, {}


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: gym.make(TAXI, fickle_passenger=True), marks=pytest.mark.lengthy),
        BonusAtTheGoal,
        LessSlippery,
        StartsElsewhere,
    ],
)
@pytest.mark.usefixtures("brief_checks")
def test_an_env_that_does_not_follow_its_p_is_graded_by_what_it_does(make):
    env = gym.wrappers.TimeLimit(make(), 20)
    policy = knowwhen.as_policy(lambda obs: np.ones(env.action_space.n) / env.action_space.n)
    simulated = knowwhen.evaluate(policy, env, seed=0)
    assert (simulated.exact, "does not agree with its P" in simulated.reason) == (False, True)
    assert_agrees(simulated, knowwhen.evaluate(policy, env, exact=True).value)


@pytest.mark.usefixtures("brief_checks")
def test_a_subclass_that_follows_its_p_is_exact():
    class Plain(FrozenLakeEnv):
        def step(self, action):
            return super().step(action)

    assert knowwhen.optimal_value(Plain()) == pytest.approx(14 / 17)


@pytest.mark.parametrize("env_id", [LAKE, "CartPole-v1"])
def test_an_episode_under_way_is_left_as_it_was(env_id):
    env = gym.make(env_id)
    env.reset(seed=0)
    env.step(1)
    before = pickle.dumps(env.unwrapped), env._elapsed_steps
    knowwhen.evaluate("random", env, episodes=5)
    assert (pickle.dumps(env.unwrapped), env._elapsed_steps) == before


@pytest.mark.parametrize("env_id", ["CartPole-v1", "MountainCar-v0", "Pendulum-v1"])
def test_any_other_env_is_simulated(env_id):
    result = knowwhen.evaluate("random", env_id, episodes=30, seed=0)
    assert result == knowwhen.evaluate("random", env_id, episodes=30, seed=0)
    assert (result.exact, result.optimal) == (False, None)
    assert -np.inf < result.low < result.value < result.high < np.inf


@pytest.mark.usefixtures("brief_checks")
def test_a_table_learns_blackjack_and_comes_back_from_its_file(tmp_path):
    agent = knowwhen.train("q-learning", "Blackjack-v1", seed=0, steps=20_000, record=False)
    agent.save(tmp_path / "a.zip")
    loaded = knowwhen.load(tmp_path / "a.zip")
    result = knowwhen.evaluate(loaded, loaded.game, episodes=2000, seed=0)
    assert result == knowwhen.evaluate(agent, "Blackjack-v1", episodes=2000, seed=0)
    assert result.low > knowwhen.evaluate("random", "Blackjack-v1", episodes=2000, seed=0).high
    with pytest.raises(ValueError, match="a table cannot hold"):
        knowwhen.train("q-learning", "CartPole-v1")


@pytest.mark.slow
@pytest.mark.lengthy
def test_a_network_learns_to_balance_the_pole():
    agent = knowwhen.train("ppo", "CartPole-v1", seed=0, steps=8000, record=False)
    assert knowwhen.evaluate(agent, "CartPole-v1", episodes=10, seed=0).low > 50


def test_the_lake_can_be_played(command):
    out = command(
        f"play {LAKE} --set is_slippery=False --hints --games 1", "1\n1\n2\n1\n2\n2\n"
    ).out
    assert "Score: 1 in 1 game" in out


def test_every_env_of_a_vector_that_is_played_whole_gets_its_turn():
    envs = gym.wrappers.vector.TransformReward(
        gym.make_vec(MONTY, 2, "sync"), lambda rewards: rewards * [0, 3]
    )
    assert_agrees(knowwhen.evaluate("switch", envs, episodes=200, seed=0), 1)


class TenfoldProxy:
    """Changes the rewards, and is no `gym.Wrapper`."""

    def __init__(self):
        self._env = gym.make(MONTY)

    def __getattr__(self, name):
        return getattr(self._env, name)

    def step(self, action):
        obs, reward, *rest = self._env.step(action)
        return obs, 10 * reward, *rest


def with_a_lock():
    env = gym.make(MONTY)
    env.unwrapped.lock = threading.Lock()  # It cannot be pickled.
    return env


@pytest.mark.slow
@pytest.mark.parametrize(("make", "value"), [(TenfoldProxy, 20 / 3), (with_a_lock, 2 / 3)])
def test_an_env_that_cannot_be_copied_from_its_worker_is_played_there(make, value):
    envs = gym.vector.AsyncVectorEnv([make], context="fork")
    try:
        assert_agrees(knowwhen.evaluate(np.argmin, envs, episodes=200, seed=0), value)
    finally:
        envs.close()
