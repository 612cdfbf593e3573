"""Wherever an env keeps its state, it gets its optimum or a refusal, and is left as it was."""

import itertools
import random
import threading
from collections import deque
from dataclasses import dataclass, field
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import knowwhen
from knowwhen import from_env

FOUND = 0
FOUND_IN_LIST = [0]


class Treasure(gym.Env):
    """Dig for -1, which finds a coin half the time. Two coins pay 10, so the optimum is 6.

    Subclasses keep the count of coins in different places.
    """

    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.clear()
        return 0, {}

    def step(self, action):
        if action == 0:
            return self.count(), 0, True, False, {}
        if self.np_random.random() < 0.5:
            self.add()
        return self.count(), 10 * (self.count() == 2) - 1, self.count() == 2, False, {}

    def clear(self):
        self.coins = 0

    def add(self):
        self.coins += 1

    def count(self):
        return self.coins


class OnTheClass(Treasure):
    def clear(self):
        OnTheClass.coins = 0

    def add(self):
        type(self).coins += 1


class InAGlobal(Treasure):
    def clear(self):
        global FOUND
        FOUND = 0

    def add(self):
        global FOUND
        FOUND += 1

    def count(self):
        return FOUND


class InSlots(Treasure):
    __slots__ = ("coins",)


class InAClosure(Treasure):
    def __init__(self):
        coins = 0

        def change(kept, added):
            nonlocal coins
            coins = coins * kept + added
            return coins

        self.clear, self.add = lambda: change(0, 0), lambda: change(1, 1)
        self.count = lambda: change(1, 0)


class InADefault(Treasure):
    def count(self, kept=1, added=0, coins=[0]):  # noqa: B006
        coins[0] = coins[0] * kept + added
        return coins[0]

    def clear(self):
        self.count(0)

    def add(self):
        self.count(1, 1)


class UnderTwoNames(Treasure):
    """It writes through one name and reads through the other."""

    def __init__(self, make, is_made_anew):
        self.make, self.is_made_anew = make, is_made_anew
        self.written, self.read = make()

    def clear(self):
        if self.is_made_anew:
            self.written, self.read = self.make()
        self.written[0] = 0

    def add(self):
        self.written[0] += 1

    def count(self):
        return int(np.ravel(self.read[0])[0])


def twice(thing):
    return lambda: (copy := thing.copy(), copy)


def with_a_view():
    board = np.zeros((2, 2))
    return board[0], board


@dataclass(slots=True)
class Bag:
    coins: list = field(default_factory=list)


class InAnObject(Treasure):
    def clear(self):
        self.player = SimpleNamespace(bag=Bag(), owner=self)

    def add(self):
        self.player.bag.coins.append("coin")

    def count(self):
        return len(self.player.bag.coins)


KEEPERS = {
    "an attribute": Treasure,
    "the class": OnTheClass,
    "a global": InAGlobal,
    "slots": InSlots,
    "a closure": InAClosure,
    "a default": InADefault,
    "an object": InAnObject,
    "a global list": lambda: UnderTwoNames(lambda: (FOUND_IN_LIST, FOUND_IN_LIST), False),
    "a shared deque": lambda: UnderTwoNames(twice(deque([0])), False),
    "a shared new dict": lambda: UnderTwoNames(twice({0: 0}), True),
    "a large array": lambda: UnderTwoNames(twice(np.zeros(20_000)), False),
    "a new view": lambda: UnderTwoNames(with_a_view, True),
    "a view": lambda: UnderTwoNames(with_a_view, False),
}


@pytest.mark.parametrize("place", KEEPERS)
def test_state_is_found_wherever_it_is_kept_and_left_as_it_was(place):
    env = KEEPERS[place]()
    env.reset(seed=1)
    env.add()
    attributes, position = dict(vars(env)), env.np_random.bit_generator.state
    key = knowwhen.solve(env)
    assert dict(key.values) == pytest.approx({0: 6, 1: 8, 2: 0})
    assert env.count() == 1
    assert env.np_random.bit_generator.state == position
    assert [(name, id(value)) for name, value in vars(env).items()] == [
        (name, id(value)) for name, value in attributes.items()
    ]


