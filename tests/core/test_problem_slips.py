"""A mistake in a `Problem` is refused by name or does no harm, and masked moves never mislead."""

import math
import os
import random
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import count

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as sb3_check_env
from test_problems import env_of, problem

import knowwhen
from knowwhen.core.game import rejected_move
from knowwhen.core.problems import enumeration, repetition

KEPT, TICKS = np.random.default_rng(0), count(1)
SOURCES = {  # Each is true one time in four, so a miss in 50 tries is less than one in a million.
    "random": lambda: random.random() < 0.25,
    "numpy": lambda: np.random.random() < 0.25,
    "kept": lambda: KEPT.random() < 0.25,
    "fresh": lambda: random.Random().random() < 0.25,
    "urandom": lambda: os.urandom(1)[0] < 64,
    "counter": lambda: next(TICKS) % 4 == 0,
}


def walk(length, last_reward=lambda: 10, **members):
    def step(place, action):
        yield (1.0, None, last_reward(), True) if place == length else (1.0, place + 1, 0, False)

    return problem(step, **members)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("method", ["start", "step", "observe", "allowed"])
def test_chance_in_one_branch_is_refused(method, source):
    draw = SOURCES[source]
    game = {
        "start": type("Mine", (walk(9),), {"start": lambda self: [(1.0, int(draw()))]}),
        "step": walk(899, lambda: -100 if draw() else 10),
        "observe": walk(99, observe=lambda place: place + (place == 70 and draw())),
        "allowed": walk(99, allowed=lambda place: (True, place != 70 or bool(draw()))),
    }[method]
    with pytest.raises(ValueError, match=rf"Mine.{method}\(.*random numbers"):
        knowwhen.optimal_value(game)


@pytest.mark.parametrize("generator", [random, np.random, random.Random(0), KEPT])
def test_a_draw_from_a_known_generator_is_refused_however_rarely_it_matters(generator):
    game = walk(50, lambda: generator.random() < 1e-12, rng=generator)
    with pytest.raises(ValueError, match=r"step\(state 50, action 0\) draws random numbers"):
        knowwhen.optimal_value(game)


def test_a_draw_that_is_made_once_and_kept_is_no_slip():
    class Mine(walk(0)):
        prize = cached_property(lambda self: random.random())

        def step(self, state, action):
            yield 1.0, None, self.prize, True

    game = Mine()
    assert knowwhen.optimal_value(game) == game.prize


def test_a_large_problem_is_asked_again_in_part_and_its_odd_branch_often(monkeypatch):
    monkeypatch.setattr(repetition, "BUDGET", 400)
    monkeypatch.setattr(repetition, "MOST_ASKED_IN_FULL", 1000)
    calls = count()
    knowwhen.optimal_value(problem(lambda at, _: [(1, at + 1, 0 * next(calls), at == 4999)]))
    assert next(calls) < 11_000
    with pytest.raises(ValueError, match=r"step\(state 4999, .*answered differently"):
        knowwhen.optimal_value(walk(4999, SOURCES["urandom"]))


@pytest.mark.parametrize("place", [20, 200])
def test_chance_is_refused_in_a_problem_too_large_to_list(monkeypatch, place):
    monkeypatch.setattr(enumeration, "MOST_STATES", 50)
    game = problem(
        lambda at, _: [(1.0, at + 1, at == place and SOURCES["counter"](), at == 300)],
        observation_space=Discrete(400 + place),
    )
    with pytest.raises(ValueError, match=rf"step\(state {place}, .*answered differently"):
        knowwhen.evaluate("random", game, episodes=200, seed=0)


@dataclass(unsafe_hash=True)
class Purse:
    coins: int


@dataclass(eq=False)
class PurseByIdentity:
    coins: int


@pytest.mark.parametrize("kind", [Purse, PurseByIdentity])
@pytest.mark.parametrize("undone", [False, True])
def test_a_state_that_is_changed_in_place_is_refused(kind, undone):
    def step(purse, action):
        purse.coins += action
        yield 1.0, purse, 5 * purse.coins, True
        purse.coins -= action * undone

    with pytest.raises(ValueError, match=r"action 1\) changed (the|a) state"):
        knowwhen.optimal_value(problem(step, [(1.0, kind(0))], observe=lambda purse: 0))


@pytest.mark.parametrize("shares", [[1], [0.3, 0.7]])
def test_a_rounded_remainder_leads_nowhere(shares):
    for win in 0.8, 0.7, 0.9, 0.999, 0.18, 0.41, 0.55:

        def step(state, action, win=win):
            assert state == 0
            lose = round(1 - win, 3)
            yield from [(win, None, 1, True), (lose, None, 0, True)]
            yield from [((1 - win - lose) * share, 1, 1e30, False) for share in shares]

        assert knowwhen.optimal_value(problem(step, actions=1)) == pytest.approx(win)


