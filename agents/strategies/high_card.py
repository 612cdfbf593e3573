"""Strategies for the high-card game.

An observation starts with the share of the deck that has been turned, and a flag that says whether
this card leads, which means that it is the highest so far.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Ints
from ...core.checks import whole_number
from ...core.engine.jit import jit_struct
from ...core.engine.rules import HasActionCount
from ...envs.high_card.formulas import Rule, best_rule, order_rule
from ...envs.high_card.game import HighCard
from ...envs.high_card.rules import GO_ON, TAKE
from ...envs.high_card.skipping import skip_values
from ..compiled_agent import CompiledAgent
from .playbook import Recipe, Strategies, no_optimal_agent

_FACE = -2  # The observation's column for the card's face value, in a deck that shows it.


@jit_struct
class Skipper(NamedTuple):
    """Lets a share of the deck pass, then takes the next card, or the next that leads."""

    share: float
    wants_leader: bool

    def act(self, actions: HasActionCount, obs: Array, mask: Array, memory: Ints) -> int:
        has_passed = np.float64(obs[0]) > self.share
        return TAKE if has_passed & (obs[1] >= self.wants_leader) else GO_ON


@jit_struct
class Thresholds(NamedTuple):
    """Takes card k when one column of the observation lies within that card's bounds."""

    column: int
    wants_leader: bool
    lowest: Floats
    highest: Floats

    def act(self, actions: HasActionCount, obs: Array, mask: Array, memory: Ints) -> int:
        cards = len(self.lowest)
        card = min(max(int(np.float64(obs[0]) * cards + 0.5), 1), cards) - 1  # Counted from 0.
        within = self.lowest[card] <= obs[self.column] <= self.highest[card]
        return TAKE if (within and obs[1] >= self.wants_leader) or card == cards - 1 else GO_ON


def _skip(game: HighCard, cards: float) -> CompiledAgent:
    passed = whole_number("K in skip:K", cards, 0, game.deck_size - 1)
    return CompiledAgent(game, Skipper((passed + 0.5) / game.deck_size, wants_leader=True))


def _pick(game: HighCard, card: float) -> CompiledAgent:
    position = whole_number("K in pick:K", card, 1, game.deck_size)
    return CompiledAgent(game, Skipper((position - 0.5) / game.deck_size, wants_leader=False))


def best_skip(game: HighCard) -> int:
    """Returns the K at which `skip:K` does best for this goal."""
    return int(skip_values(game).argmax())


def _agent_for_rule(game: HighCard, rule: Rule | None) -> CompiledAgent:
    if rule is None:
        raise no_optimal_agent(game)
    if rule.reads != "rank":
        wants_leader = rule.reads == "record"
        return CompiledAgent(game, Thresholds(_FACE, wants_leader, rule.lowest, rule.highest))
    # The observation has 1 / rank, or just the flag, which is 1 / rank for a card that leads.
    lowest, highest = 1 / (rule.highest + 0.5), 1 / (rule.lowest - 0.5)
    return CompiledAgent(game, Thresholds(1 + game.shows_rank, False, lowest, highest))


def _advisor(game: HighCard) -> CompiledAgent:
    rule = order_rule(game) if game.deck == "disguised" else best_rule(game)
    return _agent_for_rule(game, rule)


STRATEGIES = Strategies(
    {
        "optimal": Recipe(
            "the best rule for this goal and deck",
            lambda game: _agent_for_rule(game, best_rule(game)),
        ),
        "skip": Recipe("skip:K with the best K", lambda game: _skip(game, best_skip(game))),
        "skip:K": Recipe("passes K cards, then takes the next highest so far", _skip),
        "pick:K": Recipe("takes card K", _pick),
    },
    lambda game: ["random", "pick:1", f"skip:{best_skip(game)}"],
    _advisor,
)
