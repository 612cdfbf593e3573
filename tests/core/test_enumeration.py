"""Most of a large problem is listed the quick way, which must agree with the careful one."""

import io
import math
import random
import sys
from fractions import Fraction
from itertools import count

import numpy as np
import pytest
from gymnasium.spaces import Discrete, MultiDiscrete
from scipy import sparse
from test_problem_slips import SOURCES, Purse, walk
from test_problems import problem, slip_at_two

import knowwhen
from knowwhen.core.problems import calls, enumeration, rejection
from knowwhen.core.problems.games import game_of
from knowwhen.core.problems.rounding import may_have_remainders, remainders_among


@pytest.fixture(autouse=True)
def quick_at_once(monkeypatch):
    """Otherwise a problem's first thousands of outcomes are all read the careful way."""
    monkeypatch.setattr(calls, "_WATCHED_PARTS", 0)
    monkeypatch.setattr(enumeration, "BATCH", 20)


def odd_but_sound(seed):
    """A problem with every kind of answer that is allowed, and with slips behind its masks."""
    rng, size, answers = random.Random(seed), 25, {}
    masks = [[action == at % 3 or rng.random() < 0.6 for action in range(3)] for at in range(size)]
    shapes = [
        [1],
        [0.25, 0.75],
        [Fraction(1, 3), Fraction(2, 3)],
        [0.0, np.float64(1), 0],
        [0.7, 0.3, 1 - 0.7 - 0.3],
        [0.8, 0.2, 1 - 0.8 - 0.2],
        [1e-18, 1.0],
        [1 - Fraction(1, 2**53), Fraction(1, 2**53)],
    ]
    for state in range(size):
        for action in range(3):
            slips = [] if masks[state][action] else [[], [0.5], [math.nan], [1, "1"], [2, -1]]
            answers[state, action] = [
                (
                    chance,
                    rng.randrange(size),
                    rng.choice([0, 1.5, True, Fraction(1, 2), -(seed % 2)]),
                    rng.choice([False, False, False, 0, np.False_, True, 1, np.True_]),
                )
                for chance in rng.choice(shapes + slips)
            ]

    def step(state, action):
        yield from answers[state, action]
        assert masks[state][action] or state % 4

    members = {"observe": lambda state: (state, 0), "allowed": lambda seen: masks[seen[0]]}
    return problem(step, [(0.5, 0), (0.5, 1)], 3, **members)()


@pytest.mark.parametrize("seed", range(20))
def test_the_quick_way_gives_the_same_table(monkeypatch, seed):
    monkeypatch.setattr("knowwhen.core.problems.repetition.BUDGET", 1)
    game = odd_but_sound(seed)
    with monkeypatch.context() as patch:
        patch.setattr(rejection, "_BLOCK", 1)
        quick = game_of(game)
    monkeypatch.setattr(calls, "_WATCHED_PARTS", math.inf)
    careful = game_of(game)
    assert (quick.states, quick.ending_states) == (careful.states, careful.ending_states)
    assert quick == careful
    assert (quick._rejected == careful._rejected).all()


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        ([(0.9, 3, 0, False)], "sum to 0.9"),
        ([(1.5, 1, 0, False), (-0.5, 1, 0, False)], "the chance -0.5"),
        ([(math.nan, 1, 0, False)], "the chance nan"),
        ([(1.0, 1, math.inf, False)], "the reward inf"),
        ([(1.0, 1, 10**400, False)], "must yield"),
        ([(1.0, 1, "1", False)], "must yield"),
        ([(1.0, [3], 0, False)], "cannot be hashed"),
        ([(1.0, 3, 0)], "must yield"),
        ([(1.0, 3, True, 5)], "must yield"),
        ([(1.0, 3, 0, None)], "must yield"),
        ([], "gave no outcome"),
        ([lambda: 1 / 0], "raised ZeroDivisionError"),
    ],
)
def test_the_quick_way_names_a_slip(outcomes, message):
    with pytest.raises(ValueError, match=rf"Mine.step\(state 2, action 1\).*{message}"):
        knowwhen.optimal_value(slip_at_two(*outcomes))


