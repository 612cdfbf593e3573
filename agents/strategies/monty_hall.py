"""Strategies for Monty Hall."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...envs.arrays import Array, Ints
from ...envs.checks import number
from ...envs.game import Rules
from ...envs.jit import record
from ...envs.model import NotExactError, model_of
from ...envs.monty_hall.formulas import best_play
from ...envs.monty_hall.game import MontyHall
from ...envs.monty_hall.rules import CLOSED, HELD, OPEN
from ...envs.streams import below, uniform
from ..compiled import CompiledAgent
from .playbook import Playbook, Recipe, no_optimum
from .solved import solved_agent, tracking_agent


@record
class Switcher(NamedTuple):
    """Picks at random. Once enough doors are open, it may switch to a random closed one."""

    chance: float
    waits_for: int

    def act(self, rules: Rules, obs: Array, memory: Ints) -> int:
        held, closed, opened = 0, 0, 0
        for door in range(rules.choices()):
            held += door * (obs[door] == HELD)
            closed += obs[door] == CLOSED
            opened += obs[door] == OPEN
        if closed < rules.choices() and (
            opened < self.waits_for or (self.chance < 1 and uniform(memory) >= self.chance)
        ):
            return held
        ticket, chosen = below(memory, closed) if closed > 1 else 0, 0
        for door in range(rules.choices() - 1):
            ticket -= obs[door] == CLOSED
            chosen += ticket >= 0
        return chosen


def _switcher_chances(strategy: Switcher, observations: Array) -> Array:
    held, closed = observations == HELD, observations == CLOSED
    ready = (observations == OPEN).sum(axis=1) >= strategy.waits_for
    moves = np.where(held.any(axis=1), strategy.chance * ready, 1)[:, None]
    return np.asarray(moves * closed / closed.sum(axis=1, keepdims=True) + (1 - moves) * held)


def _switcher(game: MontyHall, chance: float, waits_for: int = 0) -> CompiledAgent:
    strategy = Switcher(number("P in switch:P", chance), waits_for)
    return CompiledAgent(game, strategy, dice=partial(_switcher_chances, strategy))


def _switch_last(game: MontyHall) -> CompiledAgent:
    return _switcher(game, 1, waits_for=game.reveals * game.rounds)


def _optimal(game: MontyHall) -> CompiledAgent:
    if known := best_play(game):
        return _switch_last(game) if known.switches else _switcher(game, 0)
    try:
        return solved_agent(game)
    except NotExactError:
        raise no_optimum(game) from None


def _advisor(game: MontyHall) -> CompiledAgent:
    try:
        model_of(game)
    except NotExactError:
        return _optimal(game)
    return tracking_agent(game)


PLAYBOOK = Playbook(
    {
        "optimal": Recipe("the best strategy for these options", _optimal),
        "keep": Recipe("never switches", lambda game: _switcher(game, 0)),
        "switch": Recipe("switches in every round", lambda game: _switcher(game, 1)),
        "switch:P": Recipe("switches with chance P", _switcher),
        "switch-last": Recipe("switches in the last round only", _switch_last),
    },
    lambda game: ["random", "keep", "switch", *["switch-last"] * (game.rounds > 1)],
    _advisor,
)
