"""Collects all runs of one probe, and decides each of its checks from them.

Slow or noisy learning is no bug, so a check fails only when it is wrong again and again, with
steps to spare. It passes only when most of its runs are right.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import takewhile
from statistics import fmean
from typing import Any, NamedTuple

from . import thresholds as limits
from .measures import RIGHT, UNCLEAR, WRONG, Reading
from .probe import Probe


class FinishedRun(NamedTuple):
    number: int  # From 0. It picks the seed, and whether the actions are swapped.
    steps: int
    result: dict[str, Any]

    def reading(self, check: str) -> Reading | None:
        fields = self.result["readings"].get(check)
        return Reading(*fields) if fields else None

    def error(self, check: str) -> float:
        return reading.error if (reading := self.reading(check)) else 0


class Status(Enum):
    UNREAD = auto()  # The learner gives no way to measure it.
    OPEN = auto()
    PASSED = auto()
    FAILED = auto()


class CheckOutcome(NamedTuple):
    """Where one check stands, be it of a probe, of twin runs or of a script's own env.

    Attributes:
        seen: What was seen, in whole sentences.
    """

    probe: str
    name: str
    kinds: tuple[str, ...]
    status: Status
    seen: str
    is_optional: bool = False

    @property
    def id(self) -> str:
        return f"{self.probe}/{self.name}"


@dataclass(eq=False)
class ProbeResults:
    """A probe with its runs so far.

    Attributes:
        first_steps: The steps of its first run.
        steps_if_hard: The steps that it takes to fail a check that is hard for a sound learner too.
        most_steps: The steps that a run may get while the learner is still improving.
        sets_pace: Whether its runs grow until they are long enough for the learner.
        wrong_runs_to_fail: How many runs in a row must be wrong.
        budgets: The steps of every run that was asked for, by its number.
        errors: The error of each run that raised one, by its number.
        has_a_lead: Whether twin runs point to its fault, so that it need not rule out slowness.
        is_too_hard: Whether the learner may be unable to represent its answer, and so cannot fail.
        passes_control: Whether it learned the same choice when paid at once, if that was tried.
    """

    probe: Probe
    first_steps: int
    steps_if_hard: int
    most_steps: int = limits.MOST_STEPS
    sets_pace: bool = False
    wrong_runs_to_fail: int = limits.WRONG_RUNS
    budgets: list[int] = field(default_factory=list)
    runs: list[FinishedRun] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)
    has_a_lead: bool = False
    has_mishap: bool = False
    is_too_hard: bool = False
    passes_control: bool | None = None

    @property
    def longest_runs(self) -> list[FinishedRun]:
        return [run for run in self.runs if run.steps == self.runs[-1].steps]

    @property
    def error(self) -> str | None:
        """The error of the last run. An earlier one may have had too few steps to run at all."""
        return self.errors.get(len(self.budgets) - 1)

    def marks(self, name: str) -> list[str]:
        """Return each run's mark for a check. Where its control was not right, that is unclear."""
        control, marks = self.probe.checks[name].control, []
        for run in self.runs:
            if reading := run.reading(name):
                controlled = run.reading(control) if control else None
                marks.append(UNCLEAR if controlled and controlled.mark != RIGHT else reading.mark)
        return marks

    def status(self, name: str) -> Status:
        marks = self.marks(name)
        if self.runs and not marks:
            return Status.UNREAD
        if marks.count(RIGHT) > self._runs_against(name):
            return Status.PASSED
        is_confirmed = self._wrong_in_a_row(name) >= self.wrong_runs_to_fail + marks.count(RIGHT)
        is_excused = self.is_too_hard or self.passes_control is False
        is_fair = not is_excused and is_confirmed and self._had_every_chance(name)
        return Status.FAILED if is_fair else Status.OPEN

    def _runs_against(self, name: str) -> int:
        """Count the wrong runs. Those that were too short to find the pace count as one."""
        wrong = [run for run, mark in self._marked_runs(name) if mark == WRONG]
        too_short = [run for run in wrong if self.sets_pace and run.steps < self.first_right(name)]
        return len(wrong) - len(too_short) + bool(too_short)

    def named(self, status: Status) -> list[str]:
        """Return the names of the checks that have this status. A hint has none."""
        checks = self.probe.checks
        return [name for name in checks if checks[name].kinds and self.status(name) is status]

    def outcomes(self) -> list[CheckOutcome]:
        """Return where each check stands, with what its last run showed and the tally of all."""
        outcomes = []
        for name, check in self.probe.checks.items():
            if check.kinds and self.runs and (reading := self.runs[-1].reading(name)):
                seen = f"{check.where}, {reading.words}{self._tally(name)}."
                status = self.status(name)
                outcomes.append(
                    CheckOutcome(
                        self.probe.name, name, check.kinds, status, seen, check.is_optional
                    )
                )
        return outcomes

    def _tally(self, name: str) -> str:
        marks = self.marks(name)
        counts = [
            f"{marks.count(mark)} {mark}" for mark in (RIGHT, WRONG, UNCLEAR) if mark in marks
        ]
        return f" (in the last of {len(marks)} runs: {', '.join(counts)})" if marks[1:] else ""

    def looks_wrong(self, name: str) -> bool:
        return self.status(name) is not Status.PASSED and self.marks(name)[-1:] == [WRONG]

    def first_right(self, name: str) -> int:
        """Return the steps with which the check was first right, or 0."""
        return next((run.steps for run, mark in self._marked_runs(name) if mark == RIGHT), 0)

    def shows_bad_luck(self) -> bool:
        """Whether a check that was right more than once has also been wrong with more steps."""
        return any(
            mark == WRONG and run.steps > self.first_right(name)
            for name, check in self.probe.checks.items()
            if check.kinds and self.marks(name).count(RIGHT) > 1
            for run, mark in self._marked_runs(name)
        )

    def _marked_runs(self, name: str) -> list[tuple[FinishedRun, str]]:
        return [*zip(self.runs, self.marks(name), strict=False)]

    def _wrong_in_a_row(self, name: str) -> int:
        """Count the last runs that were wrong alike. Values that swing both ways are only noisy."""
        wrong = takewhile(lambda marked: marked[1] == WRONG, reversed(self._marked_runs(name)))
        errors = [run.error(name) for run, _ in wrong]
        return len([*takewhile(lambda error: error * errors[0] >= 0 or abs(error) > 1, errors)])

    def _steps_to_fail(self, name: str) -> int:
        if self.has_a_lead:
            return self.first_steps
        least = self.steps_if_hard if self.probe.checks[name].is_hard else limits.ENOUGH_STEPS
        return max(least, min(limits.SPARE * self.first_steps, limits.MOST_STEPS))

    def _had_every_chance(self, name: str) -> bool:
        last, needed = self.runs[-1], self._steps_to_fail(name)
        # A script may end before its steps are spent.
        taken = last.result["traits"]["steps"] if self.probe.checks[name].is_hard else needed
        return last.steps >= needed and 2 * taken >= needed and not self._is_improving()

    def _is_improving(self) -> bool:
        """Whether any error is shrinking. Value must reach one situation before the next."""
        steps = max(self.runs[-1].steps // 4, self.first_steps)
        earlier = [run for run in self.runs if run.steps == steps]
        for name, check in self.probe.checks.items():
            if earlier and check.kinds and self.marks(name)[-1:] not in ([], [RIGHT]):
                before = fmean(abs(run.error(name)) for run in earlier)
                now = fmean(abs(run.error(name)) for run in self.longest_runs)
                if before < limits.RUNAWAY and before - now > max(limits.PROGRESS, now / 10):
                    return True
        return False

    def next_budgets(self, names: list[str]) -> list[int]:
        """Return the steps of the next runs that could decide these open checks."""
        if not self.budgets:
            return [self.first_steps]
        last = self.budgets[-1]
        if self.error:  # It may need more steps to run at all.
            return [4 * last] if len(self.errors) == 1 and "timed out" not in self.error else []
        if self.has_mishap or self.passes_control is False or not names:
            return []
        repeats = self.budgets.count(last)
        wrong = [name for name in names if self.looks_wrong(name)]
        is_long_enough = any(map(self._had_every_chance, wrong))
        if is_long_enough or all(self.marks(name)[-1] == RIGHT for name in names):
            return [last] if repeats < 2 * self.wrong_runs_to_fail else []
        if len(self.budgets) == 1 and wrong and 4 * last <= self.most_steps:
            # It will take two more to pass or to fail, so they may run side by side.
            return [2 * last, 4 * last if self._steps_to_fail(wrong[0]) == 4 * last else 2 * last]
        if last < (self.most_steps if self._is_improving() else self.steps_if_hard):
            return [2 * last]
        return [last] if repeats < 2 else []
