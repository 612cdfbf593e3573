"""The compiled rules of the high-card game. Every step but the last takes constant time.

`HiddenBestRules` deals the default game as it goes, in constant memory. Showing ranks or values
takes more than that, so `DealtRules` shuffles the whole deck into the state at the start.
"""

import math
from typing import NamedTuple

from ...core.arrays import Array, Ints
from ...core.engine.jit import compiled, jit_struct
from ...core.engine.registers import VARYING
from ...core.engine.streams import STREAM, below, scale, substream, uniform

GOALS = ("best", "second", "top", "rank", "value")
BEST, SECOND, TOP, RANK, VALUE = range(len(GOALS))
DECKS = ("hidden", "uniform", "numbered", "disguised")
HIDDEN, UNIFORM, NUMBERED, DISGUISED = range(len(DECKS))
GO_ON, TAKE = range(2)
DECADES = 12  # Of the disguise's scale.
LOWEST_DISGUISE = -1.1  # As observed: below the least height that fits, at the least scale.

# The state's slots after its stream. Ranks count from 1, the highest card.
POSITION, BEST_RANK, OWN_RANK, SCALE, COLUMNS = range(1, 6)
# From COLUMNS on, a dealt deck has these columns, each a slot per card.
RANKS, RANKS_SO_FAR, HEIGHTS, COUNTS, COLUMN_COUNT = range(5)
UNKNOWN = 0
_UNIT = 2.0**40  # Fractions are stored as whole multiples of 1 / _UNIT.


@compiled
def _ends(deck_size: int, state: Ints, action: int) -> bool:
    return bool((action == TAKE) | (state[POSITION] == deck_size))


@jit_struct
class HiddenBestRules(NamedTuple):
    """Each card's draw is its place among the cards still to come, itself included."""

    deck_size: int

    def widths(self) -> tuple[int, int, int]:
        return COLUMNS, 2, 0  # The report has a loop of its own.

    def place(self, state: Ints, position: int) -> int:
        return 1 + scale(substream(state[STREAM], position), self.deck_size - position + 1)

    def deal(self, state: Ints) -> None:
        state[POSITION] = 1
        state[BEST_RANK] = state[OWN_RANK] = self.place(state, 1)

    def step(self, state: Ints, action: int) -> tuple[float, bool]:
        over = _ends(self.deck_size, state, action)
        if not over:
            state[POSITION] += 1
            # Cards above the best so far are all still to come, so for them the place is the rank.
            place = self.place(state, state[POSITION])
            state[OWN_RANK] = place if place < state[BEST_RANK] else UNKNOWN
            state[BEST_RANK] = min(place, state[BEST_RANK])
        return 1.0 * (over & (state[OWN_RANK] == 1)), over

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
    deck_size: int
    goal: int
    top: int
    deck: int
    shows_rank: bool

    def widths(self) -> tuple[int, int, int]:
        return VARYING

    def slot(self, column: int, card: int) -> int:
        return COLUMNS + column * self.deck_size + card - 1

    def deal(self, state: Ints) -> None:
        for position in range(1, self.deck_size + 1):
            other = 1 + below(state, position)
            state[self.slot(RANKS, position)] = state[self.slot(RANKS, other)]
            state[self.slot(RANKS, other)] = position
        if self.shows_rank:
            self.count_higher_cards(state)
        if self.deck == UNIFORM or self.deck == DISGUISED:
            self.draw_heights(state)
        state[POSITION] = 1
        state[BEST_RANK] = state[OWN_RANK] = state[self.slot(RANKS, 1)]

    def count_higher_cards(self, state: Ints) -> None:
        """Each card's rank among those up to it, by a Fenwick tree over the ranks seen."""
        for rank in range(1, self.deck_size + 1):
            state[self.slot(COUNTS, rank)] = 0
        for position in range(1, self.deck_size + 1):
            node = rank = state[self.slot(RANKS, position)]
            while node <= self.deck_size:
                state[self.slot(COUNTS, node)] += 1
                node += node & -node
            so_far = 0
            while rank > 0:
                so_far += state[self.slot(COUNTS, rank)]
                rank -= rank & -rank
            state[self.slot(RANKS_SO_FAR, position)] = so_far

    def draw_heights(self, state: Ints) -> None:
        """Uniform values in falling order: each is the largest of those that are left."""
        height = 1.0
        for rank in range(1, self.deck_size + 1):
            height *= uniform(state) ** (1 / (self.deck_size - rank + 1))
            state[self.slot(HEIGHTS, rank)] = height * _UNIT
        state[SCALE] = uniform(state) * _UNIT

    def face(self, state: Ints, rank: int) -> float:
        """The value of the card of this rank, as it is observed."""
        if self.deck == NUMBERED:
            return (self.deck_size + 1 - rank) / self.deck_size
        height = (state[self.slot(HEIGHTS, rank)] + 0.5) / _UNIT
        return float(
            height if self.deck == UNIFORM else state[SCALE] / _UNIT + math.log10(height) / DECADES
        )

    def step(self, state: Ints, action: int) -> tuple[float, bool]:
        if _ends(self.deck_size, state, action):
            return self.payoff(state), True
        state[POSITION] += 1
        state[OWN_RANK] = state[self.slot(RANKS, state[POSITION])]
        state[BEST_RANK] = min(state[OWN_RANK], state[BEST_RANK])
        return 0.0, False

    def payoff(self, state: Ints) -> float:
        rank = int(state[OWN_RANK])
        if self.goal == VALUE:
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
