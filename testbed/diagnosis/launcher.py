"""Starts the runs of one diagnosis, each with its seed and its log, and reports on progress."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.progress import progress_bar
from ...core.seeds import spawn_seeds
from ...interop.runs.job import JobOutcome
from ...interop.runs.runner import Request, Runner
from ...interop.runs.sent_code import Code
from .learner_run import LearnerRun, RunSettings
from .script import Script


@dataclass
class Launcher:
    """Runs one learner again and again.

    Attributes:
        settings: They change as the diagnosis finds out more about the learner.
        logs: The folder for what each run prints.
        show_line: Is given each line of progress, if progress is to be shown.
    """

    code: Code
    settings: RunSettings
    seed: int
    runner: Runner
    logs: Path | None = None
    show_line: Callable[[str], None] | None = None
    _has_finished_a_run: bool = False
    _first_timeout: JobOutcome | None = None

    @property
    def is_script(self) -> bool:
        return isinstance(self.code, Script)

    def is_given(self, placeholder: str) -> bool:
        return isinstance(self.code, Script) and self.code.is_given(placeholder)

    def seed_of(self, run_number: int) -> int:
        return spawn_seeds(self.seed, run_number + 1)[-1] % 2**31

    def tell(self, line: str) -> None:
        if self.show_line:
            self.show_line(line)

    def launch(
        self,
        runs: Sequence[tuple[str, LearnerRun]],
        receive: Callable[[int, JobOutcome], None] = lambda index, outcome: None,
    ) -> list[JobOutcome]:
        """Do these runs, each with the name of its log. `receive` gets each outcome at once."""
        if self._first_timeout:  # It hangs from the start, and would only hang again.
            for index in range(len(runs)):
                receive(index, self._first_timeout)
            return [self._first_timeout] * len(runs)
        requests = [
            Request(self.code, replace(run, log=self.logs and self.logs / f"{name}.log"))
            for name, run in runs
        ]
        with progress_bar("Probing", len(runs), bool(self.show_line and runs)) as show:
            outcomes = self.runner.run(requests, show, receive)
        self._has_finished_a_run |= any(outcome.error is None for outcome in outcomes)
        if outcomes and "timed out" in (outcomes[0].error or "") and not self._has_finished_a_run:
            self._first_timeout = outcomes[0]
        return outcomes
