"""Strategies for any game."""

from functools import partial
from typing import NamedTuple

from ...core.arrays import Array, Ints
from ...core.engine.jit import jit_struct
from ...core.engine.rules import Rules
from ...core.game import Game
from ..compiled_agent import CompiledAgent, any_allowed
from .playbook import Recipe


@jit_struct
class Random(NamedTuple):
    unused: int = 0  # Numba cannot pass an empty record.

    def act(self, rules: Rules, obs: Array, memory: Ints) -> int:
        return any_allowed(rules, obs, memory)


@jit_struct
class Always(NamedTuple):
    action: int

    def act(self, rules: Rules, obs: Array, memory: Ints) -> int:
        return self.action


def _even_chances(game: Game, observations: Array) -> Array:
    masks = game.masks(observations)
    return masks / masks.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


RANDOM = Recipe(
    "any unmasked action",
    lambda game: CompiledAgent(game, Random(), action_probs=partial(_even_chances, game)),
)
