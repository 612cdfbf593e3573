"""A student's grade on one question: whether it passes, and why not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...evaluation.result import Result, mean_of, sharpest_regret
from .marking import Run
from .question import Setting

NEVER_ENDS = "The policy can go on for ever without ending the game, and loses more all the time."


@dataclass(frozen=True)
class Grade:
    """It has either an error or a run for each seed."""

    setting: Setting
    runs: Sequence[Run] = ()
    error: str | None = None
    notes: Sequence[str] = ()

    @property
    def in_the_env(self) -> Result | None:
        """The mean result over the seeds, in the env as it is."""
        results = [run.in_the_env for run in self.runs if run.in_the_env]
        return mean_of(results) if results else None

    @property
    def judged(self) -> Result | None:
        """The mean result that the verdict rests on."""
        results = [run.judged.result for run in self.runs if run.judged]
        return mean_of(results) if results else None

    @property
    def largest_error(self) -> float | None:
        return max((run.tables.largest_error for run in self.runs if run.tables), default=None)

    @property
    def slip(self) -> str | None:
        return next((run.tables.slip for run in self.runs if run.tables and run.tables.slip), None)

    @property
    def worst_run(self) -> Run:
        def badness(run: Run) -> tuple[float, ...]:
            tables, result = run.tables, run.judged and run.judged.result
            regret = 0 if not result else -result.value if result.regret is None else result.regret
            error = tables.largest_error if tables else 0
            return (1, error, regret) if tables and tables.faults else (0, regret, error)

        return max(self.runs, key=badness)

    @property
    def judges_tables(self) -> bool:
        return all(run.tables and run.tables.is_judged for run in self.runs)

    @property
    def judges_play(self) -> bool:
        """Without a stated regret, play must be best unless a table or an audit is judged."""
        result = self.judged
        if result is None or result.optimal is None:
            return False
        has_audit = any(run.audit for run in self.runs)
        return self.setting.question.regret is not None or not (self.judges_tables or has_audit)

    @cached_property
    def faults(self) -> list[str]:
        """Why it does not pass, in sentences that show none of the key."""
        if self.error is not None:
            return [self.error]
        tables = self.worst_run.tables
        faults = [*tables.faults] if tables else []
        if any(run.audit and not run.audit.passed for run in self.runs):
            faults.append("The KWIK audit failed.")
        if self.judges_play and (fault := self._fault_in_play()):
            faults.append(fault)
        return [*faults, self.slip] if faults and self.slip else faults

    def _fault_in_play(self) -> str | None:
        result, limit = self.judged, self.setting.question.regret or 0
        if not (result and (regret := sharpest_regret(result))):
            return None
        # The gap between a simulated value and the optimum counts only beyond its noise.
        if (regret.amount if regret.is_by_decisions else regret.low) <= limit:
            return None
        if result.value == -math.inf:
            return NEVER_ENDS
        if limit:
            return f"The policy falls short of best play by more than {limit:g}."
        return "The policy falls short of best play."

    @property
    def passed(self) -> bool | None:
        """None if nothing could be judged, as the game's optimum is not known."""
        if self.faults:
            return False
        has_audit = any(run.audit for run in self.runs)
        return True if self.judges_tables or self.judges_play or has_audit else None

    @property
    def points(self) -> float | None:
        if self.passed is None:
            return None
        return self.setting.question.points if self.passed else 0
