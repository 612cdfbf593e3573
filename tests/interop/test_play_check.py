"""A value is exact only if real play agrees with it, and that play leaves no trace."""

import functools
import itertools
import re
import threading

import departures
import gymnasium as gym
import numpy as np
import pytest
import torch
from games import CARDS, MONTY, assert_agrees
from gymnasium.envs.toy_text import blackjack
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.torch_layers import FlattenExtractor

import knowwhen
from knowwhen.evaluation.evaluate import assess
from knowwhen.interop.policies.adapting import agent_and_env

SHORT_GAMES = "doors", "10 cards", "corridor"
SEEDED = [name for name in departures.TRIGGERS if name not in departures.UNSEEDED]


@pytest.mark.parametrize("culprit", departures.CULPRITS)
@pytest.mark.parametrize("seed", range(6))
def test_nothing_that_departs_in_one_game_of_100_is_exact(culprit, seed):
    name, (policy, env, _) = departures.draw_case(culprit, 0.01, seed, SHORT_GAMES, SEEDED)
    with pytest.raises(ValueError, match=r"no exact value: .*(keeps state|agree with its P)"):
        print(name, assess(*agent_and_env(policy, env), exact=True))


@pytest.mark.parametrize("trigger", departures.TRIGGERS)
def test_an_env_that_departs_from_its_p_is_listed_rightly_or_refused(trigger):
    _, (policy, env, value) = departures.draw_case("env's reward", 0.01, 0, SHORT_GAMES, [trigger])
    if "generator" in trigger and "torch" not in trigger:
        assert knowwhen.evaluate(policy, env, exact=True).value == pytest.approx(value)
    else:
        with pytest.raises(ValueError, match=r"agree with its P.*(be|was) listed"):
            knowwhen.evaluate(policy, env, exact=True)


@pytest.mark.parametrize("trigger", departures.TRIGGERS)
def test_state_and_chance_are_found_wherever_they_come_from(trigger):
    _, (policy, env, _) = departures.draw_case("function", 0.05, 0, ["doors"], [trigger])
    with pytest.raises(ValueError, match="gave different answers for the observation"):
        knowwhen.evaluate(policy, env, exact=True)


@pytest.mark.parametrize("culprit", departures.CULPRITS)
def test_what_departs_is_simulated_and_what_does_not_is_exact(culprit):
    triggers = ["count in a closure", "own generator"]
    _, (policy, env, value) = departures.draw_case(culprit, 0.25, 0, SHORT_GAMES, triggers)
    assert_agrees(knowwhen.evaluate(policy, env, episodes=1500, seed=0), value)
    _, (policy, env, value) = departures.draw_case(culprit, 0, 0, SHORT_GAMES, triggers)
    result = knowwhen.evaluate(policy, env)
    assert (result.exact, result.games_checked) == (True, 1400)
    assert (result.value, result.regret) == (pytest.approx(value), 0)


def test_a_strategy_that_counts_records_is_not_exact():
    records = [0]

    def strategy(obs):
        card = round(obs[0] * 100)
        records[0] = records[0] * (card > 1) + int(obs[1] == 1)
        return int(card > 37 and obs[1] == 1 and records[0] >= 3)

    with pytest.raises(ValueError, match="action 0 and action 1, so it keeps state"):
        knowwhen.evaluate(strategy, CARDS, exact=True)


def test_a_cache_and_a_count_of_calls_change_no_answer():
    calls, closed_door = itertools.count(), functools.cache(lambda doors: doors.index(0))

    def switch(obs):
        next(calls)
        return closed_door(tuple(obs))

    result = knowwhen.evaluate(switch, MONTY, exact=True)
    assert (result.regret, result.games_checked, result.steps_checked) == (0, 1400, 2800)
    assert "checked by 1,400 games (2,800 steps)" in result._repr_html_()
    assert knowwhen.evaluate("switch", MONTY).games_checked is None


def test_long_games_are_capped_by_steps():
    result = knowwhen.evaluate(lambda obs: 0, gym.make(CARDS, deck_size=1000), exact=True)
    assert (result.games_checked, result.steps_checked) == (200, 200_000)
    assert "saw only 200" in str(result)


