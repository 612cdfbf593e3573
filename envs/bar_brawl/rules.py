"""The compiled rules of the bar brawl. `core.engine.rules.Rules` describes their common methods.

A *suspect* is an (instigator, peacemaker) pair that fits all evenings so far. With n patrons, the
adversary rules suspects out as slowly as we know how, by two kinds of evening without a fight:

1. For k up to n - 2, patrons 0..k come, which rules out the pairs (k, p) with p > k.
2. For p < i, patrons 0..i come except p, which rules out the one pair (i, p).

It stops when only (n - 1, n - 2) is left. That takes (n - 1) + (n (n - 1) / 2 - 1) evenings, and
on each of them the suspects disagree about whether there will be a fight.
"""

from typing import NamedTuple

from ...core.arrays import Array, Ints
from ...core.engine.jit import compiled, constant_jit_struct, jit_struct
from ...core.engine.registers import VARYING, sized_by
from ...core.engine.streams import below, draw

NO_FIGHT, FIGHT, DONT_KNOW = range(3)
NOTHING = -1  # In place of a revealed outcome, which only "I don't know" earns.
AFTER_CROWD = 3  # Columns of the observation between the crowd and the suspects.

# The state's slots after its random stream. From CROWD on: one per patron, then one per pair.
INSTIGATOR, PEACEMAKER, EVENING, REVEALED, DONT_KNOWS, WRONG, CROWD = range(1, 8)
_MOST_UNROLLED = 12  # Patrons. With more, compiling for their number gains little.


@compiled
def split_pair(patrons: int, pair: int) -> tuple[int, int]:
    """Returns the instigator and peacemaker of the pair with this index in the observation."""
    instigator = pair // (patrons - 1)
    other = pair - instigator * (patrons - 1)
    return instigator, other + (other >= instigator)


@compiled
def forced_evenings(patrons: int) -> int:
    """Returns on how many evenings the adversary can force an "I don't know"."""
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
        self.draw_crowd(state)

    def draw_crowd(self, state: Ints) -> None:
        if self.adversary:
            last, absent = self.adversarys_crowd(state[EVENING])
            for patron in range(self.patrons):
                state[CROWD + patron] = patron <= last and patron != absent
        else:
            limit = int(self.attendance * 2**53)
            for patron in range(self.patrons):
                state[CROWD + patron] = draw(state) & (2**53 - 1) < limit

    def adversarys_crowd(self, evening: int) -> tuple[int, int]:
        """Returns (last, absent): patrons 0 to `last` come, except for `absent`."""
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
            # The adversary makes the guess wrong, by choosing a pair under which this crowd fights.
            state[INSTIGATOR], state[PEACEMAKER] = self.adversarys_crowd(state[EVENING])
        fight = self.is_in(state, state[INSTIGATOR]) > self.is_in(state, state[PEACEMAKER])
        if self.suspects:
            self.clear_suspects(state, fight)
        abstains, is_right = action == DONT_KNOW, action == fight
        is_wrong = not (abstains | is_right)
        state[REVEALED] = fight if abstains else NOTHING
        state[DONT_KNOWS] += abstains
        state[WRONG] = is_wrong
        state[EVENING] += 1
        over = is_wrong | (state[EVENING] == self.evenings)
        if over:
            for patron in range(self.patrons):
                state[CROWD + patron] = False
        else:
            self.draw_crowd(state)
        return float(is_right - is_wrong * self.patrons * (self.patrons - 1)), over

    def is_in(self, state: Ints, patron_wanted: int) -> int:
        is_present = 0
        for patron in range(self.patrons):  # A scan, so that the state can live in registers.
            is_present += state[CROWD + patron] * (patron == patron_wanted)
        return is_present

    def clear_suspects(self, state: Ints, fight: bool) -> None:
        """Rules out the pairs under which this crowd would have had the other outcome."""
        slot = CROWD + self.patrons
        for instigator in range(self.patrons):
            for peacemaker in range(self.patrons):
                if peacemaker != instigator:
                    state[slot] &= (state[CROWD + instigator] > state[CROWD + peacemaker]) == fight
                    slot += 1

    def prefetch(self, state: Ints) -> None:
        """Does nothing, since the state is read in order."""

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
    """The rules with the sizes compiled in, so that every loop over the patrons is unrolled."""

    def widths(self) -> tuple[int, int, int]:
        if self.patrons > _MOST_UNROLLED:
            return VARYING
        shown = self.patrons + self.suspects
        return CROWD + shown, AFTER_CROWD + shown, 4


@constant_jit_struct
class ClassicBarRules(SizedBarRules):
    """The rules with all the default options compiled in."""
