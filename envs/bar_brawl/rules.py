"""The compiled rules of the bar brawl.

The adversary clears suspects as slowly as we know how, by "no fight" on two kinds of evening.
With patrons 0..k in, for k up to n - 2, it clears the pairs (k, p) with p > k. Then, with 0..i in
but for p, it clears the one pair (i, p) with p < i. It stops with (n - 1, n - 2) left, after
(n - 1) + (n (n - 1) / 2 - 1) evenings, on each of which the pairs still possible disagreed.
"""

from typing import NamedTuple

from ...core.arrays import Array, Ints
from ...core.engine.jit import compiled, constant_jit_struct, jit_struct
from ...core.engine.registers import VARYING, sized_by
from ...core.engine.streams import below, draw

NO_FIGHT, FIGHT, DONT_KNOW = range(3)
NOTHING = -1  # What the player is told after answering.
AFTER_CROWD = 3  # Columns of the observation between the crowd and the suspects.

# The state's slots after its stream. From CROWD on there is one per patron, then one per pair.
INSTIGATOR, PEACEMAKER, EVENING, REVEALED, DONT_KNOWS, WRONG, CROWD = range(1, 8)
_MOST_UNROLLED = 12  # Patrons. With more, compiling for their number gains little.


@compiled
def split_pair(patrons: int, pair: int) -> tuple[int, int]:
    """The instigator and peacemaker of a pair, in the order of the observation."""
    instigator = pair // (patrons - 1)
    other = pair - instigator * (patrons - 1)
    return instigator, other + (other >= instigator)


@compiled
def forced_evenings(patrons: int) -> int:
    return patrons * (patrons + 1) // 2 - 2


@jit_struct
class BarRules(NamedTuple):
    patrons: int
    evenings: int
    attendance: float
    suspects: int  # How many pairs the observation shows: all or none.
    adversary: bool

    def widths(self) -> tuple[int, int, int]:
        return VARYING

    def deal(self, state: Ints) -> None:
        state[EVENING], state[REVEALED], state[DONT_KNOWS], state[WRONG] = 0, NOTHING, 0, False
        for pair in range(self.suspects):
            state[CROWD + self.patrons + pair] = True
        if self.adversary:
            state[INSTIGATOR], state[PEACEMAKER] = self.patrons - 1, self.patrons - 2
        else:
            pair = below(state, self.patrons * (self.patrons - 1))
            state[INSTIGATOR], state[PEACEMAKER] = split_pair(self.patrons, pair)
        self.fill_bar(state)

    def fill_bar(self, state: Ints) -> None:
        if self.adversary:
            last, absent = self.plot(state[EVENING])
            for patron in range(self.patrons):
                state[CROWD + patron] = patron <= last and patron != absent
        else:
            limit = int(self.attendance * 2**53)
            for patron in range(self.patrons):
                state[CROWD + patron] = draw(state) & (2**53 - 1) < limit

    def plot(self, evening: int) -> tuple[int, int]:
        """The adversary's crowd: patrons up to the first number, without the second."""
        patrons = self.patrons
        if evening < patrons - 1:
            return evening, evening + 1
        if evening >= forced_evenings(patrons):  # All is known, so everyone stays away in turn.
            return patrons - 1, (evening - forced_evenings(patrons)) % patrons
        rest, absent = evening - (patrons - 1), 0
        while rest >= patrons - 1 - absent:
            rest -= patrons - 1 - absent
            absent += 1
        return absent + 1 + rest, absent

    def step(self, state: Ints, action: int) -> tuple[float, bool]:
        if self.adversary and action == NO_FIGHT and state[EVENING] < forced_evenings(self.patrons):
            # The pair that tonight would have cleared turns out to be the one.
            state[INSTIGATOR], state[PEACEMAKER] = self.plot(state[EVENING])
        fight = self.is_in(state, state[INSTIGATOR]) > self.is_in(state, state[PEACEMAKER])
        if self.suspects:
            self.clear_suspects(state, fight)
        abstains, right = action == DONT_KNOW, action == fight
        wrong = not (abstains | right)
        state[REVEALED] = fight if abstains else NOTHING
        state[DONT_KNOWS] += abstains
        state[WRONG] = wrong
        state[EVENING] += 1
        over = wrong | (state[EVENING] == self.evenings)
        if over:
            for patron in range(self.patrons):
                state[CROWD + patron] = False
        else:
            self.fill_bar(state)
        return float(right - wrong * self.patrons * (self.patrons - 1)), over

    def is_in(self, state: Ints, wanted: int) -> int:
        found = 0
        for patron in range(self.patrons):  # A scan, so that the state can live in registers.
            found += state[CROWD + patron] * (patron == wanted)
        return found

    def clear_suspects(self, state: Ints, fight: bool) -> None:
        slot = CROWD + self.patrons
        for instigator in range(self.patrons):
            for peacemaker in range(self.patrons):
                if peacemaker != instigator:
                    state[slot] &= (state[CROWD + instigator] > state[CROWD + peacemaker]) == fight
                    slot += 1

    def prefetch(self, state: Ints) -> None:
        """The state is read in order, so it needs no help."""

    def observe(self, state: Ints, obs: Array) -> None:
        for patron in range(self.patrons):
            obs[patron] = state[CROWD + patron]
        obs[self.patrons] = state[EVENING] / self.evenings
        obs[self.patrons + 1] = state[REVEALED] == NO_FIGHT
        obs[self.patrons + 2] = state[REVEALED] == FIGHT
        for pair in range(self.suspects):
            obs[self.patrons + AFTER_CROWD + pair] = state[CROWD + self.patrons + pair]

    def choices(self) -> int:
        return 3

    def most_steps(self) -> int:
        return self.evenings

    def allows(self, state: Ints, action: int) -> bool:
        return True

    def report(self, state: Ints, out: Ints) -> None:
        out[0], out[1] = state[DONT_KNOWS], state[WRONG]
        out[2], out[3] = state[INSTIGATOR], state[PEACEMAKER]

    def tally(self, state: Ints, counts: Ints) -> None:
        counts[0] += state[DONT_KNOWS]
        counts[1] += state[WRONG]


@sized_by("patrons", "suspects", "adversary")
class SizedBarRules(BarRules):
    """The number of patrons as a constant, so that the compiler unrolls every loop over them."""

    def widths(self) -> tuple[int, int, int]:
        if self.patrons > _MOST_UNROLLED:
            return VARYING
        shown = self.patrons + self.suspects
        return CROWD + shown, AFTER_CROWD + shown, 4


@constant_jit_struct
class ClassicBarRules(SizedBarRules):
    """The default options, all as constants."""
