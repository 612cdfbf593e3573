"""Strategies for any game."""

from functools import partial
from typing import NamedTuple

from ...envs.arrays import Array, Ints
from ...envs.game import Game, Rules
from ...envs.jit import compiled, record
from ...envs.streams import below
from ..compiled import CompiledAgent
from .playbook import Recipe


@compiled
def any_allowed(rules: Rules, obs: Array, dice: Ints) -> int:
    allowed = 0
    for action in range(rules.choices()):
        allowed += rules.allows(obs, action)
    ticket, chosen = below(dice, allowed), 0
    for action in range(rules.choices()):
        ticket -= rules.allows(obs, action)
        chosen += ticket >= 0
    return chosen


@record
class Random(NamedTuple):
    unused: int = 0  # Numba cannot pass an empty record.

    def act(self, rules: Rules, obs: Array, memory: Ints) -> int:
        return any_allowed(rules, obs, memory)


@record
class Always(NamedTuple):
    action: int

    def act(self, rules: Rules, obs: Array, memory: Ints) -> int:
        return self.action


def _even_chances(game: Game, observations: Array) -> Array:
    masks = game.masks(observations)
    return masks / masks.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


RANDOM = Recipe(
    "any unmasked action",
    lambda game: CompiledAgent(game, Random(), dice=partial(_even_chances, game)),
)
