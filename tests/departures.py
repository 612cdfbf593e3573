"""Policies, wrappers and envs that depart from their model in a known share of games.

A case is a game, a culprit and a trigger. The trigger is asked once in each game, and when it
fires the culprit departs. That gives the true value by construction. At the rate 0 nothing departs.
"""

import ctypes
import io
import itertools
import os
import random
import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch

import knowwhen

CORRIDOR, CORNER = 12, 12  # The length of the corridor, and the number of the state beside its end.
_games_counted = 0


def _in_a_global():
    global _games_counted
    _games_counted += 1
    return _games_counted


def _in_a_class():
    class Tally:
        count = 0

    def count():
        Tally.count += 1
        return Tally.count

    return count


def _in_a_file():
    file = io.BytesIO()
    return lambda: file.write(b".") and file.tell()


def _in_the_environment():
    def count():
        os.environ["GAMES_COUNTED"] = str(int(os.environ.get("GAMES_COUNTED", 0)) + 1)
        return int(os.environ["GAMES_COUNTED"])

    return count


def _in_c():
    cell = ctypes.c_long()

    def count():
        cell.value += 1
        return cell.value

    return count


def _counting(make_counter):
    """Returns a maker of triggers that fire once in every `1 / rate` calls."""

    def make(rate, seed):
        count, period = make_counter(), round(1 / rate) if rate else 2**62
        phase = random.Random(seed).randrange(period)
        return lambda: count() % period == phase

    return make


def _drawing(make_source):
    """Returns a maker of triggers that fire with the chance `rate`."""

    def make(rate, seed):
        draw = make_source(seed)
        return lambda: draw() < rate

    return make


TRIGGERS = {
    "count in a closure": _counting(lambda: itertools.count().__next__),
    "count in a global": _counting(lambda: _in_a_global),
    "count in a class": _counting(_in_a_class),
    "count in a file": _counting(_in_a_file),
    "count in the environment": _counting(_in_the_environment),
    "count in C": _counting(_in_c),
    "own generator": _drawing(lambda seed: np.random.default_rng(seed).random),
    "Python's generator": _drawing(lambda seed: random.random),
    "NumPy's generator": _drawing(lambda seed: np.random.random),
    "torch's generator": _drawing(lambda seed: lambda: torch.rand(1).item()),
    "fresh generator": _drawing(lambda seed: lambda: np.random.default_rng().random()),
    "system entropy": _drawing(lambda seed: lambda: secrets.randbits(53) / 2**53),
}
UNSEEDED = "fresh generator", "system entropy"


class Corridor(gym.Env):
    """Action 1 walks on and 0 gives up. The far end pays 1, unless it slips into a corner."""

    def __init__(self, slip=0.0):
        self.observation_space = gym.spaces.Discrete(CORRIDOR + 1)
        self.action_space = gym.spaces.Discrete(2)
        self.initial_state_distrib = np.eye(CORRIDOR + 1)[0]
        self.P = {
            place: {0: [(1.0, 1, 0, True)], 1: [(1.0, place + 1, 0, False)]}
            for place in range(CORRIDOR + 1)
        }
        self.P[CORRIDOR - 1][1] = [(1 - slip, 1, 1, True), (slip, CORNER, 0, False)]
        self.P[CORNER][1] = [(1.0, 1, 0, True)]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        outcomes = self.P[self.place][action]
        _, self.place, reward, ends = outcomes[-(self.np_random.random() >= outcomes[0][0])]
        return self.place, reward, ends, False, {}


class Game(NamedTuple):
    """A game, with one decision in each episode at which a culprit can spoil optimal play.

    `is_crucial` recognises that decision, and `wrong` gives a bad action there. `lure` changes the
    observation so that `best` takes the bad action.
    """

    make: Callable[[], gym.Env]
    best: Callable[[Any], int]
    is_crucial: Callable[[Any], bool]
    wrong: Callable[[Any], int]
    lure: Callable[[Any], Any]
    value: float
    value_if_wrong: float


def _cards(size, skip):
    return Game(
        lambda: gym.make("HighCard-v0", deck_size=size),
        lambda obs: int(obs[1] == 1 and obs[0] * size > skip + 0.5),
        lambda obs: obs[0] * size < 1.5,
        lambda obs: 1,
        np.ones_like,
        skip / size * sum(1 / card for card in range(skip, size)),
        1 / size,
    )


