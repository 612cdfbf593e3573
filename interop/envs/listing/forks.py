"""Runs a call to an env with its random draws decided by a script.

A *fork* is a draw with several possible values, which are its *branches*, and its *width* is their
number. A *script* gives the branch to take at each fork, and so picks one path through the call.
"""

import random
import sys
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

import gymnasium as gym

NEGLIGIBLE = 1e-18  # A path that is this unlikely is dropped at its next draw.
MOST_BRANCHES = 2_000_000  # Of one fork.
_NOT_THE_ENV = str(Path(__file__).parent), random.__file__, str(Path(gym.spaces.__file__).parent)
_SHARED = "another thread drew from one of its generators; give each thread its own"

ForkScript = tuple[int, ...]
Call = Callable[[], Hashable]
Sites = list[tuple[Hashable, float]]  # Each fork's place in the code, and the chance to reach it.
# Given a fork's width and the sites so far, returns a branch, or None to abandon the call.
Chooser = Callable[[int, Sites], int | None]


class CannotList(BaseException):
    """Says why the env cannot be listed. It is no `Exception`, so that the env cannot catch it."""


class _AbandonCall(BaseException):
    """Raised at a fork to leave the env's code."""


@dataclass(slots=True)
class CallTrace:
    """The record of one path through a call."""

    script: ForkScript
    chance: float
    outcome: Any  # What the call returned, or None if it was abandoned.
    widths: list[int]
    sites: Sites  # Empty unless they were asked for.
    dropped: float  # The chance that was cut off at the forks which this path was first to reach.


def line_of_draw() -> tuple[str, int]:
    """Returns the file and the line of the env's code that is running."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_NOT_THE_ENV):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


class Forks:
    """Decides the draws of one call at a time. The stand-in generators call its `pick` methods.

    Attributes:
        draws: How many forks have been passed in all.
        has_drawn: Whether the latest call has drawn anything.
        array_index: Which element is being drawn, when a whole array is asked for.
    """

    def __init__(self) -> None:
        self.draws = 0
        self._prepare((), None, False)

    def _prepare(self, script: ForkScript, chooser: Chooser | None, records_sites: bool) -> None:
        self._script, self._chooser, self._records_sites = list(script), chooser, records_sites
        self._thread, self.has_drawn = threading.get_ident(), False
        self._widths: list[int] = []
        self._sites: Sites = []
        self._chance, self._dropped, self.array_index = 1.0, 0.0, 0
        self._interruption: BaseException | None = None

    def run(
        self,
        call: Call,
        script: ForkScript,
        chooser: Chooser | None = None,
        record_sites: bool = False,
    ) -> CallTrace:
        """Runs the call along the script, and asks `chooser` at each fork past the script's end.

        The trace has no outcome if the script does not fit the call's forks.
        """
        self._prepare(script, chooser, record_sites)
        try:
            outcome = call()
        except _AbandonCall:
            outcome = None
        finally:
            if isinstance(self._interruption, CannotList):
                raise self._interruption
        self.draws += len(self._widths)
        if self._interruption or len(self._widths) != len(self._script):
            outcome = None
        script = tuple(self._script)
        return CallTrace(script, self._chance, outcome, self._widths, self._sites, self._dropped)

    def refuse(self, why: str, line: tuple[str, int] | None = None) -> NoReturn:
        """Raises `CannotList` from within a call, and names the env's line that made the draw."""
        file, number = line or line_of_draw()
        self._interrupt(CannotList(f"{Path(file).name}, line {number}, {why}"))

    def _interrupt(self, interruption: BaseException) -> NoReturn:
        """Raises the exception and keeps it, in case a bare `except` in the env swallows it."""
        self._interruption = self._interruption or interruption
        raise self._interruption

    def check_not_interrupted(self) -> None:
        if self._interruption:
            raise self._interruption

    def drop(self, share: float) -> None:
        """Records that this share of the path is cut off, unless an earlier trace has done so."""
        if len(self._widths) >= len(self._script):
            self._dropped += self._chance * share

    def pick_uniform(self, count: int) -> int:
        """Returns one of `count` equally likely indices."""
        if count > MOST_BRANCHES:
            self.refuse(f"draws one of {count:,} values, which are too many to try")
        branch = self._fork(count)
        self._chance /= count
        return branch

    def pick_by_chance(self, chances: Sequence[float]) -> int:
        """Returns an index into `chances`, which must be above 0 and sum to 1."""
        branch = self._fork(len(chances))
        self._chance *= chances[branch]
        return branch

    def pick_by_weight(self, weights: Sequence[float]) -> int:
        """Returns an index into `weights`, with a chance in proportion to its weight."""
        possible = [index for index, weight in enumerate(weights) if weight > 0]
        index = possible[self._fork(len(possible))]
        self._chance *= weights[index] / sum(weights)
        return index

    def _fork(self, width: int) -> int:
        """Returns the branch to take at the next fork."""
        if threading.get_ident() != self._thread:
            self._interruption = CannotList(_SHARED)
            raise RuntimeError(f"knowwhen is listing an env, and {_SHARED}")
        self.has_drawn = True
        if width == 1:
            return 0
        position, script = len(self._widths), self._script
        if self._records_sites:
            self._sites.append((self._site(width), self._chance))
        if position == len(script):
            chooser = self._chooser if self._chance >= NEGLIGIBLE else None
            branch = chooser(width, self._sites) if chooser else None
            if branch is None:
                self._interrupt(_AbandonCall())
            script.append(branch)
        if script[position] >= width:
            self._interrupt(_AbandonCall())
        self._widths.append(width)
        return script[position]

    def _site(self, width: int) -> Hashable:
        """Returns a key for the call stack of a draw, by which a loop can be seen to come round."""
        frame: FrameType | None = sys._getframe(1)
        site: list[Hashable] = [width, self.array_index]
        while frame and frame.f_code is not Forks.run.__code__:
            site += id(frame.f_code), frame.f_lasti
            frame = frame.f_back
        return tuple(site)


FORKS = Forks()  # It is global because the `random` module's generator is.
