"""All that a diagnosis has found so far, and the faults that it adds up to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from . import thresholds as limits
from .advice import WHOLE_EPISODES
from .controls import value_of_one
from .findings import Explanation, Finding, explained, findings_of
from .measures import RIGHT, WRONG
from .probe_results import CheckOutcome, Status
from .probe_runs import ProbeRuns
from .twin_outcomes import twin_outcomes
from .twins import Twins


@dataclass
class Evidence:
    """The results of the twin runs, of the probes and of a script's own env.

    Attributes:
        only: The kinds of fault to check, or none for all.
        ignored: The kinds that the user asked to ignore.
        own_env: What a script did on its own env, if that decided anything.
        bootstraps: Whether it values a step by an estimate of what follows, if that is known.
        suits_the_probes: False if it failed a control that all later probes rest on.
        counts_its_steps: Whether it finds its env's time limit by counting, and not by the flag.
        is_erratic: Whether it has shown that it can get a choice wrong by bad luck.
        pace: The steps in which it got the simplest probes right.
        too_large_for_its_env: The kinds that have a probe with more situations than a script's env
            has observations.
    """

    twins: Twins
    runs: ProbeRuns
    only: Sequence[str] = ()
    ignored: Sequence[str] = ()
    own_env: CheckOutcome | None = None
    own_env_runs: int = 0
    bootstraps: bool | None = None
    suits_the_probes: bool = True
    why_no_probe_fits: str | None = None
    counts_its_steps: bool = False
    is_erratic: bool = False
    pace: int = limits.FIRST_STEPS
    too_large_for_its_env: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def is_wanted(self, *kinds: str) -> bool:
        """Whether any of these kinds of fault is to be checked."""
        return not self.only or not {*kinds}.isdisjoint(self.only)

    def outcomes(self, status: Status | None = None) -> list[CheckOutcome]:
        """Return all checks, or those with this status."""
        outcomes = [*self.twin_outcomes(), *filter(None, [self.own_env])]
        for results in self.runs.results.values():
            outcomes += results.outcomes()
        return [outcome for outcome in outcomes if status in (None, outcome.status)]

    def twin_outcomes(self) -> list[CheckOutcome]:
        """Return the checks that twin runs decided, except those that may have another reason."""
        excused = set()
        if not self.bootstraps or self.counts_its_steps:
            excused |= {"truncated flag", "truncated observation"}
        if not self._is_termination_decided:  # It may bootstrap at both endings, another fault.
            excused.add("truncated flag")
        if self.twins.ranks_whole_episodes:  # It needs no discount.
            excused.add("gamma")
        outcomes = twin_outcomes(self.twins, excused)
        return [outcome for outcome in outcomes if self.is_wanted(*outcome.kinds)]

    @property
    def _is_termination_decided(self) -> bool:
        matters, probe = self.twins.matters, self.runs.results.get("termination")
        at_an_update = matters.get("observation after a rollout's termination")
        stops_there = matters.get("observation after a rollout") and at_an_update is False
        if stops_there or matters.get("terminal observation") is False:
            return True
        return bool(probe and probe.status("choices") is not Status.OPEN)

    def facts(self) -> set[str]:
        """Return what a cause may be given: checks whose longest runs agree, and traits."""
        facts = set()
        for probe, results in self.runs.results.items():
            for name in results.probe.checks:
                readings = [run.reading(name) for run in results.longest_runs]
                marks = {reading.mark for reading in readings if reading}
                if marks in ({RIGHT}, {WRONG}):
                    facts.add(f"{probe}/{name} {marks.pop()}")
        traits = {
            WHOLE_EPISODES: self.twins.learns_from_whole_episodes and not self.bootstraps,
            "has an optimizer": self.twins.reads_weights,
            "uses old Gym": self.runs.launcher.settings.uses_old_gym,
        }
        if self.runs.has_begun:
            facts |= {*self.runs.trait("autoreset_modes")}
            facts.add("has memory" if self.runs.trait("has_memory") else "has no memory")
            needs_no_table = self.runs.trait("has_fractions") or self.twins.reads_weights
            traits["may keep a table"] = self.runs.launcher.is_script and not needs_no_table
            if (run := self.runs.results["choice"].runs[-1]).reading("values"):
                value, tolerance = value_of_one(run), limits.VALUE_TOLERANCE
                scale = 1 / self.runs.launcher.settings.reward_unit
                fits_the_end = "choice/values at the end right" in facts
                traits["values feed on themselves"] = value > limits.LEAST_SCALE and fits_the_end
                traits["values are all alike"] = abs(value) < tolerance
                traits["values are halved"] = abs(scale - 0.5) < tolerance
        return facts | {trait for trait, holds in traits.items() if holds}

    @property
    def credits_the_next_episode(self) -> bool:
        """Whether it learned to prefer the action that makes the next episode pay more."""
        return any(outcome.id == "spillover/choices" for outcome in self.outcomes(Status.FAILED))

    @property
    def fails_a_control_without_reason(self) -> bool:
        """Whether it failed a control, though nothing shows that its method is the cause."""
        is_explained = self.twins.ranks_whole_episodes or not self.twins.updates_on_several_episodes
        return not (self.suits_the_probes or is_explained)

    @property
    def may_be_warming_up(self) -> bool:
        """Whether it is a script that still plays at random, which nothing tells from a fault."""
        facts = self.facts()
        if not self.runs.launcher.is_script or "choice/choices wrong" not in facts:
            return False
        marks = self.runs.results["choice"].marks("leans")
        return not (
            RIGHT in marks or "bandit/choices right" in facts or self.credits_the_next_episode
        )

    def faults(self, probe: str | None = None) -> list[Explanation]:
        """Return the causes that are not ignored, each with the failed checks that it explains."""
        failed = [
            outcome for outcome in self.outcomes(Status.FAILED) if probe in (None, outcome.probe)
        ]
        explanations = explained(failed, self.facts())
        return [fault for fault in explanations if fault.cause.kinds[0] not in self.ignored]

    @property
    def has_fault(self) -> bool:
        return bool(self.faults() or self.runs.mishaps.keys() - {*self.ignored})

    def findings(self) -> list[Finding]:
        failed = self.outcomes(Status.FAILED)
        if self.may_be_warming_up:  # Only what needs no learning counts then.
            failed = [outcome for outcome in failed if outcome.probe not in self.runs.results]
        facts = self.facts()
        faults = [
            fault for fault in explained(failed, facts) if fault.cause.kinds[0] not in self.ignored
        ]
        findings = findings_of(faults, self.runs.mishaps, facts)
        return [finding for finding in findings if finding.kind not in self.ignored]

    def undecided(self) -> list[CheckOutcome]:
        """Return the open checks that no failure explains, be that failure ignored or not."""
        causes = [fault.cause for fault in explained(self.outcomes(Status.FAILED), self.facts())]
        return [
            outcome
            for outcome in self.outcomes(Status.OPEN)
            if not self.runs.results[outcome.probe].has_mishap
            if self.runs.results[outcome.probe].passes_control is not False
            if not any(cause.accounts_for(outcome.id) for cause in causes)
        ]

    def looks_wrong(self, outcome: CheckOutcome) -> bool:
        return self.runs.results[outcome.probe].looks_wrong(outcome.name)
