"""Decides a student's grade on one question from their runs: whether it passes, and why not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...evaluation.result import Result, mean_result, sharpest_regret
from .marking import GradedRun
from .question import HomeworkQuestion, PreparedQuestion

NEVER_ENDS = "The policy can go on for ever without ending the game, and loses more all the time."


@dataclass(frozen=True)
class Grade:
    """A student's grade on one question. It has either an error or a run for each seed."""

    prepared: PreparedQuestion
    runs: Sequence[GradedRun] = ()
    error: str | None = None
    notes: Sequence[str] = ()

    @property
    def question(self) -> HomeworkQuestion:
        return self.prepared.question

    @property
    def has_audit(self) -> bool:
        return any(run.audit for run in self.runs)

    @property
    def env_result(self) -> Result | None:
        """The mean result over the seeds, in the env as it is."""
        results = [run.env_result for run in self.runs if run.env_result]
        return mean_result(results) if results else None

    @property
    def judged(self) -> Result | None:
        """The mean result that the verdict rests on."""
        results = [run.judged.result for run in self.runs if run.judged]
        return mean_result(results) if results else None

    @property
    def largest_error(self) -> float | None:
        return max((run.tables.largest_error for run in self.runs if run.tables), default=None)

    @property
    def slip(self) -> str | None:
        return next((run.tables.slip for run in self.runs if run.tables and run.tables.slip), None)

    @property
    def worst_run(self) -> GradedRun:
        """The run with the worst faulty table, or else the one with the largest regret."""

        def badness(run: GradedRun) -> tuple[float, ...]:
            regret, error = 0.0, run.tables.largest_error if run.tables else 0
            if run.judged:
                result = run.judged.result
                regret = -result.value if result.regret is None else result.regret
            return (1, error, regret) if run.tables and run.tables.faults else (0, regret, error)

        return max(self.runs, key=badness)

    @property
    def judges_tables(self) -> bool:
        return all(run.tables and run.tables.is_judged for run in self.runs)

    @property
    def judges_play(self) -> bool:
        """Whether regret counts: if the question limits it, or judges no table and no audit."""
        if (result := self.judged) is None or result.optimal is None:
            return False
        return self.question.regret is not None or not (self.judges_tables or self.has_audit)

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
        result, limit = self.judged, self.question.regret or 0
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
        """Whether it passed, or None if the optimum is unknown and nothing could be judged."""
        if self.faults:
            return False
        return True if self.judges_tables or self.judges_play or self.has_audit else None

    @property
    def points(self) -> float | None:
        if self.passed is None:
            return None
        return self.question.points if self.passed else 0