def test_the_remainder_of_a_long_tail_leads_nowhere():
    for mean in 1, 2, 3, 4, 5:
        tail = [math.exp(-mean) * mean**k / math.factorial(k) for k in range(50)]
        outcomes = [(chance, None, k, True) for k, chance in enumerate(tail)]
        outcomes.append((1 - sum(tail), None, 1e30, True))
        game = problem(lambda state, action, outcomes=outcomes: outcomes, actions=1)
        assert knowwhen.optimal_value(game) == pytest.approx(mean)


@pytest.mark.parametrize("rare", [1e-15, 1e-16, 1e-18, 2.0**-60, Fraction(1, 2**53), 1e-300])
def test_a_rare_event_that_is_meant_counts(rare):
    outcomes = [(1 - rare, None, 0, True), (rare, None, 1 / rare, True)]
    assert knowwhen.optimal_value(problem(lambda *_: outcomes)) == pytest.approx(1)


def test_every_round_of_st_petersburg_counts():
    outcomes = [(0.5**k, None, 2**k, True) for k in range(1, 81)]
    assert knowwhen.optimal_value(problem(lambda *_: outcomes)) == pytest.approx(80)


BEYOND = {
    "gains": lambda state, action: [(1.0, 1, 1, action == 0)],
    "cancels": lambda state, action: [(1.0, 3 - state, 2 * state - 3, False)],
    "raises": lambda state, action: 1 / 0,
    "grows": lambda state, action: [(1.0, state + 1, 0, False)],
    "lingers": lambda state, action: [(1e-12, None, 1, True), (1 - 1e-12, 3 - state, 0, False)],
}


def tap(beyond, masked=((1.0, 1, 1, False),), **members):
    def step(state, action):
        if state:
            return BEYOND[beyond](state, action)
        return masked if action else [(1.0, None, 1, True)]

    return problem(step, allowed=lambda state: (True, state != 0), **members)


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "game",
    [
        *map(tap, BEYOND),
        tap("gains", observation_space=Discrete(1)),
        tap("gains", [(0.5, 1, 0, False)]),
        tap("gains", [(1.0, None, math.inf, True)]),
        tap("gains", [(1.0, 9, 0, True)], observe=lambda state: [0][state]),
    ],
)
def test_what_only_masked_moves_reach_has_no_bearing(monkeypatch, game):
    monkeypatch.setattr(enumeration, "MOST_STATES", 50)
    assert knowwhen.optimal_value(game) == knowwhen.evaluate("optimal", game).value == 1
    assert knowwhen.evaluate("optimal", game, episodes=20, seed=0).decision_regret == 0
    assert knowwhen.explain(lambda obs: 0, game) == []


def test_an_observation_that_only_a_masked_move_shows_merges_no_others():
    def step(state, action):
        yield (1.0, -1, 0, False) if action == 2 else (1.0, None, action == state % 2, True)

    game = problem(step, [(0.5, 2**30), (0.5, 2**30 + 1)], 3, allowed=lambda obs: {0, 1})
    assert knowwhen.optimal_value(game) == 1


def test_a_masked_move_of_unknown_worth_is_not_passed_as_right():
    def taps_once(obs):
        return int(obs == 0)

    assert knowwhen.evaluate(taps_once, tap("gains"), exact=True).value == 2
    with pytest.raises(ValueError, match="chooses action 1, which is masked"):
        knowwhen.explain(taps_once, tap("gains"))


def test_beliefs_that_only_masked_moves_give_have_no_bearing(monkeypatch):
    monkeypatch.setattr("knowwhen.core.exact.beliefs.MOST_BELIEFS", 20)

    def step(bias, action):
        return [(bias, bias, 0, False), (1 - bias, bias, 1, False)] if action else [(1, 0, bias, 1)]

    game = problem(step, [(0.5, 0.3), (0.5, 0.6)], observe=lambda _: 0, allowed=lambda _: {0})
    assert knowwhen.optimal_value(game) == pytest.approx(0.45)
    assert knowwhen.evaluate("optimal", game).value == pytest.approx(0.45)


def corridor(**members):
    def step(place, action):
        if place == action == 0:
            raise ValueError("there is a wall behind you")
        place += 1 if action else -1
        yield 1.0, place, -1, place == 5

    return problem(step, actions=("back", "on"), allowed=lambda at: (at > 0, True), **members)


