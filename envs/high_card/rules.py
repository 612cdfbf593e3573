"""The compiled rules of high card. `core.engine.rules.Rules` describes their common methods.

`HiddenBestRules` plays the default game in constant memory. To show ranks or values, `DealtRules`
keeps the whole deck in the state. Both take about constant time per card.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Ints
from ...core.engine.jit import compiled, compiled_apart, jit_struct
from ...core.engine.registers import VARYING, prefetch
from ...core.engine.streams import STREAM, as_uniform, jump, scale, substream
from .deck import (
    UNIT,
    compute_heights,
    estimate_height,
    estimate_heights,
    height_bounds,
    rank_at,
    shuffle,
)

GOALS = ("best", "second", "top", "rank", "value")
BEST, SECOND, TOP, RANK, VALUE = range(len(GOALS))
DECKS = ("hidden", "uniform", "numbered", "disguised")
HIDDEN, UNIFORM, NUMBERED, DISGUISED = range(len(DECKS))
GO_ON, TAKE = range(2)
DECADES = 12  # A disguised deck's values are scaled by a secret factor of up to 10 ** DECADES.
LOWEST_DISGUISE = -1.1  # A lower bound on a disguised value as observed, log10(value) / DECADES.

# The state's slots after its random stream. Ranks count from 1, the highest card.
POSITION, BEST_RANK, OWN_RANK, SCALE, COLUMNS = range(1, 6)
# From COLUMNS on, a dealt deck has these columns, each a slot per card.
RANKS, RANKS_SO_FAR, HEIGHTS, COUNTS, COLUMN_COUNT = range(5)
UNKNOWN = 0
# Many episodes end early, so the first cards are computed one at a time, unless the deck is small.
_CARDS_DEALT_SINGLY, _SMALL_DECK = 4, 32
_ROUGH = 2 * int(UNIT)  # Flags a height that is exact only to the precision of a float32.


@compiled
def _ends(deck_size: int, state: Ints, action: int) -> bool:
    return bool((action == TAKE) | (state[POSITION] == deck_size))


@jit_struct
class HiddenBestRules(NamedTuple):
    """The rules for the hidden deck with goal="best", which draw each card as it is turned."""

    deck_size: int

    def widths(self) -> tuple[int, int, int]:
        return COLUMNS, 2, 0  # `report` has a loop of varying length, so it is not in SIMD.

    def place(self, state: Ints, position: int) -> int:
        """Returns a card's rank among itself and the cards after it, which is uniform."""
        return 1 + scale(substream(state[STREAM], position), self.deck_size - position + 1)

    def deal(self, state: Ints) -> None:
        state[POSITION] = 1
        state[BEST_RANK] = state[OWN_RANK] = self.place(state, 1)

    def step(self, state: Ints, action: int) -> tuple[float, bool]:
        over = _ends(self.deck_size, state, action)
        if not over:
            state[POSITION] += 1
            # All cards above the best so far are still to come, so a new best's place is its rank.
            place = self.place(state, state[POSITION])
            state[OWN_RANK] = place if place < state[BEST_RANK] else UNKNOWN
            state[BEST_RANK] = min(place, state[BEST_RANK])
        return 1.0 * (over & (state[OWN_RANK] == 1)), over

    def prefetch(self, state: Ints) -> None:
        """Does nothing, since the state is small."""

    def observe(self, state: Ints, obs: Array) -> None:
        obs[0] = state[POSITION] / self.deck_size
        obs[1] = state[OWN_RANK] != UNKNOWN

    def choices(self) -> int:
        return 2

    def most_steps(self) -> int:
        return self.deck_size

    def allows(self, state: Ints, action: int) -> bool:
        return True

    def report(self, state: Ints, out: Ints) -> None:
        rank = state[OWN_RANK]
        if rank == UNKNOWN:  # Put the earlier cards back, last first.
            rank = self.place(state, state[POSITION])
            for position in range(state[POSITION] - 1, 0, -1):
                rank += self.place(state, position) <= rank
        out[0], out[1] = state[POSITION], rank

    def tally(self, state: Ints, counts: Ints) -> None:
        counts[0] += state[POSITION]