GAMES = {
    "doors": Game(
        lambda: gym.make("MontyHall-v0"),
        lambda obs: int(obs.argmin()),
        lambda obs: obs.any(),
        lambda obs: obs.tolist().index(1),
        lambda obs: np.where(obs == 2, 2, 1 - obs),
        2 / 3,
        1 / 3,
    ),
    "10 cards": _cards(10, 3),
    "100 cards": _cards(100, 37),
    "corridor": Game(
        Corridor,
        lambda obs: int(obs != CORNER),
        lambda obs: obs == 0,
        lambda obs: 0,
        lambda obs: CORNER,
        1,
        0,
    ),
}


class Case(NamedTuple):
    policy: Any
    env: gym.Env
    value: float


def _mixed(game, rate):
    return (1 - rate) * game.value + rate * game.value_if_wrong


def _function(game, fires, rate):
    def policy(obs):
        return game.wrong(obs) if game.is_crucial(obs) and fires() else game.best(obs)

    return Case(knowwhen.as_policy(policy), game.make(), _mixed(game, rate))


def _network(game, fires, rate):
    case = _function(game, fires, rate)

    class Network(torch.nn.Module):
        def forward(self, batch):
            return torch.tensor([case.policy(obs) for obs in batch.numpy()])

    return case._replace(policy=knowwhen.as_policy(Network(), batched=True))


def _observation_wrapper(game, fires, rate):
    def shown(obs):
        is_over = not getattr(env.unwrapped, "_playing", True)
        return game.lure(obs) if not is_over and game.is_crucial(obs) and fires() else obs

    env = gym.wrappers.TransformObservation(game.make(), shown, None)
    return Case(knowwhen.as_policy(game.best), env, _mixed(game, rate))


def _action_wrapper(game, fires, rate):
    last = [None]

    def noted(obs):
        last[0] = obs
        return obs

    def played(action):
        is_crucial = last[0] is not None and game.is_crucial(last[0])
        return game.wrong(last[0]) if is_crucial and fires() else action

    env = gym.wrappers.TransformObservation(game.make(), noted, None)
    env = gym.wrappers.TransformAction(env, played, None)
    return Case(knowwhen.as_policy(game.best), env, _mixed(game, rate))


def _walks_on(env, value):
    return Case(knowwhen.as_policy(np.ones(CORRIDOR + 1, int)), env, value)


def _env_pays_more(game, fires, rate):
    class Generous(Corridor):
        def step(self, action):
            obs, reward, *rest = super().step(action)
            return obs, 10 if reward and fires() else reward, *rest

    return _walks_on(Generous(), 1 + 9 * rate)


def _env_ends_early(game, fires, rate):
    class Trapdoor(Corridor):
        def step(self, action):
            obs, reward, ends, *rest = super().step(action)
            return obs, reward, ends or (obs == CORRIDOR - 2 and fires()), *rest

    return _walks_on(Trapdoor(), 1 - rate)


def _env_pays_in_a_corner(game, fires, rate):
    """Here the rate is the chance of reaching the corner, and the change is always there."""

    class Treasure(Corridor):
        def step(self, action):
            bonus = 5 * (self.place == CORNER)
            obs, reward, *rest = super().step(action)
            return obs, reward + bonus, *rest

    return _walks_on(Treasure(slip=rate), 1 + 4 * rate)


CULPRITS = {
    "function": _function,
    "network": _network,
    "observation wrapper": _observation_wrapper,
    "action wrapper": _action_wrapper,
    "env's reward": _env_pays_more,
    "env's ending": _env_ends_early,
    "env's far corner": _env_pays_in_a_corner,
}


def draw_case(culprit, rate, seed, games=tuple(GAMES), triggers=tuple(TRIGGERS)):
    """Returns a case with a game and a trigger that the seed chooses, and its name."""
    choose = random.Random(f"{culprit} {rate} {seed}").choice
    game, trigger = choose(games), choose(triggers)
    case = CULPRITS[culprit](GAMES[game], TRIGGERS[trigger](rate, seed), rate)
    return f"{culprit}, {game}, {trigger}", case
