"""Answers an env's random draws from a *script*, which says which way to go at each fork."""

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
MOST_WAYS = 2_000_000  # Of one draw.
_NOT_THE_ENV = str(Path(__file__).parent), random.__file__, str(Path(gym.spaces.__file__).parent)
_SHARED = "another thread drew from one of its generators; give each thread its own"

Script = tuple[int, ...]
Call = Callable[[], Hashable]
Sites = list[tuple[Hashable, float]]  # The place of each fork, and the chance of getting there.
GoOn = Callable[[int, Sites], int | None]  # The way to go at a fork of this width, or None to stop.


class Refusal(BaseException):
    """Why the env cannot be listed. It is no `Exception`, so that the env does not catch it."""


class _Stop(BaseException):
    """Abandons a call at a fork."""


@dataclass(slots=True)
class Run:
    """One path through a call. Its `outcome` is None if the call was abandoned."""

    script: Script
    chance: float
    outcome: Any
    widths: list[int]  # How many ways each fork had.
    sites: Sites  # If they were noted.
    dropped: float  # The chance that its new forks left out.


def line_of_draw() -> tuple[str, int]:
    """The file and the line of the env's code that is running."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_NOT_THE_ENV):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


class Forks:
    """Answers the draws of one call at a time.

    Attributes:
        draws: How many forks have been passed.
        has_drawn: Whether the latest call has drawn anything.
        part: Which of the values of an array is being drawn.
    """

    def __init__(self) -> None:
        self.draws = 0
        self._prepare((), None, False)

    def _prepare(self, script: Script, go_on: GoOn | None, notes_sites: bool) -> None:
        self._script, self._go_on, self._notes_sites = list(script), go_on, notes_sites
        self._thread, self.has_drawn = threading.get_ident(), False
        self._widths: list[int] = []
        self._sites: Sites = []
        self._chance, self._dropped, self.part = 1.0, 0.0, 0
        self._interruption: BaseException | None = None

    def run(
        self, call: Call, script: Script, go_on: GoOn | None = None, notes_sites: bool = False
    ) -> Run:
        """Follow the script, and after it `go_on`. If they do not fit, there is no outcome."""
        self._prepare(script, go_on, notes_sites)
        try:
            outcome = call()
        except _Stop:
            outcome = None
        finally:
            if isinstance(self._interruption, Refusal):
                raise self._interruption
        self.draws += len(self._widths)
        if self._interruption or len(self._widths) != len(self._script):
            outcome = None
        script = tuple(self._script)
        return Run(script, self._chance, outcome, self._widths, self._sites, self._dropped)

    def refuse(self, why: str, line: tuple[str, int] | None = None) -> NoReturn:
        file, number = line or line_of_draw()
        self._interrupt(Refusal(f"{Path(file).name}, line {number}, {why}"))

    def _interrupt(self, interruption: BaseException) -> NoReturn:
        """It is kept, and raised again after the call, in case a bare `except` swallows it."""
        self._interruption = self._interruption or interruption
        raise self._interruption

    def check_not_interrupted(self) -> None:
        if self._interruption:
            raise self._interruption

    def drop(self, share: float) -> None:
        """Note that this share of the path is left out, unless an earlier run has noted that."""
        if len(self._widths) >= len(self._script):
            self._dropped += self._chance * share

    def pick(self, count: int) -> int:
        """One of so many equally likely ways."""
        if count > MOST_WAYS:
            self.refuse(f"draws one of {count:,} values, which are too many to try")
        way = self._fork(count)
        self._chance /= count
        return way

    def pick_with(self, chances: Sequence[float]) -> int:
        """The index of one of these chances, which are above 0 and sum to 1."""
        way = self._fork(len(chances))
        self._chance *= chances[way]
        return way

    def pick_by(self, weights: Sequence[float]) -> int:
        """The index of one of these weights, with a chance in proportion to it."""
        possible = [index for index, weight in enumerate(weights) if weight > 0]
        index = possible[self._fork(len(possible))]
        self._chance *= weights[index] / sum(weights)
        return index

    def _fork(self, width: int) -> int:
        if threading.get_ident() != self._thread:
            self._interruption = Refusal(_SHARED)
            raise RuntimeError(f"knowwhen is listing an env, and {_SHARED}")
        self.has_drawn = True
        if width == 1:
            return 0
        position, script = len(self._widths), self._script
        if self._notes_sites:
            self._sites.append((self._site(width), self._chance))
        if position == len(script):
            go_on = self._go_on if self._chance >= NEGLIGIBLE else None
            way = go_on(width, self._sites) if go_on else None
            if way is None:
                self._interrupt(_Stop())
            script.append(way)
        if script[position] >= width:
            self._interrupt(_Stop())
        self._widths.append(width)
        return script[position]

    def _site(self, width: int) -> Hashable:
        """Where in the env's code a draw is made."""
        frame: FrameType | None = sys._getframe(1)
        site: list[Hashable] = [width, self.part]
        while frame and frame.f_code is not Forks.run.__code__:
            site += id(frame.f_code), frame.f_lasti
            frame = frame.f_back
        return tuple(site)


FORKS = Forks()  # There is one, as the `random` module has one generator.