@jit_struct
class DealtRules(NamedTuple):
    """The rules for every other deck and goal.

    The stream does not advance during an episode. For n cards, its first n draws make the shuffle,
    the next n the heights (see `deck.py`), and one more the scale of a disguised deck.
    """

    deck_size: int
    goal: int
    top: int
    deck: int
    shows_rank: bool

    def widths(self) -> tuple[int, int, int]:
        return VARYING

    def slot(self, column: int, card: int) -> int:
        """Returns the index in the state of a column's entry for a card, counted from 1."""
        return COLUMNS + column * self.deck_size + card - 1

    def deal(self, state: Ints) -> None:
        state[POSITION], state[BEST_RANK] = 0, self.deck_size
        state[self.slot(RANKS, 1)] = UNKNOWN  # This card and all after it are yet to be computed.
        if self.deck == DISGUISED:
            state[SCALE] = as_uniform(substream(state[STREAM], 2 * self.deck_size)) * UNIT
        self.turn_card(state)

    def turn_card(self, state: Ints) -> None:
        state[POSITION] += 1
        own_slot = self.slot(RANKS, state[POSITION])
        if state[own_slot] == UNKNOWN or self.deck == UNIFORM or self.deck == DISGUISED:
            _compute_card(self, state)
        state[OWN_RANK], state[BEST_RANK] = state[own_slot], min(state[own_slot], state[BEST_RANK])

    def prefetch(self, state: Ints) -> None:
        card = state[POSITION] + 1
        prefetch(state, self.slot(RANKS, card + 1))  # For the next call, which reads it.
        if self.shows_rank:
            prefetch(state, self.slot(RANKS_SO_FAR, card))
        if self.deck == UNIFORM or self.deck == DISGUISED:
            prefetch(state, self.slot(HEIGHTS, state[self.slot(RANKS, card)]))
            prefetch(state, self.slot(HEIGHTS, state[BEST_RANK]))

    def count_higher_cards(self, state: Ints) -> None:
        """Fills in RANKS_SO_FAR, each card's rank among the cards up to it.

        COUNTS is a binary tree over the ranks, in which a node counts the cards seen in the higher
        half of its range. Every card visits one node per level, so no branch is mispredicted.
        """
        counts = state[self.slot(COUNTS, 1) : self.slot(COUNTS + 1, 1)]
        for slot in range(len(counts)):
            counts[slot] = 0
        for position in range(1, self.deck_size + 1):
            above, rank_so_far, half = state[self.slot(RANKS, position)] - 1, 1, 1
            while half < self.deck_size:
                is_lower = above & half != 0
                node = np.uint64(min(above & -half | half, self.deck_size) - 1)
                rank_so_far += counts[node] * is_lower
                counts[node] += not is_lower
                half *= 2
            state[self.slot(RANKS_SO_FAR, position)] = rank_so_far

    def settle_height(self, state: Ints, rank: int, singly: bool, whole_deck: bool) -> None:
        """Replaces a card's estimated height by one that is observed as the exact height is.

        With `singly` only this card is estimated. With `whole_deck` all are, and otherwise they
        have been already.
        """
        heights = state[self.slot(HEIGHTS, 1) : self.slot(HEIGHTS + 1, 1)]
        stream = int(jump(state[STREAM], self.deck_size))
        prefetch(heights, rank - 1)
        if whole_deck:
            best = heights[state[BEST_RANK] - 1]
            estimate_heights(heights, stream)
            if state[POSITION] > 1:  # The best card so far is still on show.
                heights[state[BEST_RANK] - 1] = best
        estimate = estimate_height(stream, self.deck_size, rank) if singly else heights[rank - 1]
        if estimate < 0:
            low, high = height_bounds(estimate, rank)
            if low == high:
                heights[rank - 1] = low
            elif np.float32(self.value_at(state, low)) == np.float32(self.value_at(state, high)):
                heights[rank - 1] = low | _ROUGH
            else:
                self.make_heights_exact(state)

    def make_heights_exact(self, state: Ints) -> None:
        heights = state[self.slot(HEIGHTS, 1) : self.slot(HEIGHTS + 1, 1)]
        compute_heights(heights, int(jump(state[STREAM], self.deck_size)))

    def face(self, state: Ints, rank: int) -> float:
        """Returns the observed value of the card of this rank."""
        if self.deck == NUMBERED:
            return (self.deck_size + 1 - rank) / self.deck_size
        return self.value_at(state, state[self.slot(HEIGHTS, rank)] & ~_ROUGH)

    def value_at(self, state: Ints, stored_height: int) -> float:
        height = (stored_height + 0.5) / UNIT
        return float(
            height if self.deck == UNIFORM else state[SCALE] / UNIT + math.log10(height) / DECADES
        )

    def step(self, state: Ints, action: int) -> tuple[float, bool]:
        if _ends(self.deck_size, state, action):
            return self.payoff(state), True
        self.turn_card(state)
        return 0.0, False

    def payoff(self, state: Ints) -> float:
        rank = int(state[OWN_RANK])
        if self.goal == VALUE:
            if state[self.slot(HEIGHTS, rank)] & _ROUGH:
                self.make_heights_exact(state)
            return self.face(state, rank)
        if self.goal == RANK:
            return float(-rank)
        if self.goal == TOP:
            return 1.0 * (rank <= self.top)
        return 1.0 * (rank == (2 if self.goal == SECOND else 1))

    def observe(self, state: Ints, obs: Array) -> None:
        obs[0] = state[POSITION] / self.deck_size
        obs[1] = state[OWN_RANK] == state[BEST_RANK]
        if self.shows_rank:
            obs[2] = 1 / state[self.slot(RANKS_SO_FAR, state[POSITION])]
        if self.deck != HIDDEN:
            obs[-2] = self.face(state, state[OWN_RANK])
            obs[-1] = self.face(state, state[BEST_RANK])

    def choices(self) -> int:
        return 2

    def most_steps(self) -> int:
        return self.deck_size

    def allows(self, state: Ints, action: int) -> bool:
        return True

    def report(self, state: Ints, out: Ints) -> None:
        out[0], out[1] = state[POSITION], state[OWN_RANK]

    def tally(self, state: Ints, counts: Ints) -> None:
        counts[0] += state[POSITION]


@compiled_apart
def _compute_card(rules: DealtRules, state: Ints) -> None:
    """Fills in the rank and the height of the card just turned, where they are not yet known."""
    position = state[POSITION]
    first_slot, own_slot = rules.slot(RANKS, 1), rules.slot(RANKS, position)
    is_unknown = state[own_slot] == UNKNOWN
    singly = is_unknown and position <= _CARDS_DEALT_SINGLY and rules.deck_size > _SMALL_DECK
    if singly:
        state[own_slot], state[own_slot + 1] = (
            rank_at(state[STREAM], rules.deck_size, position - 1),
            UNKNOWN,
        )
        if rules.shows_rank:
            rank_so_far = 1
            for earlier in range(first_slot, own_slot):
                rank_so_far += state[earlier] < state[own_slot]
            state[rules.slot(RANKS_SO_FAR, position)] = rank_so_far
    elif is_unknown:
        shuffle(state[first_slot : first_slot + rules.deck_size], state[STREAM])
        if rules.shows_rank:
            rules.count_higher_cards(state)
    if rules.deck == UNIFORM or rules.deck == DISGUISED:
        rules.settle_height(state, state[own_slot], singly, is_unknown and not singly)
