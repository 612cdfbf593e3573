"""The compiled rules of Monty Hall."""

from typing import NamedTuple

from ...core.arrays import Array, Floats, Ints
from ...core.engine.jit import constant_jit_struct, jit_struct
from ...core.engine.registers import VARYING, sized_by
from ...core.engine.streams import below, uniform

HOSTS = ("standard", "crawl", "fall", "angel", "devil", "no_offer")
STANDARD, CRAWL, FALL, ANGEL, DEVIL, NO_OFFER = range(len(HOSTS))
CLOSED, HELD, OPEN = range(3)  # A door, as the player sees it.

# The state's slots after its stream. From DOORS on there is one per door, with these flags.
CHOICE, ROUND, SWITCHED, DOORS = range(1, 5)
PRIZE, OPENED = 1, 2
NO_DOOR = -1
_MOST_UNROLLED = 8  # Doors. With more, the general rules are faster.


@jit_struct
class MontyRules(NamedTuple):
    doors: int
    prizes: int
    reveals: int
    rounds: int
    host: int
    equal_odds: bool
    running_odds: Floats  # The running sum of the doors' chances.

    def widths(self) -> tuple[int, int, int]:
        return VARYING

    def deal(self, state: Ints) -> None:
        state[CHOICE], state[ROUND], state[SWITCHED] = NO_DOOR, 0, False
        if self.prizes == 1:
            lucky = self.draw_lucky_door(state)
            for door in range(self.doors):
                state[DOORS + door] = PRIZE * (door == lucky)
        else:
            left = self.prizes
            for door in range(self.doors):
                hides_one = below(state, self.doors - door) < left
                state[DOORS + door] = PRIZE * hides_one
                left -= hides_one

    def draw_lucky_door(self, state: Ints) -> int:
        if self.equal_odds:
            return below(state, self.doors)
        mark, lucky = uniform(state), 0
        for door in range(self.doors):
            lucky += self.running_odds[door] < mark
        return lucky

    def step(self, state: Ints, action: int) -> tuple[float, bool]:
        state[SWITCHED] = (state[CHOICE] != NO_DOOR) & (action != state[CHOICE])
        state[CHOICE] = action
        flags = self.flags_of(state, action)
        right = flags == PRIZE
        pays = over = (state[ROUND] == self.rounds) | (flags >= OPENED) | self.host_stops(right)
        if not over:
            over = self.open_doors(state, right)
            state[ROUND] += 1
        return 1.0 * (pays & right), over

    def flags_of(self, state: Ints, door: int) -> int:
        return int(state[DOORS + door])

    def host_stops(self, right: bool) -> bool:
        return self.host == NO_OFFER or self.host == (ANGEL if right else DEVIL)

    def open_doors(self, state: Ints, right: bool) -> bool:
        """Open a uniform choice of the doors the host may open. Says whether a prize showed."""
        choice, barred = state[CHOICE], OPENED
        candidates = self.doors - state[ROUND] * self.reveals - 1
        if self.host != FALL:
            barred |= PRIZE
            candidates -= self.prizes - right
        wanted, prize_showed = self.reveals, False
        ticket = 0 if self.host == CRAWL else below(state, candidates)
        for door in range(self.doors):
            candidate = (door != choice) & (state[DOORS + door] & barred == 0)
            opens = candidate & (ticket == 0 if self.reveals == 1 else ticket < wanted)
            state[DOORS + door] |= OPENED * opens
            prize_showed |= state[DOORS + door] == OPENED | PRIZE
            wanted -= opens
            candidates -= candidate
            # For one door a single ticket, counted down, is as fair as a new one per candidate.
            if self.reveals == 1:
                ticket -= candidate
            elif self.host != CRAWL:
                ticket = below(state, candidates)
        return prize_showed & (self.host == FALL)

    def prefetch(self, state: Ints) -> None:
        """The state is read in order, so it needs no help."""

    def observe(self, state: Ints, obs: Array) -> None:
        choice = state[CHOICE]
        for door in range(self.doors):
            obs[door] = OPEN if state[DOORS + door] & OPENED else HELD * (door == choice)

    def choices(self) -> int:
        return self.doors

    def most_steps(self) -> int:
        return self.rounds + 1

    def allows(self, state: Ints, action: int) -> bool:
        return bool(state[DOORS + action] & OPENED == 0)

    def report(self, state: Ints, out: Ints) -> None:
        out[0] = state[SWITCHED]
        for door in range(self.doors):
            out[1 + door] = state[DOORS + door] & PRIZE

    def tally(self, state: Ints, counts: Ints) -> None:
        counts[0] += state[SWITCHED]


@sized_by("doors", "prizes", "reveals", "equal_odds")
class SizedMontyRules(MontyRules):
    """The number of doors as a constant, so that the compiler unrolls every loop over them."""

    def widths(self) -> tuple[int, int, int]:
        if self.doors > _MOST_UNROLLED:
            return VARYING
        return DOORS + self.doors, self.doors, 1 + self.doors

    def flags_of(self, state: Ints, door: int) -> int:
        flags = 0
        for other in range(self.doors):  # A scan, so that the state can live in registers.
            flags += state[DOORS + other] * (other == door)
        return flags


@constant_jit_struct
class ClassicMontyRules(SizedMontyRules):
    """The default options, all as constants."""