def test_a_slip_is_named_before_the_error_that_it_leads_to():
    answers = {0: [(1, 1, 0, False)], 1: [(0.5, 2, 0, False)]}
    with pytest.raises(ValueError, match=r"state 1, .*sum to 0.5"):
        knowwhen.optimal_value(problem(lambda state, action: answers[state]))


@pytest.mark.parametrize("first", [lambda: 1 / 0, lambda: math.nan])
def test_a_move_that_fails_only_once_is_refused(first):
    times = count()
    with pytest.raises(ValueError, match=r"state 9, .*answered differently"):
        knowwhen.optimal_value(walk(9, lambda: 0 if next(times) else first()))


@pytest.mark.parametrize("source", SOURCES)
def test_the_quick_way_refuses_chance_in_one_branch(source):
    with pytest.raises(ValueError, match=r"step\(state 99, .*random numbers"):
        knowwhen.optimal_value(walk(99, SOURCES[source]))


@pytest.mark.parametrize("then", [lambda: 0, lambda: 1 / 0])
def test_the_quick_way_refuses_a_changed_state(then):
    def step(purse, action):
        purse.coins += action
        yield 1.0, None, action and then(), True

    with pytest.raises(ValueError, match=r"action 1\) changed the state"):
        knowwhen.optimal_value(problem(step, [(1.0, Purse(0))], observe=lambda purse: 0))


def test_the_quick_way_stops_a_move_without_end(monkeypatch):
    for module in "calls", "enumeration", "branches":
        monkeypatch.setattr(f"knowwhen.core.problems.{module}.MOST_STATES", 500)

    def step(state, action):
        return ((0.5**k, None, k, True) for k in count(1)) if action else [(1, None, 0, True)]

    with pytest.raises(ValueError, match="lists over 500 outcomes"):
        knowwhen.optimal_value(problem(step))


def test_no_remainder_escapes_the_check_of_a_batch():
    rng, moves = np.random.default_rng(0), []
    for _ in range(300):
        win, mean = round(rng.random(), 3), rng.uniform(1, 5)
        tail = [math.exp(-mean) * mean**k / math.factorial(k) for k in range(50)]
        rest = 1 - win - round(1 - win, 3)
        moves += [[win, round(1 - win, 3), 0.3 * rest, 0.7 * rest], [*tail, 1 - sum(tail)], tail]
    flagged = may_have_remainders(np.array([*map(len, moves)]), np.concatenate(moves))
    found = np.array([bool(remainders_among([p for p in move if p > 0])) for move in moves])
    assert found.sum() > 100
    assert flagged[found].all()
    assert not flagged[2::3].any()


@pytest.mark.parametrize("space", [Discrete(3, start=1), MultiDiscrete([3], start=[1])])
@pytest.mark.parametrize("stray", [0, 4, 1.5])
def test_one_observation_outside_a_declared_space_is_named(space, stray):
    def game(*states):
        start = [(1 / len(states), state) for state in states]
        return problem(lambda state, _: [(1, stray, state, True)], start, observation_space=space)

    assert knowwhen.optimal_value(game(1, 3)) == 2
    with pytest.raises(ValueError, match=rf"returned {stray}, which is not in"):
        knowwhen.optimal_value(game(1, stray, 3))


@pytest.mark.parametrize("is_terminal", [False, True])
def test_only_a_terminal_gets_a_bar(monkeypatch, is_terminal):
    for name in "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(enumeration, "_WORTH_A_BAR", 100)
    monkeypatch.setattr(sys, "stderr", screen := io.StringIO())
    screen.isatty = lambda: is_terminal
    assert knowwhen.solve(walk(200)).value == 10
    assert "listing the states of Mine" in screen.getvalue() if is_terminal else not screen.tell()


@pytest.mark.lengthy
def test_two_million_states_get_through(monkeypatch):
    monkeypatch.undo()
    size = 2_000_000
    corridor = problem(lambda at, _: [(1.0, at + 1, 1, at + 1 == size)], actions=1)
    assert knowwhen.solve(corridor).value == size
    moves = [sparse.eye(size, k=step) + sparse.eye(size, k=step - size) for step in (1, 2)]
    ring = knowwhen.from_table(moves, np.ones(size))
    assert knowwhen.solve(ring, gamma=0.5).value == pytest.approx(2)