def test_a_lake_that_pays_tenfold_does_not_get_its_tables_value():
    class RichLake(FrozenLakeEnv):
        def step(self, action):
            obs, reward, *rest = super().step(action)
            return obs, 10 * reward, *rest

    rich = gym.wrappers.TimeLimit(RichLake(desc=generate_random_map(12, seed=1)), 1000)
    result = knowwhen.evaluate("random", rich, seed=0)
    assert (result.exact, result.optimal) == (False, None)
    assert re.search(r"does not agree with its P: action \d in state \d+ .* gave", result.reason)


def test_episodes_are_played_in_the_users_env():
    resets = itertools.count()

    class Counted(departures.Corridor):
        def reset(self, **settings):
            next(resets)
            return super().reset(**settings)

    def resets_in(episodes):
        before = next(resets)
        assert knowwhen.evaluate("optimal", Counted(), episodes=episodes).value == 1
        return next(resets) - before

    assert resets_in(300) - resets_in(100) == 200


@pytest.mark.lengthy
def test_an_env_that_departs_only_on_the_policys_way_loses_its_optimum_too():
    class Consoling(departures.Corridor):
        quits = 0

        def step(self, action):
            self.quits += action == 0
            obs, reward, *rest = super().step(action)
            return obs, reward + 2 * (action == 0 and self.quits > 1200), *rest

    env = Consoling()
    env.P[0][0] = [(0.999, 0, 0, False), (0.001, 1, 0, True)]
    result = knowwhen.evaluate(knowwhen.as_policy(np.zeros(13, int)), env, gamma=0.5, seed=0)
    assert (result.exact, result.optimal) == (False, None)
    assert "does not agree with its P" in result.reason


