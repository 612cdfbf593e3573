"""Keeps the probes of one diagnosis with their results, and launches more runs of them."""

from dataclasses import dataclass, field
from typing import Any

from ...interop.runs.job import JobOutcome
from .launcher import Launcher
from .learner_run import RunSettings
from .measures import RIGHT, WRONG
from .probe_results import FinishedRun, ProbeResults, Status
from .probe_run import ProbeRun


@dataclass
class ProbeRuns:
    """All runs of probes in one diagnosis.

    Attributes:
        mishaps: For each kind of fault that stopped a run at the end of an episode, the evidence.
        results: Those of each probe that counts, by its name. The first is always "choice".
        controls: The others that were run. They have no checks to report, but may have errors.
    """

    launcher: Launcher
    mishaps: dict[str, str]
    results: dict[str, ProbeResults] = field(default_factory=dict)
    controls: list[ProbeResults] = field(default_factory=list)

    @property
    def has_begun(self) -> bool:
        return "choice" in self.results and bool(self.results["choice"].runs)

    def trait(self, name: str) -> Any:
        """Return something that the first probe showed about the learner."""
        return self.results["choice"].runs[-1].result["traits"][name]

    def settle(self, results: ProbeResults, *names: str) -> None:
        """Run one probe until these checks, or all of them, are decided, or one has failed."""
        while not results.named(Status.FAILED):
            wanted = [name for name in results.named(Status.OPEN) if name in names or not names]
            if not self.run({results: results.next_budgets(wanted)}):
                return

    def run(
        self, budgets: dict[ProbeResults, list[int]], settings: RunSettings | None = None
    ) -> bool:
        """Run each probe once for each of its budgets. Return whether there was anything to run."""
        planned = []
        for results, steps in budgets.items():
            if results not in [*self.results.values(), *self.controls]:
                self.controls.append(results)
            planned += [(results, *run) for run in enumerate(steps, len(results.budgets))]
            results.budgets += steps
        settings, runs = settings or self.launcher.settings, []
        for results, number, steps_of_run in planned:
            # Every other run swaps the actions, so a liking for one cannot be wrong in two.
            probe = results.probe.mirrored() if number % 2 else results.probe
            run = ProbeRun(settings, steps_of_run, self.launcher.seed_of(number), probe)
            runs.append((f"{probe.name}-{number + 1}", run))
        self.launcher.launch(runs, lambda index, outcome: self._receive(*planned[index], outcome))
        self._count_episodes()
        return bool(planned)

    def _receive(self, results: ProbeResults, number: int, steps: int, outcome: JobOutcome) -> None:
        probe = results.probe
        if outcome.error is not None:
            results.errors[number], news = outcome.error, "the run failed"
        elif mishap := outcome.result.get("mishap"):
            self.mishaps.setdefault(*mishap)
            results.has_mishap, news = True, WRONG
        else:
            results.runs = sorted(
                [*results.runs, run := FinishedRun(number, steps, outcome.result)]
            )
            tested = [name for name, check in probe.checks.items() if check.kinds]
            marks = {reading.mark for name in tested if (reading := run.reading(name))}
            news = WRONG if WRONG in marks else RIGHT if marks == {RIGHT} else "not clear"
            if not tested:
                news = "done, as a control"
            elif probe.name == "masks" and news == WRONG and not self.trait("takes_mask"):
                news = "it may use none"
        self.launcher.tell(f"{probe.name}, {steps:,} steps: {news}")

    def _count_episodes(self) -> None:
        """Note how many episodes a script plays, if it ends well before its steps are spent."""
        launcher = self.launcher
        if launcher.is_script and not launcher.is_given("steps"):
            for run in (run for results in self.results.values() for run in results.runs):
                traits = run.result["traits"]
                if not launcher.settings.episodes and traits["steps"] < run.steps / 2:
                    launcher.settings = launcher.settings._replace(episodes=traits["episodes"])
