"""Strategies for Monty Hall, and for its form with a biased host.

An observation shows each door as CLOSED, HELD by the player, or OPEN. Every strategy here first
picks a door at random. They differ in when they switch, which is always to a random closed door.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Ints
from ...core.checks import number
from ...core.engine.jit import compiled, jit_struct
from ...core.engine.rules import HasActionCount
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
def _choose_door(actions: HasActionCount, obs: Array, rng: Ints, min_open_doors: int) -> int:
    """Keeps the held door while fewer than `min_open_doors` are open, or picks a closed one.

    It adds up comparisons in place of branching, which keeps the simulator's loop in SIMD.
    """
    doors = actions.choices()
    held_door, open_doors, has_picked = 0, 0, False
    for door in range(doors):
        held_door += door * (obs[door] == HELD)
        has_picked |= obs[door] == HELD
        open_doors += obs[door] == OPEN

    # Draw how many closed doors to skip, and walk along the row to the next closed one.
    closed_doors = doors - open_doors - has_picked
    to_skip, random_door = below(rng, closed_doors), 0
    for door in range(doors - 1):
        to_skip -= obs[door] == CLOSED
        random_door += to_skip >= 0

    keeps = has_picked & (open_doors < min_open_doors)
    return held_door if keeps else random_door


@jit_struct
class Switcher(NamedTuple):
    """Switches whenever at least `min_open_doors` doors are open."""

    min_open_doors: int

    def act(self, actions: HasActionCount, obs: Array, mask: Array, memory: Ints) -> int:
        return _choose_door(actions, obs, memory, self.min_open_doors)


@jit_struct
class CoinSwitcher(NamedTuple):
    """Switches with the same chance in each round."""

    chance: float

    def act(self, actions: HasActionCount, obs: Array, mask: Array, memory: Ints) -> int:
        switches = uniform(memory) < self.chance
        return _choose_door(actions, obs, memory, 0 if switches else actions.choices())


def _chances(switch_chance: float, min_open_doors: int, observations: Array) -> Array:
    """Returns either switcher's action probabilities. Pickled agents name this function."""
    is_held, is_closed = observations == HELD, observations == CLOSED
    may_switch = (observations == OPEN).sum(axis=1) >= min_open_doors
    # The chance of taking a closed door is 1 for the first pick, when no door is held.
    move_chance = np.where(is_held.any(axis=1), switch_chance * may_switch, 1)[:, None]
    per_closed_door = move_chance * is_closed / is_closed.sum(axis=1, keepdims=True)
    return np.asarray(per_closed_door + (1 - move_chance) * is_held)


def _switch(game: Game, min_open_doors: int = 0) -> CompiledAgent:
    action_probs = partial(_chances, 1, min_open_doors)
    return CompiledAgent(game, Switcher(min_open_doors), action_probs=action_probs)


def _keep(game: Game) -> CompiledAgent:
    return _switch(game, min_open_doors=game.actions)  # The host never opens every door.


def _switch_last(game: MontyHall) -> CompiledAgent:
    return _switch(game, min_open_doors=game.reveals * game.rounds)


def _switch_by_chance(game: Game, chance: float) -> CompiledAgent:
    chance = number("P in switch:P", chance)
    return CompiledAgent(game, CoinSwitcher(chance), action_probs=partial(_chances, chance, 0))


def _optimal(game: MontyHall) -> CompiledAgent:
    """Returns best play from a formula where there is one, and else from the solver."""
    if formula := best_play(game):
        return _switch_last(game) if formula.switches else _keep(game)
    return solved_agent(game, Objective())


def _advisor(game: MontyHall) -> CompiledAgent:
    try:
        return tracking_agent(game, Objective())
    except ValueError:  # The game is too large to solve, but a formula may know best play.
        return _optimal(game)


def _lineup(game: MontyHall) -> list[str]:
    return ["random", "keep", "switch"] + (["switch-last"] if game.rounds > 1 else [])


STRATEGIES = Strategies(
    {
        "optimal": Recipe("the best strategy for these options", _optimal),
        "keep": Recipe("never switches", _keep),
        "switch": Recipe("switches in every round", _switch),
        "switch:P": Recipe("switches with chance P", _switch_by_chance),
        "switch-last": Recipe("switches in the last round only", _switch_last),
    },
    lineup=_lineup,
    advisor=_advisor,
)

BIASED_HOST = Strategies(
    {name: STRATEGIES.recipes[name] for name in ("keep", "switch", "switch:P")},
    lineup=lambda game: ["random", "keep", "switch"],
)