@pytest.mark.parametrize("wrap", [lambda env: env, gym.wrappers.FlattenObservation])
def test_no_move_is_played_that_the_policy_would_not_make(wrap):
    class Strict(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(4), gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            self.place = 0
            return 0, {}

        def step(self, action):
            assert action == self.place % 2
            self.place += 1
            return self.place, 1.0, self.place == 3, False, {}

    def policy(obs):
        return int(np.argmax(obs) if np.ndim(obs) else obs) % 2

    result = knowwhen.evaluate(policy, wrap(Strict()), episodes=100, seed=0)
    assert 2.8 < result.low < result.value == 3 < result.high < 3.2


def test_a_users_wrapper_keeps_the_marks_of_play_only_by_a_users_policy(tmp_path):
    log, stats = ["kept"], {"steps": np.zeros(1)}

    class Holder(gym.Wrapper):
        def step(self, action):
            with self.lock:
                self.stats["steps"] += 1
            return self.env.step(action)

    def policy(obs):
        log.extend(["played"] * (len(log) < 4))
        return 0

    env = Holder(gym.make(MONTY))
    with (tmp_path / "open.txt").open("w") as env.file:
        env.log, env.stats, env.lock = log, stats, threading.Lock()
        knowwhen.evaluate("keep", env, episodes=5, seed=0)
        assert stats["steps"] == 0
        knowwhen.evaluate(policy, env, episodes=5, seed=0)
        assert not env.file.closed
    assert (log, stats["steps"]) == (["kept", "played", "played", "played"], 10)
    assert env.log is log
    assert env.stats is stats


def test_a_plain_dqn_is_graded_whatever_it_saw_last(tmp_path):
    env = gym.make("MountainCar-v0")
    model = DQN("MlpPolicy", env, train_freq=1, learning_starts=201, seed=0).learn(201)
    model.save(tmp_path / "a.zip")
    assert knowwhen.evaluate(model, env, episodes=2, seed=0).note is None
    for loaded in DQN.load(tmp_path / "a.zip"), DQN.load(tmp_path / "a.zip", env=env):
        result = knowwhen.evaluate(loaded, env, episodes=2, seed=0)
        assert (result.value, "does not say which wrappers" in result.note) == (-200, True)


def test_a_network_of_library_code_that_depends_on_its_batch_is_not_exact():
    model = PPO("MlpPolicy", gym.make(CARDS, deck_size=10), seed=0)
    model.policy.action_net.weight.data *= 100
    assert knowwhen.evaluate(model, model.get_env(), deterministic=False).exact
    model.policy.mlp_extractor.policy_net.insert(0, torch.nn.Softmax(dim=0))
    with pytest.raises(ValueError, match="different answers"):
        knowwhen.evaluate(model, model.get_env(), deterministic=False, exact=True)


def test_the_callback_asks_a_users_network_less_often_than_training_does():
    calls = itertools.count()

    class Counting(FlattenExtractor):
        def forward(self, observations):
            next(calls)
            return super().forward(observations)

    def calls_in(callback):
        before, settings = next(calls), {"features_extractor_class": Counting}
        model = PPO("MlpPolicy", MONTY, n_steps=256, n_epochs=1, policy_kwargs=settings, seed=0)
        model.learn(1024, callback=callback)
        return next(calls) - before

    grading = knowwhen.GradingCallback(MONTY)
    assert calls_in(grading) < 2 * calls_in(None)
    assert [point.exact for point in grading.curve] == [True] * 5


class Prize:
    pass


CAR, GOAT = Prize(), Prize()


class Doors(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self):
        self.doors, self.score = [CAR, GOAT], Prize()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.np_random.shuffle(self.doors)
        return 0, {}

    def step(self, action):
        self.score.latest = float(self.doors[action] is CAR)
        return 0, self.score.latest, True, False, {}


def test_play_keeps_constants_and_what_the_policy_shares_with_the_env():
    env = Doors()
    doors, score = env.doors, env.score

    class Peeks:
        def __init__(self):
            self.doors = doors

        def act(self, obs):
            return self.doors.index(CAR)

    by_argument = functools.partial(lambda seen, obs: seen.index(CAR), doors)
    by_name = lambda obs: doors.index(CAR), lambda obs: env.doors.index(CAR)
    assert 0 < knowwhen.evaluate(knowwhen.as_policy([0]), env, episodes=50, seed=0).value < 1
    assert (env.score is score, vars(score)) == (True, {})
    for policy in Peeks(), by_argument, *by_name:
        assert knowwhen.evaluate(policy, env, episodes=50, seed=0).value == 1


def test_a_policy_whose_reset_tosses_a_coin_is_not_exact():
    class Coin:
        memoryless, switches, rng = True, True, np.random.default_rng(0)

        def reset(self):
            self.switches = self.rng.random() < 0.5

        def act(self, obs):
            return int(obs.argmin()) if self.switches else 0

    assert_agrees(knowwhen.evaluate(Coin(), MONTY, seed=0), 1 / 2)


def test_a_policy_that_learns_from_the_last_reward_is_not_exact():
    class LoseShift:
        memoryless, switches = True, False

        def observe_reward(self, reward):
            self.switches |= reward > 0

        def act(self, obs):
            return int(obs.argmin()) if self.switches else 0

    assert not knowwhen.evaluate(LoseShift(), MONTY, seed=0).exact


def test_an_env_that_departs_late_in_a_long_game_is_not_exact():
    class Tired(gym.envs.toy_text.CliffWalkingEnv):
        def reset(self, **settings):
            self.steps = 0
            return super().reset(**settings)

        def step(self, action):
            self.steps += 1
            return *super().step(action)[:3], self.steps == 3000, {}

    with pytest.raises(ValueError, match="truncates episodes by itself"):
        knowwhen.evaluate(lambda obs: 3, Tired(), exact=True)


def test_a_blackjack_with_other_rules_has_no_model(monkeypatch):
    class SoftSeventeen(blackjack.BlackjackEnv):
        def step(self, action):
            if blackjack.sum_hand(self.dealer) == 17 and blackjack.usable_ace(self.dealer):
                self.dealer.append(blackjack.draw_card(self.np_random))
            return super().step(action)

    assert knowwhen.evaluate("random", SoftSeventeen(), episodes=2).optimal is None
    assert knowwhen.optimal_value(blackjack.BlackjackEnv(sab=True)) == pytest.approx(
        -0.043113, 1e-4
    )
    monkeypatch.setattr(blackjack, "deck", blackjack.deck[:-1])
    assert knowwhen.evaluate("random", blackjack.BlackjackEnv(), episodes=2).optimal is None
