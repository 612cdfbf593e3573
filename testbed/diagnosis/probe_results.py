"""All runs of one probe, and what they add up to. Slow or noisy learning is no bug."""

from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import takewhile
from statistics import fmean
from typing import Any, NamedTuple

from . import thresholds as limits
from .measures import RIGHT, UNCLEAR, WRONG, Reading
from .probe import Probe


class Run(NamedTuple):
    number: int  # From 0. It picks the seed, and whether the actions are swapped.
    steps: int
    result: dict[str, Any]

    def reading(self, name: str) -> Reading | None:
        found = self.result["readings"].get(name)
        return Reading(*found) if found else None


class Status(Enum):
    UNREAD = auto()  # The learner gives no way to measure it.
    OPEN = auto()
    PASSED = auto()
    FAILED = auto()


@dataclass(eq=False)
class Case:
    """A probe with its runs so far.

    Attributes:
        pace: The steps of its first run.
        patience: The steps that it takes to fail a check which is hard even for a sound learner.
        most_steps: What it may get while the learner is still improving.
        budgets: The steps of every run that was asked for, by its number.
        mishap: The kind and the evidence of a fault that stopped a run, and needs no confirming.
        is_too_hard: Whether the learner may be unable to represent its answer, and so cannot fail.
    """

    probe: Probe
    pace: int
    patience: int
    most_steps: int = limits.MOST_STEPS
    wrong_runs: int = limits.WRONG_RUNS
    budgets: list[int] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)
    mishap: tuple[str, str] | None = None
    is_too_hard: bool = False

    @property
    def latest(self) -> list[Run]:
        return [run for run in self.runs if run.steps == self.runs[-1].steps]

    @property
    def error(self) -> str | None:
        """That of the last run. An earlier one may have had too few steps to run at all."""
        return self.errors.get(len(self.budgets) - 1)

    def marks(self, name: str) -> list[str]:
        """A run in which the check's control was not right decides nothing."""
        control = self.probe.checks[name].control
        return [
            UNCLEAR
            if control and (twin := run.reading(control)) and twin.mark != RIGHT
            else one.mark
            for run in self.runs
            if (one := run.reading(name))
        ]

    def status(self, name: str) -> Status:
        marks = self.marks(name)
        if self.runs and not marks:
            return Status.UNREAD
        if marks.count(RIGHT) > (WRONG in marks):  # After a wrong run, one right may be luck.
            return Status.PASSED
        is_confirmed = self._wrong_in_a_row(name) >= self.wrong_runs + marks.count(RIGHT)
        is_fair = not self.is_too_hard and is_confirmed and self._had_every_chance(name)
        return Status.FAILED if is_fair else Status.OPEN

    def named(self, status: Status) -> list[str]:
        """The checks that have this status. A hint has none."""
        checks = self.probe.checks
        return [name for name in checks if checks[name].kinds and self.status(name) is status]

    def looks_wrong(self, name: str) -> bool:
        return self.status(name) is not Status.PASSED and self.marks(name)[-1:] == [WRONG]

    def first_right(self, name: str) -> int:
        """The steps with which the check was first right, or 0."""
        marked = zip(self.runs, self.marks(name), strict=False)
        return next((run.steps for run, mark in marked if mark == RIGHT), 0)

    def was_unlucky(self) -> bool:
        """Whether it passed a choice that it also got wrong with steps to spare."""
        return any(
            mark == WRONG and run.steps > self.first_right(name)
            for name in self.named(Status.PASSED)
            for run, mark in zip(self.runs, self.marks(name), strict=False)
        )

    def _wrong_in_a_row(self, name: str) -> int:
        """Values that are too high in one run and too low in the next are noisy, and not wrong."""
        marked = [*zip(self.runs, self.marks(name), strict=False)][::-1]
        errors = [_error(run, name) for run, _ in takewhile(lambda one: one[1] == WRONG, marked)]
        return len([*takewhile(lambda one: one * errors[0] >= 0 or abs(one) > 1, errors)])

    def _steps_to_fail(self, name: str) -> int:
        least = self.patience if self.probe.checks[name].patient else limits.ENOUGH_STEPS
        return max(least, min(limits.SPARE * self.pace, limits.MOST_STEPS))

    def _had_every_chance(self, name: str) -> bool:
        last, needed = self.runs[-1], self._steps_to_fail(name)
        # A script may end before its steps are spent.
        taken = last.result["traits"]["steps"] if self.probe.checks[name].patient else needed
        return last.steps >= needed and 2 * taken >= needed and not self._is_improving()

    def _is_improving(self) -> bool:
        """Progress in any check counts, as value must reach one situation before the next."""
        steps = max(self.runs[-1].steps // 4, self.pace)
        earlier = [run for run in self.runs if run.steps == steps]
        for name, check in self.probe.checks.items():
            if earlier and check.kinds and self.marks(name)[-1:] not in ([], [RIGHT]):
                before, now = (
                    fmean(abs(_error(run, name)) for run in runs) for runs in (earlier, self.latest)
                )
                if before < limits.RUNAWAY and before - now > max(limits.PROGRESS, now / 10):
                    return True
        return False

    def next_budgets(self, names: list[str]) -> list[int]:
        """The steps of the next runs that could decide these open checks."""
        if not self.budgets:
            return [self.pace]
        last = self.budgets[-1]
        if self.error:  # It may need more steps to run at all.
            return [4 * last] if len(self.errors) == 1 and "timed out" not in self.error else []
        if self.mishap or not names:
            return []
        repeats = self.budgets.count(last)
        wrong = [name for name in names if self.looks_wrong(name)]
        settled = [name for name in wrong if self._had_every_chance(name)]
        if settled or all(self.marks(name)[-1] == RIGHT for name in names):
            return [last] if repeats < 2 * self.wrong_runs else []
        if len(self.budgets) == 1 and wrong and 4 * last <= self.most_steps:
            # It will take two more to pass or to fail, so they may run side by side.
            return [2 * last, 4 * last if self._steps_to_fail(wrong[0]) == 4 * last else 2 * last]
        if last < (self.most_steps if self._is_improving() else self.patience):
            return [2 * last]
        return [last] if repeats < 2 else []


def _error(run: Run, name: str) -> float:
    return reading.error if (reading := run.reading(name)) else 0
