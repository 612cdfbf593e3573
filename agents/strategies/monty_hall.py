"""Strategies for Monty Hall, and for its form with a biased host."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Ints
from ...core.checks import number
from ...core.engine.jit import compiled, jit_struct
from ...core.engine.rules import Actions
from ...core.engine.streams import below, uniform
from ...core.game import Game
from ...core.objective import Objective
from ...envs.monty_hall.formulas import best_play
from ...envs.monty_hall.game import MontyHall
from ...envs.monty_hall.rules import CLOSED, HELD, OPEN
from ..compiled_agent import CompiledAgent
from .playbook import Recipe, Strategies
from .solved import solved_agent, tracking_agent


@compiled
def _move(actions: Actions, obs: Array, rng: Ints, waits_for: int) -> int:
    """Pick at random. Once enough doors are open, switch to a random closed one."""
    held, opened, holds = 0, 0, False
    for door in range(actions.choices()):
        held += door * (obs[door] == HELD)
        holds |= obs[door] == HELD
        opened += obs[door] == OPEN
    ticket, chosen = below(rng, actions.choices() - opened - holds), 0
    for door in range(actions.choices() - 1):
        ticket -= obs[door] == CLOSED
        chosen += ticket >= 0
    return held if holds & (opened < waits_for) else chosen


@jit_struct
class Switcher(NamedTuple):
    waits_for: int

    def act(self, actions: Actions, obs: Array, mask: Array, memory: Ints) -> int:
        return _move(actions, obs, memory, self.waits_for)


@jit_struct
class CoinSwitcher(NamedTuple):
    chance: float

    def act(self, actions: Actions, obs: Array, mask: Array, memory: Ints) -> int:
        return _move(
            actions, obs, memory, 0 if uniform(memory) < self.chance else actions.choices()
        )


def _chances(chance: float, waits_for: int, observations: Array) -> Array:
    held, closed = observations == HELD, observations == CLOSED
    ready = (observations == OPEN).sum(axis=1) >= waits_for
    moves = np.where(held.any(axis=1), chance * ready, 1)[:, None]
    return np.asarray(moves * closed / closed.sum(axis=1, keepdims=True) + (1 - moves) * held)


def _switch(game: Game, waits_for: int = 0) -> CompiledAgent:
    return CompiledAgent(game, Switcher(waits_for), action_probs=partial(_chances, 1, waits_for))


def _keep(game: Game) -> CompiledAgent:
    return _switch(game, waits_for=game.actions)


def _switch_last(game: MontyHall) -> CompiledAgent:
    return _switch(game, waits_for=game.reveals * game.rounds)


def _switch_by_chance(game: Game, chance: float) -> CompiledAgent:
    chance = number("P in switch:P", chance)
    return CompiledAgent(game, CoinSwitcher(chance), action_probs=partial(_chances, chance, 0))


def _optimal(game: MontyHall) -> CompiledAgent:
    if known := best_play(game):
        return _switch_last(game) if known.switches else _keep(game)
    return solved_agent(game, Objective())


def _advisor(game: MontyHall) -> CompiledAgent:
    try:
        return tracking_agent(game, Objective())
    except ValueError:  # The game is too large to solve, but a formula may know best play.
        return _optimal(game)


STRATEGIES = Strategies(
    {
        "optimal": Recipe("the best strategy for these options", _optimal),
        "keep": Recipe("never switches", _keep),
        "switch": Recipe("switches in every round", _switch),
        "switch:P": Recipe("switches with chance P", _switch_by_chance),
        "switch-last": Recipe("switches in the last round only", _switch_last),
    },
    lambda game: ["random", "keep", "switch", *["switch-last"] * (game.rounds > 1)],
    _advisor,
)

BIASED_HOST = Strategies(
    {name: STRATEGIES.recipes[name] for name in ("keep", "switch", "switch:P")},
    lambda game: ["random", "keep", "switch"],
)
