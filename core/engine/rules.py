"""The interface that the compiled loops need from a game's rules."""

from typing import Protocol

from ..arrays import Array, Ints

MOST_TALLIES = 4  # The longest that `Game.tallied` may be.
UNBOUNDED = 2**62  # In place of a limit on steps.


class HasActionCount(Protocol):
    """The part of the rules that agents get. A constant count lets their loops unroll."""

    def choices(self) -> int:
        """Returns the number of actions."""


class Rules(HasActionCount, Protocol):
    """A game's compiled rules, over a row of integers whose first slot is a random stream."""

    def widths(self) -> tuple[int, int, int]:
        """Returns the sizes of the state, observation and report. 0 means not a small constant."""

    def deal(self, state: Ints) -> None:
        """Writes the first state of an episode, drawing from the state's random stream."""

    def step(self, state: Ints, action: int) -> tuple[float, bool]:
        """Plays an action, and returns the reward and whether the episode is over."""

    def prefetch(self, state: Ints) -> None:
        """Asks the processor early for any scattered slots that the next step will read."""

    def observe(self, state: Ints, obs: Array) -> None: ...

    def most_steps(self) -> int: ...

    def allows(self, state: Ints, action: int) -> bool:
        """Returns whether the action is unmasked, which must follow from the observation alone."""

    def report(self, state: Ints, out: Ints) -> None:
        """Writes the values for the last `info`, in the order of `Game.facts`."""

    def tally(self, state: Ints, counts: Ints) -> None:
        """Adds the facts in `Game.tallied` to `counts`, which can be far cheaper than a report."""
