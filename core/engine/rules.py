"""What the compiled loops need from a game."""

from typing import Protocol

from ..arrays import Array, Ints

MOST_TALLIES = 4
UNBOUNDED = 2**62  # In place of a limit on steps.


class Actions(Protocol):
    """What agents get of the rules. Where the count is a constant, their loops over it unroll."""

    def choices(self) -> int:
        """The number of actions."""


class Rules(Actions, Protocol):
    """A game's compiled rules, over a row of integers whose first slot is a random stream."""

    def widths(self) -> tuple[int, int, int]:
        """The sizes of the state, observation and report, or 0 for one unfit for `registers`."""

    def deal(self, state: Ints) -> None: ...

    def step(self, state: Ints, action: int) -> tuple[float, bool]:
        """Play an action; return the reward and whether the episode is over."""

    def prefetch(self, state: Ints) -> None:
        """Ask the processor early for any scattered slots that the next step will read."""

    def observe(self, state: Ints, obs: Array) -> None: ...

    def most_steps(self) -> int: ...

    def allows(self, state: Ints, action: int) -> bool:
        """Whether the action is unmasked, which must follow from the observation alone."""

    def report(self, state: Ints, out: Ints) -> None:
        """Write the facts of the last `info`, in the order of `Game.facts`."""

    def tally(self, state: Ints, counts: Ints) -> None:
        """Add the facts in `Game.tallied`, which can be far cheaper than a whole report."""
