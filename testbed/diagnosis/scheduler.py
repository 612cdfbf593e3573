"""Chooses the probes that suit a learner, and runs each until its checks are decided."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import mode
from typing import Any

from ...core.progress import progress_bar
from ...core.seeds import spawn_seeds
from ...interop.runs.runner import Request, Runner
from ...interop.runs.sent_code import Code
from .causes import Cause, Suspects
from .findings import Failure, explained, kind_of
from .measures import MEASURES
from .probe import Probe
from .probe_results import BUDGETS, PATIENT, Case, Run, Status
from .probe_run import Settings, Trial
from .probes import backups, basics, endings, policies

_PROBES_AT_ONCE = 2  # One fault upsets many probes, and confirming it in each would waste time.
_ROUNDS_AFTER_A_FAULT = 2
_NEVER = 4 * BUDGETS[-1]  # More steps than any run gets.


class Examination:
    def __init__(
        self,
        code: Code,
        settings: Settings,
        seed: int,
        ignored: Sequence[str],
        runner: Runner,
        progress: bool,
    ) -> None:
        self.cases: list[Case] = []
        self.settings, self.ignored = settings, ignored
        self._code, self._runner, self._progress = code, runner, progress
        self._seeds = [one % 2**31 for one in spawn_seeds(seed, 3)]

    def trait(self, name: str) -> Any:
        """What most runs of the first probe say of the learner."""
        runs = self.cases[0].runs
        found = [run.result["traits"][name] for run in runs]
        return found[0] if isinstance(found[0], list) else mode(found[::-1])

    @property
    def has_critic(self) -> bool:
        return self.settings.reads_critic and not self.trait("why_no_critic")

    def suspects(self) -> Suspects:
        return Suspects(self.cases, self.trait("autoreset_modes"), self.trait("has_reset"))

    def with_status(self, status: Status) -> list[Failure]:
        return [(case, name) for case in self.cases for name in case.named(status)]

    def carry_out(self) -> None:
        """Two probes come first. They find the budget that this learner needs, or a basic fault."""
        first = self._decide(Case(basics.choice(), BUDGETS[0], 2, trusts_critic=False))
        if first.status("choices") is Status.OPEN:
            return
        if first.status("choices") is Status.FAILED:
            bandits = [Case(basics.bandit(best), BUDGETS[0], 2) for best in (0, 1)]
            others = basics.exploration(), backups.credit(), endings.termination()
            self._begin(
                [
                    *bandits,
                    Case(basics.steps(), BUDGETS[1], 2),
                    *(Case(probe, BUDGETS[1]) for probe in others),
                ]
            )
            return
        is_continuous = self.settings.actions == "continuous"
        budget = min(first.passed_at("choices") or BUDGETS[1], BUDGETS[1])
        second = Case(backups.credit(), budget, 2, is_continuous)
        self._decide(second)
        budgets = [second.passed_at(name) or 0 for name in second.probe.checks]
        budget = min(max(second.first_budget, *budgets), PATIENT)
        self._begin([Case(probe, _budget_for(probe, budget)) for probe in self._probes()])
        if not self.uses_masks:  # Playing masked actions is then no fault.
            self.cases = [case for case in self.cases if case.probe.name != "masks"]
        self._follow_up()

    def _probes(self) -> list[Probe]:
        probes = [
            endings.termination(),
            endings.truncation(),
            backups.backup(),
            basics.steps(),
            basics.exploration(),
            basics.indifference(),
            basics.large_rewards(),
            basics.small_rewards(),
            basics.shifted_rewards(),
        ]
        if "NextStep" in self.trait("autoreset_modes"):
            probes.append(endings.autoreset())
        if self.trait("gamma") is not None:
            probes.append(backups.discount(self.trait("gamma")))
        if self.trait("rollout"):
            probes.append(endings.rollout_edge(self.trait("rollout"), self.has_critic))
        if self.settings.observations == "box":
            probes.append(basics.fractions())
        probes.append(
            policies.action_scale() if self.settings.actions == "continuous" else backups.masks()
        )
        if self.trait("has_memory"):
            # It can learn what follows a history only if a time limit sometimes lets it see that.
            probes = [replace(probe, cut_chance=0.9) for probe in probes]
            probes.append(policies.forgetting())
        if self.trait("has_reset"):
            probes.append(policies.memory(self.trait("has_memory")))
        return probes

    def _decide(self, case: Case) -> Case:
        self._begin([case])
        while (open_names := self._worth_deciding(case)) and self._run(
            {case: case.next_runs(open_names)}
        ):
            pass
        return case

    def _worth_deciding(self, case: Case) -> list[str]:
        """Once one check of values has failed, the others would only say the same."""
        critic_failed = any(_is_of_values(one) for one in self.with_status(Status.FAILED))
        return [
            name
            for name in case.named(Status.OPEN)
            if not (critic_failed and _is_of_values((case, name)))
        ]

    def _begin(self, cases: list[Case]) -> None:
        self.cases += cases
        self._run({case: case.next_runs([]) for case in cases})

    @property
    def uses_masks(self) -> bool:
        """Its policy takes a mask, or in training it never played a masked action."""
        probed = [case for case in self.cases if case.probe.name == "masks" and case.runs]
        return self.trait("takes_mask") or any(
            not one.error(one.runs[0], "played") for one in probed
        )

    def unexplained(self) -> tuple[list[Failure], bool]:
        """The open checks that no confirmed fault accounts for, and whether there is a fault."""
        left, failures = self.with_status(Status.OPEN), self.with_status(Status.FAILED)
        left = [one for one in left if kind_of(one) not in self.ignored or one[0].is_wrong(one[1])]
        if not failures:
            return left, False
        suspects, has_fault = self.suspects(), False
        for cause, group in explained(failures, suspects):
            kind = cause.kind if cause else kind_of(group[0])
            has_fault |= kind not in self.ignored
            left = [
                one
                for one in left
                if kind_of(one) != kind and not (cause and _is_accounted_for(one, cause, suspects))
            ]
        return left, has_fault

    def _patience_for(self, case: Case) -> int:
        """Value may simply not have passed back yet, and with no critic no progress shows."""
        credit = self.cases[1]
        was_slow = any(credit.passed_at(name) == PATIENT for name in credit.probe.checks)
        kinds = {check.kind for check in case.probe.checks.values() if check.patient}
        if self.has_critic or not kinds & {"credit", "backup", "discount", "rewards", "masks"}:
            return BUDGETS[-1] if was_slow else PATIENT
        passes = [other.passed_at(name) or 0 for other, name in self.with_status(Status.PASSED)]
        return _NEVER if max(passes) >= PATIENT else BUDGETS[-1]

    def _follow_up(self) -> None:
        spare_rounds = _ROUNDS_AFTER_A_FAULT
        while True:
            for case in self.cases[2:]:
                case.patience = self._patience_for(case)
            left, has_fault = self.unexplained()
            if has_fault:  # Look a little further, and only where a second fault is plain to see.
                spare_rounds -= 1
                left = [
                    one for one in left if one[0].is_wrong(one[1]) and _cost_to_confirm(one) == 0
                ]
            plans: dict[Case, list[tuple[int, int]]] = {}
            for case, _ in sorted(left, key=_cost_to_confirm):
                runs = case.next_runs([name for other, name in left if other is case])
                if runs and len(plans) < _PROBES_AT_ONCE:
                    plans[case] = runs
            if spare_rounds < 0 or not self._run(plans):
                return

    def _run(self, plans: dict[Case, list[tuple[int, int]]]) -> bool:
        """Returns whether there was anything to run."""
        wanted = [(case, *run) for case, runs in plans.items() for run in runs]
        wanted.sort(key=lambda one: -one[1])
        if not wanted:
            return False
        requests = [
            Request(self._code, Trial(case.probe, self.settings, steps, self._seeds[repeat]))
            for case, steps, repeat in wanted
        ]
        names = [case.probe.name for case, runs in plans.items() if runs]
        label = " and ".join(names) if len(names) < 3 else f"{len(names)} probes"
        with progress_bar(f"{label}, {wanted[0][1]:,} steps", len(wanted), self._progress) as show:
            outcomes = self._runner.run(requests, show)
        for (case, steps, repeat), outcome in zip(wanted, outcomes, strict=True):
            case.budget = max(case.budget, steps)
            if outcome.error is None:
                case.runs.append(Run(steps, repeat, outcome.result))
            else:
                case.errors.append(outcome.error)
        return True


def _is_of_values(check: Failure) -> bool:
    return MEASURES[check[0].probe.checks[check[1]].measure].is_of_values


def _is_accounted_for(check: Failure, cause: Cause, suspects: Suspects) -> bool:
    """Either the check itself, or the control without which it cannot be judged."""
    case, name = check
    control = case.probe.checks[name].control
    is_blocked = (
        control
        and case.status(control) is not Status.PASSED
        and suspects.explains(cause, case, control)
    )
    return bool(is_blocked or suspects.explains(cause, case, name))


def _cost_to_confirm(check: Failure) -> int:
    case, name = check
    return 2 * (not case.is_wrong(name)) + case.probe.checks[name].patient


def _budget_for(probe: Probe, usual: int) -> int:
    """The edge of a long rollout comes seldom, so it takes more steps to see it often enough."""
    needed = max(usual, 256 * (probe.rollout or 0))
    return next(budget for budget in BUDGETS if budget >= needed)