@pytest.mark.lengthy
def test_a_rejected_move_is_no_way_out_of_a_game_of_costs():
    assert knowwhen.evaluate(lambda obs: 0, corridor(), exact=True).value == -math.inf
    env = env_of(corridor())
    check_env(env.unwrapped)
    sb3_check_env(env.unwrapped)
    envs = gym.make_vec("Mine-v0", 2)
    envs.reset(seed=0)
    assert envs.step(np.array([0, 1]))[1].tolist() == [-2, -1]
    agent = knowwhen.train("q-learning", env, steps=5000, seed=0, record=False)
    assert knowwhen.evaluate(agent, env).value == -5
    game = env.unwrapped.game
    assert rejected_move(game, 0, 0).startswith('state 0: chooses action 0 "back", which')
    assert rejected_move(game, 0, 1) is rejected_move(game, 1, 0) is None


@pytest.mark.parametrize("members", [{}, {"observe": lambda place: place}])
def test_a_rejected_move_is_fined_in_a_problem_too_large_to_list(monkeypatch, members):
    monkeypatch.setattr(enumeration, "MOST_STATES", 2)
    env = env_of(corridor(observation_space=Discrete(6), **members))
    env.reset(seed=0)
    assert env.step(0)[:3] == (1, -2, False)
    assert '"back"' in rejected_move(env.unwrapped.game, 0, 0)


@pytest.mark.parametrize("seed", range(12))
def test_a_rejected_move_never_pays_under_any_discount_or_time_limit(seed):
    rng = np.random.default_rng(seed)
    allowed = rng.random((5, 3)) < 0.4
    allowed[range(5), rng.integers(3, size=5)] = True
    after = rng.integers(5, size=(5, 3, 2))
    reward = rng.random((5, 3)) - (0, 0.5, 1)[seed % 3]

    def step(state, action):
        for to in after[state, action].tolist() if allowed[state, action] else []:
            yield 0.5, to, reward[state, action], to == 4 and seed % 2

    env = env_of(problem(step, actions=3, allowed=lambda state: allowed[state].tolist()))
    table = env.unwrapped.P
    for gamma in 0.5, 0.99, 1:
        values = np.zeros(len(table))
        for _ in range(30):  # Value iteration that ignores the mask never prefers a masked move.
            worth = np.array(
                [
                    [sum(p * (r + gamma * values[to]) for p, to, r, _ in row) for row in rows]
                    for rows in (one.values() for one in table.values())
                ]
            )
            values = worth.max(axis=1)
            assert all(values[at] == worth[at][allowed[at]].max() for at in range(len(table) - 1))


@pytest.mark.parametrize(
    ("seen", "space"),
    [
        (10**7, None),
        ((1, 1), MultiDiscrete([2**62, 2**62])),
        ((0,) * 300_000, Box(0, 1, (300_000,))),
    ],
    ids=["number", "numbers", "box"],
)
def test_train_refuses_an_observation_too_wide_for_a_network(monkeypatch, seen, space):
    monkeypatch.setattr(repetition, "BUDGET", 1)
    with pytest.raises(ValueError, match="ppo cannot take the observation space"):
        knowwhen.train("ppo", walk(0, observe=lambda _: seen, observation_space=space), seed=0)


class KeepsAKey(knowwhen.Problem):
    """It is written like an env, with part of its state on itself."""

    actions = "walk", "take the key"

    def __init__(self, forgets):
        self.forgets, self.bag = forgets, set()

    def start(self):
        if self.forgets:
            self.bag = set()
        yield 1, 0

    def step(self, place, action):
        if (place, action) == (1, 1):
            self.bag.add("key")
        yield 1, place + 1, len(self.bag) * (place == 5), place == 5


@pytest.mark.parametrize("forgets", [True, False])
def test_state_that_is_kept_on_the_problem_is_refused(forgets):
    game = KeepsAKey(forgets)
    for _ in range(2):
        with pytest.raises(ValueError, match=r"step\(state 5, .* must not .* change anything"):
            knowwhen.optimal_value(game)


def test_a_table_that_is_filled_on_first_use_is_filled_once():
    class Lazy(walk(3)):
        def __init__(self):
            self.is_ready, self.prizes = False, [[]]

        def step(self, place, action):
            if not self.is_ready:
                self.prizes[0].append(4)
                self.is_ready = True
            yield 1, None, sum(self.prizes[0]), True

    game = Lazy()
    assert [knowwhen.optimal_value(game) for _ in range(2)] == [4, 4]


def test_a_problem_may_number_its_states_as_it_meets_them():
    class Numbering(knowwhen.Problem):
        actions = 2

        def __init__(self):
            self.words, self.calls = [""], 0

        def start(self):
            yield 1, 0

        def step(self, number, action):
            self.calls, word = self.calls + 1, self.words[number] + "ab"[action]
            self.words += [word] * (word not in self.words)
            yield 1, self.words.index(word), word == "aba", len(word) == 3

    assert knowwhen.optimal_value(Numbering()) == 1
