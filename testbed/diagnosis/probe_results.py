"""All runs of one probe, and what they add up to. Slow or noisy learning is no bug."""

from dataclasses import dataclass, field
from enum import Enum, auto
from statistics import fmean
from typing import Any, NamedTuple

from .measures import MEASURES
from .probe import Probe

BUDGETS = 4096, 16_384, 65_536, 262_144  # The last is only for a slow learner.
_ENOUGH, PATIENT = BUDGETS[1], BUDGETS[2]
_CLEAR_AMONG_FEW = {2: 0.8, 4: 0.65}  # Such choices have a lure, which a fault falls for.
_PROGRESS = 0.6  # An error that falls by this share of its tolerance is on its way to 0.
_RUNAWAY = 3.5  # An error larger than any reward comes of divergence, and not of a slow start.


class Run(NamedTuple):
    steps: int
    repeat: int  # Which seed, from 0. The same seeds are used at each budget, to show progress.
    result: dict[str, Any]


class Status(Enum):
    UNREAD = auto()  # The learner gives no way to measure it.
    OPEN = auto()
    PASSED = auto()
    FAILED = auto()


@dataclass(eq=False)
class Case:
    """A probe with its runs so far.

    Attributes:
        first_budget: The steps of its first runs.
        passes_needed: The runs that must get a check right. It is also how many are made at once.
        trusts_critic: Whether right values excuse a wrong choice that slow learning could explain.
            An actor can settle on a wrong action before its critic knows better, and stay there.
        patience: The steps that it takes to confirm a fault which looks like slow learning.
    """

    probe: Probe
    first_budget: int
    passes_needed: int = 1
    trusts_critic: bool = True
    patience: int = PATIENT
    runs: list[Run] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    budget: int = 0  # The largest that was tried.

    @property
    def latest(self) -> list[Run]:
        most = max((run.steps for run in self.runs), default=0)
        return [run for run in self.runs if run.steps == most]

    @property
    def _seeds_to_confirm(self) -> int:
        """The largest budget is slow, and is reached only after all the others have failed."""
        return 2 if self.budget == BUDGETS[-1] else 3

    def error(self, run: Run, name: str) -> float | None:
        return (
            None if name not in run.result["readings"] else float(run.result["readings"][name][0])
        )

    def _is_right(self, run: Run, name: str) -> bool:
        check, error = self.probe.checks[name], self.error(run, name)
        return error is not None and abs(error) <= (
            check.tolerance or MEASURES[check.measure].tolerance
        )

    def _counts(self, run: Run, name: str) -> bool:
        control = self.probe.checks[name].control
        return control is None or self.error(run, control) is None or self._is_right(run, control)

    def _is_excused(self, run: Run, name: str) -> bool:
        check = self.probe.checks[name]
        could_be_stuck = check.measure == "choices" and check.patient and self.trusts_critic
        return could_be_stuck and any(
            other.kind == check.kind
            and MEASURES[other.measure].is_of_values
            and self._is_right(run, other_name)
            for other_name, other in self.probe.checks.items()
        )

    def passed_at(self, name: str) -> int | None:
        """The budget by which it had been right often enough."""
        is_optional = self.probe.checks[name].optional
        right = [
            run.steps
            for run in self.runs
            if self._is_right(run, name) or self._is_excused(run, name)
            if self._counts(run, name) or not is_optional
        ]
        return sorted(right)[self.passes_needed - 1] if len(right) >= self.passes_needed else None

    def status(self, name: str) -> Status:
        if self.runs and all(self.error(run, name) is None for run in self.runs):
            return Status.UNREAD
        if len(self.latest) >= self._seeds_to_confirm and self.is_settled_wrong(name):
            return Status.FAILED
        return Status.PASSED if self.passed_at(name) or self._is_mostly_right(name) else Status.OPEN

    def _is_mostly_right(self, name: str) -> bool:
        """A learner may get stuck on one choice in each run, but chance gets half wrong."""
        check = self.probe.checks[name]
        errors = [self.error(run, name) or 0 for run in self.runs]
        is_much_evidence = check.measure == "choices" and len(errors) * len(check.situations) >= 24
        return is_much_evidence and fmean(errors) < 0.2

    def named(self, status: Status) -> list[str]:
        return [name for name in self.probe.checks if self.status(name) is status]

    def is_wrong(self, name: str) -> bool:
        """Whether every run at the largest budget is clearly off, and in the same direction."""
        check, runs = self.probe.checks[name], self.latest
        counted = [
            error
            for run in runs
            if self._counts(run, name) and (error := self.error(run, name)) is not None
        ]
        if len(counted) < max(1, len(runs) - 1):
            return False
        if any(self._is_right(run, name) or self._is_excused(run, name) for run in runs):
            return False
        measure = MEASURES[check.measure]
        clear = max(measure.clear, 1.25 * (check.tolerance or 0))
        if check.measure == "choices":
            clear = _CLEAR_AMONG_FEW.get(len(check.situations), clear)
        is_one_way = len({error > 0 for error in counted}) == 1 or min(map(abs, counted)) > 1
        return is_one_way and fmean(map(abs, counted)) >= clear

    def is_settled_wrong(self, name: str) -> bool:
        """Wrong with enough steps, and no nearer to right than with fewer."""
        least = self.patience if self.probe.checks[name].patient else _ENOUGH
        has_enough = bool(self._earlier) and self.latest[0].steps >= least
        return has_enough and self.is_wrong(name) and not self._improves(name)

    @property
    def _earlier(self) -> list[Run]:
        return [run for run in self.runs if 4 * run.steps == self.latest[0].steps]

    def _improves(self, name: str) -> bool:
        """A choice is right or wrong, so it is the probe's graded measures that show progress.

        Where slow learning could be the cause, progress in any of them counts, as value has to
        reach one situation before it can reach the next.
        """
        checks = self.probe.checks
        graded = [one for one in checks if MEASURES[checks[one].measure].is_graded]
        if name in graded and not checks[name].patient:
            return self._error_falls(name)
        return any(self._error_falls(one) for one in graded if one == name or checks[one].patient)

    def _error_falls(self, name: str) -> bool:
        if not self._earlier:
            return False
        now, before = (
            fmean(abs(self.error(run, name) or 0) for run in runs)
            for runs in (self.latest, self._earlier)
        )
        tolerance = MEASURES[self.probe.checks[name].measure].tolerance
        was_wrong = 1.5 * tolerance < before < _RUNAWAY
        return was_wrong and before - now > max(_PROGRESS * tolerance, 0.1 * now)

    def next_runs(self, names: list[str]) -> list[tuple[int, int]]:
        """The steps and the seed's number for each run that could decide these open checks."""
        if not self.budget:
            return self._runs_with(self.first_budget)
        if len(self.errors) > self.passes_needed or any("timed out" in one for one in self.errors):
            return []
        latest = self.latest
        if not latest or latest[0].steps < self.budget:  # It may need more steps to run at all.
            return self._runs_with(4 * self.budget) if self.budget < PATIENT else []
        more_seeds = [
            (self.budget, repeat) for repeat in range(len(latest), self._seeds_to_confirm)
        ]
        if more_seeds and any(map(self.is_settled_wrong, names)):
            return more_seeds
        if self.budget < PATIENT:
            return self._runs_with(4 * self.budget)
        if not self._earlier and any(map(self.is_wrong, names)):
            return self._runs_with(self.budget // 4)
        needed = [name for name in names if not self.probe.checks[name].optional]
        waits = self.patience > self.budget and any(map(self.is_wrong, names))
        if self.budget < BUDGETS[-1] and (waits or any(map(self._improves, needed))):
            return [(BUDGETS[-1], 0), (BUDGETS[-1], 1)]
        return more_seeds if needed and self.budget == PATIENT else []

    def _runs_with(self, steps: int) -> list[tuple[int, int]]:
        return [(steps, repeat) for repeat in range(self.passes_needed)]