class Muddy(gym.Env):
    """A flag is set in one cell and cleared by the next step, in a dict from the constructor."""

    observation_space, action_space = gym.spaces.Discrete(31), gym.spaces.Discrete(2)

    def __init__(self):
        self.flags = {"mud": False}

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return 0, {}

    def step(self, action):
        reward, self.cell = -5 * self.flags["mud"], self.cell + 1
        self.flags["mud"] = self.cell == 21 and action == 0
        return self.cell, reward + 1 - action, self.cell == 30, False, {}


def test_a_change_that_the_next_step_undoes_is_seen():
    assert knowwhen.optimal_value(Muddy()) == 29


class Logged(Treasure):
    def __init__(self):
        self.trail, self.lock = [], None

    def step(self, action):
        self.trail.append(action)
        return super().step(action)


class CountsEpisodes(Treasure):
    episodes = 0

    def clear(self):
        self.coins, self.episodes = 0, self.episodes + 1


class LoggedWithin(InAnObject):
    def clear(self):
        super().clear()
        self.player.history = []

    def step(self, action):
        self.player.history.append(action)
        return super().step(action)


class Locked(Treasure):
    def __init__(self):
        self.lock = threading.Lock()


@pytest.mark.parametrize(
    ("make", "name"),
    [(Logged, "trail"), (CountsEpisodes, "episodes"), (LoggedWithin, "history"), (Locked, "lock")],
)
def test_what_is_in_the_way_is_named_and_can_be_ignored(make, name):
    with pytest.raises(ValueError, match=rf"{name}`.*ignore=\['{name}'\]"):
        from_env(make(), effort=0.01)
    assert knowwhen.optimal_value(from_env(make(), ignore=[name])) == pytest.approx(6)


def test_all_that_an_ignored_object_holds_is_ignored():
    class Tallied(Treasure):
        stats = SimpleNamespace(digs=0)

        def add(self):
            self.coins, self.stats.digs = self.coins + 1, self.stats.digs + 1

    assert knowwhen.optimal_value(from_env(Tallied(), ignore=["stats"])) == pytest.approx(6)
    assert Tallied.stats.digs == 0


def test_an_env_need_not_work_past_its_time_limit():
    class Scheduled(Limited):
        def add(self):
            self.coins += [1, 1, 1][self.steps]

    assert knowwhen.optimal_value(gym.wrappers.TimeLimit(Scheduled(), 2)) == pytest.approx(1)


def test_ignoring_what_play_depends_on_is_refused():
    with pytest.raises(ValueError, match="depends on what was ignored"):
        from_env(Treasure(), ignore=["coins"])


class Alternates(Treasure):
    head_start = 0

    def reset(self, *, seed=None, options=None):
        self.coins = self.head_start = 1 - self.head_start
        return self.coins, {}


class DrawsOnce(Treasure):
    head_start = None

    def reset(self, *, seed=None, options=None):
        if self.head_start is None:
            self.head_start = random.randrange(2)
        self.coins = self.head_start
        return self.coins, {}


@pytest.mark.parametrize("make", [Alternates, DrawsOnce])
def test_episodes_that_depend_on_earlier_ones_are_refused(make):
    with pytest.raises(ValueError, match="do not all start alike"):
        knowwhen.solve(make())


class Dealt(Treasure):
    def __init__(self, luck):
        self.luck = luck

    def add(self):
        self.coins += next(self.luck)


def test_state_that_cannot_be_copied_is_refused_and_not_used_up():
    for luck in (n % 2 for n in itertools.count()), iter([0, 1] * 1000):
        with pytest.raises(ValueError, match=r"`luck` holds a .*cannot be copied"):
            knowwhen.solve(Dealt(luck))
        assert [next(luck), next(luck)] == [0, 1]


