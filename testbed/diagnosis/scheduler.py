"""Chooses the probes that suit a learner, and runs each until its checks are decided."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from ...core.progress import progress_bar
from ...core.seeds import spawn_seeds
from ...interop.runs.job import Outcome
from ...interop.runs.runner import Request, Runner
from ...interop.runs.sent_code import Code
from . import thresholds as limits
from .causes import CAUSES
from .findings import Explanation, Question, explained
from .measures import RIGHT, WRONG
from .probe import Probe
from .probe_results import Case, Run, Status
from .probe_run import Settings, Trial
from .probes import backups, basics, endings, policies
from .script import Script

# Rollouts mostly have a power of two or a round number as their length, and so divide one of these.
_LIKELY_ROLLOUTS = (32, 64, 128, 256), (20, 60, 100, 200)


@dataclass
class Examination:
    """One diagnosis, as it goes on.

    Attributes:
        only: The kinds to check, or none for all.
        rollout: The length of the learner's rollouts, if the user has stated it.
        logs: The folder for what each run prints.
        tell: Is given a line about each run that has finished, if progress is to be shown.
        pace: The steps in which the learner got the simplest probes right.
    """

    code: Code
    settings: Settings
    seed: int
    runner: Runner
    ignored: Sequence[str] = ()
    only: Sequence[str] = ()
    rollout: int | None = None
    logs: Path | None = None
    tell: Callable[[str], None] | None = None
    pace: int = limits.FIRST_STEPS
    cases: dict[str, Case] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def carry_out(self) -> None:
        """The simplest probes come first. They find the learner's pace, or a basic fault."""
        choice = self._begin_with_choices()
        if choice.status("choices") is Status.FAILED:
            self._tell_causes_apart()
        is_slow = choice.runs and choice.runs[-1].steps > limits.ENOUGH_STEPS
        if is_slow and (self.only_explores or not self.has_fault):
            self._try_a_lure(choice.runs[-1].steps)
        if choice.status("choices") is Status.PASSED and not self._takes_the_lure:
            self.pace = max(map(choice.first_right, choice.named(Status.PASSED)))
            [credit] = self._add([backups.credit()], is_simplest=True)
            self._settle(credit)
            self.pace = max([self.pace, *map(credit.first_right, credit.named(Status.PASSED))])
            if not credit.named(Status.OPEN) and not self.faults(credit):
                self._examine(self._probes())
                self._try_longer_rollouts()
                if not self.has_fault and not self.only:
                    self._examine([backups.tightrope()])
            self._excuse_a_linear_learner()
        self._tell_causes_apart()

    @property
    def _takes_the_lure(self) -> bool:
        return any(one.id == "spillover/choices" for one in self.questions(Status.FAILED))

    @property
    def only_explores(self) -> bool:
        """A script that plays at random may be warming up, and nothing tells that from a fault."""
        facts = self.facts()
        if not self.is_script or "choice/choices wrong" not in facts:
            return False
        leans = RIGHT in self.cases["choice"].marks("leans") or "bandit/choices right" in facts
        return not leans and not self._takes_the_lure

    @property
    def is_script(self) -> bool:
        return isinstance(self.code, Script)

    @property
    def _copies(self) -> int:
        """Of a choice. A policy is just right or wrong, where play shows how sure it is."""
        return 2 if self.is_script else 4

    @property
    def _edges(self) -> int:
        return limits.EDGES_FOR_VALUES if self.has_critic else limits.EDGES_FOR_CHOICES

    def trait(self, name: str) -> Any:
        return self.cases["choice"].runs[-1].result["traits"][name]

    @property
    def has_critic(self) -> bool:
        choice = self.cases.get("choice")
        if not (choice and choice.runs):
            return self.settings.reads_critic and not self.is_script
        return "values" in choice.named(Status.OPEN) + choice.named(Status.PASSED)

    def _begin_with_choices(self) -> Case:
        def begin() -> Case:
            self.cases.clear()
            [case] = self._add([basics.choice(self._copies)], is_simplest=True)
            self._run({case: case.next_budgets([])})
            return case

        case = begin()
        if self.settings.episodes:  # The script ended early, and now gets longer episodes.
            case = begin()
        self._settle(case, "choices", "sign")
        if case.status("choices") is Status.PASSED and (scale := self._reward_scale(case)):
            self.settings = self.settings._replace(unit=1 / scale)
            self.notes.append(
                f"Its values are {scale:g} times the true ones, as if it scaled its rewards. "
                "That is no fault, and the probes' rewards were scaled to make up for it."
            )
            case = begin()
        self._settle(case)
        return case

    def _reward_scale(self, choice: Case) -> float | None:
        """A scale is constant if undoing it puts the values right, with more steps than before."""
        if "values" not in choice.named(Status.OPEN):
            return None
        run, scale = choice.runs[-1], 1.0
        for _ in range(2):
            slope = _slope(run)
            scale *= limits.USUAL_SCALE if abs(slope) < limits.FAINT_SCALE else slope
            rounded = float(f"{scale:.1g}")
            scale = rounded if abs(rounded / scale - 1) < limits.PROGRESS else float(f"{scale:.2g}")
            if scale < 0 or 1 / limits.LEAST_SCALE < scale < limits.LEAST_SCALE:
                break
            trial = Case(choice.probe, 2 * run.steps, 0)
            self._run({trial: [trial.pace]}, self.settings._replace(unit=1 / scale))
            if not trial.runs:
                break
            run = trial.runs[-1]
            if trial.marks("values") == trial.marks("values at the end") == [RIGHT]:
                return scale
        return None

    def _probes(self) -> list[Probe]:
        modes, gamma = self.trait("autoreset_modes"), self.trait("gamma")
        at_first_step = ("observations", "alignment", "autoreset")[: 2 + ("SameStep" in modes)]
        probes = [
            endings.truncation(),
            endings.termination(),
            endings.first_step(self._copies, at_first_step),
            endings.last_step(),
            backups.hindsight(),
            backups.backup(),
            backups.forced_backup(),
            backups.discount(gamma),
            backups.chance(),
            basics.exploration(self._copies),
            basics.large_rewards(),
            basics.small_rewards(),
            basics.shifted_rewards(),
            basics.centred_rewards(),
        ]
        if "NextStep" in modes:
            probes.append(endings.autoreset())
        if self.trait("has_fractions"):
            probes.append(basics.fractions(self._copies))
        if self.trait("is_continuous"):
            probes.append(policies.action_scale(2))
        elif not self.is_script or self.only:  # Few scripts use masks or memory.
            probes.append(backups.masks())
        if self.trait("has_memory") or (self.is_script and self.only):
            probes.append(policies.forgetting())
        if self.trait("has_reset"):
            probes.append(policies.memory(self.trait("has_memory")))
        longest = max(2 * self.pace, 3 * limits.FIRST_STEPS) / self._edges
        likely = [max(one for one in family if one <= longest) for family in _LIKELY_ROLLOUTS]
        lengths = [self.rollout] if self.rollout else likely
        probes += [endings.rollout_edge(length, self.has_critic) for length in lengths]
        return [
            probe
            for probe in probes
            if not self.only or any({*self.only} & {*one.kinds} for one in probe.checks.values())
        ]

    def _add(self, probes: list[Probe], is_simplest: bool = False) -> list[Case]:
        cases = []
        for probe in probes:
            is_hint = not any(check.kinds for check in probe.checks.values())
            if not self.has_critic and (self.is_script or not is_hint):
                probe = probe.without_values()
            if self.cases and self.trait("has_memory"):
                # It learns what follows a history only if a time limit sometimes lets it see that.
                probe = replace(probe, cut_chance=0.9)
            pace = max(self.pace, self._edges * (probe.rollout or 0))
            patience = max(pace, min(limits.PATIENT_SPARE * pace, limits.MOST_STEPS))
            most = limits.PATIENT_STEPS if is_simplest else limits.MOST_STEPS
            if probe.checks:
                cases.append(Case(probe, pace, most if is_simplest else patience, most))
        self.cases |= {case.probe.name: case for case in cases}
        return cases

    def _settle(self, case: Case, *names: str) -> None:
        """Run one probe until these checks, or all of them, are decided or one has failed."""
        while not case.named(Status.FAILED):
            wanted = [name for name in case.named(Status.OPEN) if name in names or not names]
            if not self._run({case: case.next_budgets(wanted)}):
                return

    def _try_longer_rollouts(self) -> None:
        """A fault at the end of a longer rollout spoils only some of the edges that were tried."""
        hint = "values all go on" if self.has_critic else "all go on"
        for family in _LIKELY_ROLLOUTS:
            for length, longer in pairwise(family):
                case = self.cases.get(f"rollout-{length}")
                if case and WRONG in case.marks(hint) and not (self.rollout or self.has_fault):
                    self._examine([endings.rollout_edge(longer, self.has_critic)])

    def _try_a_lure(self, steps: int) -> None:
        """Tell slow learning from steps that are mixed up. The steps must be past any warm-up."""
        probe = endings.spillover()
        case = self.cases[probe.name] = Case(probe, steps // limits.SPARE, steps)
        for _ in range(limits.WRONG_RUNS):
            if not case.budgets or case.looks_wrong("choices"):
                self._run({case: [steps]})

    def _excuse_a_linear_learner(self) -> None:
        """A script's env may have too few dimensions for a linear model to fit a probe."""
        room = limits.SITUATIONS_PER_INPUT * (self.trait("inputs") + 1)
        crowded = [
            case
            for case in self.cases.values()
            if case.named(Status.FAILED) and len(case.probe.looks) >= room
        ]
        if crowded and self.trait("has_fractions"):
            steps = max(case.runs[-1].steps for case in crowded)
            bend = Case(basics.bend(), steps, steps)
            for _ in range(limits.WRONG_RUNS):
                if RIGHT not in bend.marks("choices"):
                    self._run({bend: [steps]})
            for case in crowded:
                case.is_too_hard = RIGHT not in bend.marks("choices")

    def _examine(self, probes: list[Probe]) -> None:
        cases = self._add(probes)
        self._run({case: case.next_budgets([]) for case in cases})
        masks = self.cases.get("masks")
        if masks and WRONG in masks.marks("played") and not self.trait("takes_mask"):
            cases.remove(self.cases.pop("masks"))  # It does not use masks, which is no fault.
        if (scale := self.cases.get("action-scale")) and scale.error and not self.is_script:
            self.notes.append(f"With actions of two dimensions, it failed: {scale.error}")
            cases.remove(scale)
            cases += self._add([policies.action_scale(1)])
        while True:
            if any(case.was_unlucky() for case in cases):
                for case in cases:
                    case.wrong_runs = limits.WRONG_RUNS_IF_ERRATIC
            wanted = self._worth_deciding()
            plans = {
                case: case.next_budgets([one.name for one in wanted if one.case is case])
                for case in cases
            }
            if not self._run(plans):
                return

    def questions(self, status: Status) -> list[Question]:
        return [Question(case, n) for case in self.cases.values() for n in case.named(status)]

    def undecided(self) -> list[Question]:
        """The open checks that no failure accounts for, be it ignored or not."""
        causes = [cause for cause, _ in explained(self.questions(Status.FAILED), self.facts())]
        return [
            one
            for one in self.questions(Status.OPEN)
            if one.case.runs and not one.case.mishap
            if not any(cause.accounts_for(one.id) for cause in causes)
        ]

    def _worth_deciding(self) -> list[Question]:
        """What may be a symptom waits until its cause is confirmed or cleared."""
        wanted, has_fault = [], self.has_fault
        undecided = self.undecided()
        failed = self.questions(Status.FAILED)
        suspects = [one for one in self.questions(Status.OPEN) if one.case.looks_wrong(one.name)]
        for cause, group in explained([*failed, *suspects], self.facts()):
            shown = [one for one in group if cause.is_shown_by(one.id)]
            if {*shown}.isdisjoint(failed) and shown[0].case.next_budgets([shown[0].name]):
                wanted += shown
                undecided = [one for one in undecided if not cause.accounts_for(one.id)]
        for one in undecided:
            is_needed = not one.check.optional and one.check.kinds[0] not in self.ignored
            # Once there is a fault, a second is looked for only where it would soon show.
            is_soon = not one.check.patient and len(one.case.budgets) < limits.WRONG_RUNS
            if one in suspects or (is_needed and (is_soon or not has_fault)):
                wanted.append(one)
        return wanted

    def _tell_causes_apart(self) -> None:
        """Run the probes that only serve to choose between the causes of what has failed."""
        if not self.cases["choice"].runs:
            return
        failed = [one.id for one in self.questions(Status.FAILED)]
        given = " ".join(one.given for one in CAUSES if any(map(one.is_shown_by, failed)))
        probes = [basics.bandit(), basics.exploration(self._copies), policies.forgetting()]
        probes += [endings.termination(), basics.small_rewards(), backups.hindsight()]
        probes.append(basics.long_episodes(self._copies))
        probes += [policies.action_scale(1)] * self.trait("is_continuous")
        steps = max(self.pace, limits.ENOUGH_STEPS)
        cases = self._add(
            [
                replace(probe, checks={n: c._replace(kinds=()) for n, c in probe.checks.items()})
                for probe in probes
                if probe.name not in self.cases and f"{probe.name}/" in given
            ]
        )
        self._run({case: [steps] * (3 if case.probe.name == "bandit" else 1) for case in cases})

    def facts(self) -> set[str]:
        """What a cause may be given: checks whose latest runs agree, and the learner's traits."""
        facts = set()
        for case in self.cases.values():
            for name in case.probe.checks:
                marks = {one.mark for run in case.latest if (one := run.reading(name))}
                if marks in ({RIGHT}, {WRONG}):
                    facts.add(f"{case.probe.name}/{name} {marks.pop()}")
        if not (choice := self.cases.get("choice")) or not choice.runs:
            return facts
        facts |= {*self.trait("autoreset_modes")}
        facts.add("has memory" if self.trait("has_memory") else "has no memory")
        if choice.runs[-1].reading("values"):
            slope, tolerance = _slope(choice.runs[-1]), limits.VALUE_TOLERANCE
            grows = slope > limits.LEAST_SCALE and "choice/values at the end right" in facts
            facts |= {"values feed on themselves"} if grows else set()
            facts |= {"values are all alike"} if abs(slope) < tolerance else set()
            is_halved = abs(1 / self.settings.unit - 0.5) < tolerance
            facts |= {"values are halved"} if is_halved else set()
        return facts

    def faults(self, within: Case | None = None) -> list[Explanation]:
        """The causes that were not to be ignored, each with the checks that it accounts for."""
        failures = [one for one in self.questions(Status.FAILED) if within in (None, one.case)]
        groups = explained(failures, self.facts())
        return [(cause, group) for cause, group in groups if cause.kinds[0] not in self.ignored]

    @property
    def has_fault(self) -> bool:
        mishaps = {case.mishap[0] for case in self.cases.values() if case.mishap}
        return bool(self.faults() or mishaps - {*self.ignored})

    def _run(self, plans: dict[Case, list[int]], settings: Settings | None = None) -> bool:
        """Returns whether there was anything to run."""
        wanted = []
        for case, budgets in plans.items():
            wanted += [(case, len(case.budgets) + at, steps) for at, steps in enumerate(budgets)]
            case.budgets += budgets
        wanted.sort(key=lambda one: -one[2])  # The longest first, to keep all cores busy.
        requests = [
            Request(self.code, self._trial(*one, settings or self.settings)) for one in wanted
        ]
        with progress_bar("Probing", len(wanted), bool(self.tell and wanted)) as show:
            self.runner.run(requests, show, lambda at, outcome: self._note(*wanted[at], outcome))
        self._count_episodes()
        return bool(wanted)

    def _trial(self, case: Case, number: int, steps: int, settings: Settings) -> Trial:
        probe = case.probe.mirrored() if number % 2 else case.probe
        seed = spawn_seeds(self.seed, number + 1)[-1] % 2**31
        log = self.logs and self.logs / f"{probe.name}-{number + 1}.log"
        return Trial(probe, settings, steps, seed, log)

    def _note(self, case: Case, number: int, steps: int, outcome: Outcome) -> None:
        if outcome.error is not None:
            case.errors[number], news = outcome.error, "the run failed"
        elif "mishap" in outcome.result:
            case.mishap, news = tuple(outcome.result["mishap"]), "wrong"
        else:
            case.runs = sorted([*case.runs, run := Run(number, steps, outcome.result)])
            tested = [name for name, check in case.probe.checks.items() if check.kinds]
            marks = [one.mark for name in tested if (one := run.reading(name))]
            news = WRONG if WRONG in marks else RIGHT if {*marks} == {RIGHT} else "not clear"
            if case.probe.name == "masks" and news == WRONG and not self.trait("takes_mask"):
                news = "it may use none"
        if self.tell:
            self.tell(f"{case.probe.name}, {steps:,} steps: {news}")

    def _count_episodes(self) -> None:
        """A script that ends well before its steps are spent has played all of its episodes."""
        if isinstance(self.code, Script) and not self.code.is_given("steps"):
            for run in (run for case in self.cases.values() for run in case.runs):
                traits = run.result["traits"]
                if not self.settings.episodes and traits["steps"] < run.steps / 2:
                    self.settings = self.settings._replace(episodes=traits["episodes"])


def _slope(run: Run) -> float:
    """What the critic makes of a reward of 1, in a run of the first probe."""
    values = {row["name"]: row["value"] for row in run.result["situations"]}
    return float(values["good"] - values["bad"]) / 2
