"""The compiled rules of Monty Hall. `core.engine.rules.Rules` describes their common methods."""

from typing import NamedTuple

from ...core.arrays import Array, Floats, Ints
from ...core.engine.jit import constant_jit_struct, jit_struct
from ...core.engine.registers import VARYING, sized_by
from ...core.engine.streams import below, uniform

HOSTS = ("standard", "crawl", "fall", "angel", "devil", "no_offer")
STANDARD, CRAWL, FALL, ANGEL, DEVIL, NO_OFFER = range(len(HOSTS))
CLOSED, HELD, OPEN = range(3)  # A door, as the player sees it.

# The state's slots after its random stream. From DOORS on, each door has a slot of bit flags.
CHOICE, ROUND, SWITCHED, DOORS = range(1, 5)
PRIZE, OPENED = 1, 2  # The flags.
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
    running_odds: Floats  # The cumulative distribution of the prize's door.

    def widths(self) -> tuple[int, int, int]:
        return VARYING

    def deal(self, state: Ints) -> None:
        state[CHOICE], state[ROUND], state[SWITCHED] = NO_DOOR, 0, False
        if self.prizes == 1:
            prize_door = self.draw_prize_door(state)
            for door in range(self.doors):
                state[DOORS + door] = PRIZE * (door == prize_door)
        else:  # Selection sampling (Knuth's Algorithm S).
            prizes_left = self.prizes
            for door in range(self.doors):
                has_prize = below(state, self.doors - door) < prizes_left
                state[DOORS + door] = PRIZE * has_prize
                prizes_left -= has_prize

    def draw_prize_door(self, state: Ints) -> int:
        if self.equal_odds:
            return below(state, self.doors)
        quantile, prize_door = uniform(state), 0
        for door in range(self.doors):
            prize_door += self.running_odds[door] < quantile
        return prize_door

    def step(self, state: Ints, action: int) -> tuple[float, bool]:
        state[SWITCHED] = (state[CHOICE] != NO_DOOR) & (action != state[CHOICE])
        state[CHOICE] = action
        flags = self.flags_of(state, action)
        holds_prize = flags == PRIZE
        is_final = (state[ROUND] == self.rounds) | (flags >= OPENED) | self.host_stops(holds_prize)
        over = is_final
        if not over:
            over = self.open_doors(state, holds_prize)
            state[ROUND] += 1
        return 1.0 * (is_final & holds_prize), over

    def flags_of(self, state: Ints, door: int) -> int:
        return int(state[DOORS + door])

    def host_stops(self, holds_prize: bool) -> bool:
        """Whether the host ends the game without offering a switch."""
        return self.host == NO_OFFER or self.host == (ANGEL if holds_prize else DEVIL)

    def open_doors(self, state: Ints, holds_prize: bool) -> bool:
        """Opens random doors among those that the host may, and returns whether a prize shows.

        It uses selection sampling: a candidate opens if its `lot`, drawn below the number of
        candidates left, is less than the number left to open. A lot of 0 opens the lowest doors.
        """
        choice, excluded_flags = state[CHOICE], OPENED
        candidates = self.doors - state[ROUND] * self.reveals - 1
        if self.host != FALL:
            excluded_flags |= PRIZE
            candidates -= self.prizes - holds_prize
        left_to_open, prize_showed = self.reveals, False
        lot = 0 if self.host == CRAWL else below(state, candidates)
        for door in range(self.doors):
            is_candidate = (door != choice) & (state[DOORS + door] & excluded_flags == 0)
            opens = is_candidate & (lot == 0 if self.reveals == 1 else lot < left_to_open)
            state[DOORS + door] |= OPENED * opens
            prize_showed |= state[DOORS + door] == OPENED | PRIZE
            left_to_open -= opens
            candidates -= is_candidate
            # To open one door, counting a single lot down is as fair as drawing each time.
            if self.reveals == 1:
                lot -= is_candidate
            elif self.host != CRAWL:
                lot = below(state, candidates)
        return prize_showed & (self.host == FALL)

    def prefetch(self, state: Ints) -> None:
        """Does nothing, since the state is read in order."""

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
    """The rules with the sizes compiled in, so that every loop over the doors is unrolled."""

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
    """The rules with all the default options compiled in."""