class Interrupted(InAGlobal):
    def __init__(self, error):
        self.error, self.seen = error, []

    def add(self):
        super().add()
        self.seen[:] = [random.random() < 0.5]
        if self.count() == 2:
            raise self.error


@pytest.mark.parametrize(
    ("error", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (KeyError, ValueError)]
)
def test_nothing_is_left_behind_by_an_error(error, raised):
    env, before = Interrupted(error), (FOUND, random.getstate(), random.random, np.random.rand)
    with pytest.raises(raised):
        knowwhen.solve(env)
    assert vars(env) == {"error": error, "seen": []}
    assert before == (FOUND, random.getstate(), random.random, np.random.rand)


class Limited(Treasure):
    def clear(self):
        self.coins = self.steps = 0

    def step(self, action):
        self.steps += 1
        obs, reward, terminated, _, info = super().step(action)
        return obs, reward, terminated, self.steps >= 5, info


class Passes(gym.Wrapper):
    def step(self, action):
        return self.env.step(action)


LIMITED = {
    "a counter": Limited,
    "an ignored counter": lambda: from_env(Limited(), ignore=["steps"]),
    "a wrapper": lambda: gym.wrappers.TimeLimit(Treasure(), 5),
    "a covered wrapper": lambda: Passes(gym.wrappers.TimeLimit(Treasure(), 5)),
}


@pytest.mark.parametrize("limit", LIMITED)
@pytest.mark.usefixtures("brief_checks")
def test_a_step_counter_is_a_time_limit(limit):
    env = LIMITED[limit]()
    last_coin = first_coin = 0
    for _ in range(5):
        first_coin, last_coin = max(0, (first_coin + last_coin) / 2 - 1), 4 + last_coin / 2
    assert knowwhen.optimal_value(env) == pytest.approx(first_coin)
    assert dict(knowwhen.solve(env).values) == pytest.approx({0: 6, 1: 8, 2: 0})


class FinedForDelay(gym.Wrapper):
    def step(self, action):
        obs, reward, terminated, truncated, info = self.env.step(action)
        return obs, reward - 100 * (truncated and not terminated), terminated, truncated, info


def test_a_wrapper_that_reads_the_truncation_keeps_it():
    env = FinedForDelay(gym.wrappers.TimeLimit(Treasure(), 2))
    assert knowwhen.evaluate(lambda obs: 1, env, exact=True).value == pytest.approx(0.5 - 75)


class Wanders(gym.Env):
    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place = 0.0
        return np.zeros(1), {}

    def step(self, action):
        self.place += action * random.choice([0, 0.1])
        return np.array([self.place]), self.place, False, False, {}


def test_endless_states_are_listed_as_far_as_the_time_limit():
    game = from_env(gym.wrappers.TimeLimit(Wanders(), 4), effort=0.01)
    assert knowwhen.optimal_value(game) == pytest.approx(0.05 * (1 + 2 + 3 + 4))
    result = knowwhen.evaluate(lambda obs: int(obs[0] != 0.1), game, exact=True)
    assert result.value == pytest.approx(0.1 * (1 / 2 + 3 / 4 + 7 / 8 + 15 / 16))


def test_a_state_that_grows_in_size_is_refused_before_it_fills_the_memory():
    class Squares(Treasure):
        def clear(self):
            self.coins, self.pot = 0, 2

        def add(self):
            self.pot *= self.pot

    with pytest.raises(ValueError, match="`pot` keeps growing"):
        from_env(Squares(), effort=0.05)


def test_states_that_differ_only_in_what_they_will_show_are_not_merged():
    class ShowsACoinOnce(gym.Env):
        """The first step shows a coin as 1 or 2 and forgets it. The second pays the action."""

        observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            self.coin = random.choice([1, 2])
            return 0, {}

        def step(self, action):
            coin, self.coin = self.coin, 0
            return coin, 0 if coin else action, not coin, False, {}

    result = knowwhen.evaluate(lambda obs: int(obs == 2), ShowsACoinOnce(), exact=True)
    assert result.value == pytest.approx(0.5)
