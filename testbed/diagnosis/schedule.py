"""Carries out a diagnosis: chooses the probes that suit a learner, and runs each until decided."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

from . import controls, first_looks
from . import thresholds as limits
from .causes import CAUSES
from .evidence import Evidence
from .findings import explained
from .measures import RIGHT, WRONG
from .probe import Probe
from .probe_results import CheckOutcome, ProbeResults, Status
from .probes import backups, basics, endings, policies

# Rollouts mostly have a power of two or a round number as their length, and so divide one of these.
_LIKELY_ROLLOUTS = (32, 64, 128, 256), (20, 60, 100, 200)


@dataclass
class ProbeSchedule:
    """Decides what to run next, from the evidence so far.

    Attributes:
        is_past_the_basics: Whether the learner passed the simplest probes, and got the others.
    """

    evidence: Evidence
    is_past_the_basics: bool = False
    _kinds_shown: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._runs, self._twins = self.evidence.runs, self.evidence.twins
        self._launcher = self._runs.launcher
        # A policy is just right or wrong, so it needs more copies of a choice than a script's play.
        self._copies = 2 if self._launcher.is_script else 4

    def carry_out(self) -> None:
        """Begin with what needs no learning. Then the simplest probes find the learner's pace."""
        evidence, is_script = self.evidence, self._launcher.is_script
        if is_script:
            first_looks.choose_gym_interface(self._launcher)
        first_looks.run_twins(evidence)
        if is_script:
            first_looks.watch_own_env(evidence)
        self._show_new_findings()
        ignores_all_rewards = self._twins.matters.get("any reward") is False
        if ignores_all_rewards or evidence.why_no_probe_fits:
            return
        if self._learns_simple_choices():
            if self._method_suits_the_probes():
                self._run_later_probes()
            else:
                self.is_past_the_basics = True
                self._test_sampling()
            controls.excuse_a_linear_learner(self._runs)
        self._tell_causes_apart()

    def _show_new_findings(self) -> None:
        for finding in self.evidence.findings():
            if not finding.symptom_of and finding.kind not in self._kinds_shown:
                self._kinds_shown.add(finding.kind)
                self._launcher.tell(f"Found {finding.name}: {finding.evidence}")

    def _learns_simple_choices(self) -> bool:
        """Run the first probe until it is decided, and return whether the learner passed it."""
        evidence, choice = self.evidence, self._run_first_probe()
        if choice.status("choices") is Status.FAILED:
            self._tell_causes_apart()
        is_slow = choice.runs and choice.runs[-1].steps > limits.ENOUGH_STEPS
        is_unexplained = evidence.may_be_warming_up or not evidence.faults("choice")
        if is_slow and is_unexplained and not self._twins.learns_from_whole_episodes:
            self._try_a_lure(choice.runs[-1].steps)
        if choice.status("choices") is not Status.PASSED or evidence.credits_the_next_episode:
            return False
        evidence.pace = max(map(choice.first_right, choice.named(Status.PASSED)))
        return True

    def _run_first_probe(self) -> ProbeResults:
        def begin() -> ProbeResults:
            self._runs.results.clear()
            [choice] = self._add([basics.choice(self._copies)], sets_pace=True)
            # Many choices in one episode, or unlike ones in a batch, can defeat such a ranking.
            choice.is_too_hard = self._twins.ranks_whole_episodes
            self._runs.run({choice: choice.next_budgets([])})
            return choice

        choice = begin()
        if self._launcher.settings.episodes:  # The script ended early, and gets longer episodes.
            choice = begin()
        self._runs.settle(choice, "choices", "sign")
        if choice.status("choices") is Status.PASSED and (
            scale := controls.reward_scale(self._runs)
        ):
            self._launcher.settings = self._launcher.settings._replace(reward_unit=1 / scale)
            self.evidence.notes.append(
                f"Its values are {scale:g} times the true ones, as if it scaled its rewards. "
                "That is no fault, and the probes' rewards were scaled to make up for it."
            )
            choice = begin()
        self._runs.settle(choice)
        return choice

    def _try_a_lure(self, steps: int) -> None:
        """Tell slow learning from steps that are mixed up. The steps must be past any warm-up."""
        lure = ProbeResults(endings.spillover(), steps // limits.SPARE, steps)
        if self._fits(lure.probe):
            self._runs.results[lure.probe.name] = lure
            for _ in range(limits.WRONG_RUNS):
                if not lure.budgets or lure.looks_wrong("choices"):
                    self._runs.run({lure: [steps]})

    def _method_suits_the_probes(self) -> bool:
        """Run the controls for a learner that may learn from whole episodes."""
        evidence, twins = self.evidence, self._twins
        if twins.ranks_whole_episodes:
            evidence.suits_the_probes = False
        elif twins.may_update_per_episode:
            steps = controls.steps_to_compare_rewards(self._runs, evidence.pace, self._copies)
            evidence.suits_the_probes = steps is not None
            evidence.is_erratic = steps != limits.SPARE * evidence.pace
        if evidence.suits_the_probes and twins.learns_from_whole_episodes:
            evidence.bootstraps = controls.bootstraps(self._runs, evidence.pace)
        return evidence.suits_the_probes

    def _test_sampling(self) -> None:
        """Test whether it is greedy, which may be why it failed the control."""
        if RIGHT not in self._runs.results["choice"].marks("samples"):
            probe = basics.exploration(self._copies)
            self._examine([replace(probe, checks={"samples": probe.checks["samples"]})])

    def _run_later_probes(self) -> None:
        evidence = self.evidence
        self._follow_leads()
        for credit in self._add([backups.credit()], sets_pace=True):  # It may not fit the env.
            self._runs.settle(credit)
            evidence.pace = max(
                [evidence.pace, *map(credit.first_right, credit.named(Status.PASSED))]
            )
            if credit.named(Status.OPEN) or evidence.faults("credit"):
                return
        self.is_past_the_basics = True
        if evidence.bootstraps is False and self._twins.matters.get("last reward"):
            evidence.suits_the_probes = controls.values_the_last_reward(self._runs, evidence.pace)
            if not evidence.suits_the_probes:
                return
        self._examine(self._later_probes())
        self._try_longer_rollouts()
        if not evidence.has_fault and not evidence.only:
            self._examine([backups.tightrope()])

    def _follow_leads(self) -> None:
        """Run first the probe of a datum that changed the learner though it should not."""
        matters = self._twins.matters
        if matters.get("reset reward"):  # Learning from that step explains the other lead too.
            self._examine([endings.autoreset()], has_a_lead=True)
        elif matters.get("terminal observation"):
            self._examine([endings.termination()])

    def _later_probes(self) -> list[Probe]:
        """Return the wanted probes that twin runs have not settled, the likeliest first."""
        trait, is_script, only = self._runs.trait, self._launcher.is_script, self.evidence.only
        modes = trait("autoreset_modes")
        at_first_step = ("observations", "alignment", "autoreset")[: 2 + ("SameStep" in modes)]
        can_bootstrap = trait("has_time_limits") and self.evidence.bootstraps is not False
        applies = [
            (endings.truncation(), can_bootstrap),
            (endings.termination(), True),
            (endings.autoreset(), "NextStep" in modes),
            (endings.first_step(self._copies, at_first_step), True),
            (endings.last_step(), True),
            (basics.exploration(self._copies), True),
            (backups.hindsight(), True),
            (backups.backup(), True),
            (backups.forced_backup(), can_bootstrap),
            (backups.discount(trait("gamma")), True),
            (basics.fractions(self._copies), trait("has_fractions")),
            (basics.large_rewards(), True),
            (basics.small_rewards(), True),
            (basics.shifted_rewards(), True),
            (basics.centred_rewards(), True),
            (backups.chance(), True),
            (policies.action_scale(2), trait("is_continuous")),
            # Few scripts use masks or memory.
            (backups.masks(), not trait("is_continuous") and (only or not is_script)),
            (policies.forgetting(), trait("has_memory") or (is_script and only)),
            (policies.memory(trait("has_memory")), trait("has_reset")),
            *(
                (endings.rollout_end(length, self._has_critic), True)
                for length in self._rollouts_to_probe()
            ),
        ]
        done = self._settled_by_twins() | self._runs.results.keys()
        return [
            probe
            for probe, does_apply in applies
            if does_apply and probe.name not in done and self.evidence.is_wanted(*probe.kinds)
        ]

    def _settled_by_twins(self) -> set[str]:
        """Return the names of the probes that twin runs have made needless."""
        matters = self._twins.matters
        settled = {
            outcome.probe
            for outcome in self.evidence.twin_outcomes()
            if outcome.status is Status.FAILED or outcome.probe == "autoreset"
        }
        if matters.get("large reward") and matters.get("small reward"):
            settled |= {"large-rewards", "small-rewards"}
        return settled

    def _rollouts_to_probe(self) -> list[int]:
        """Return the lengths of rollout whose ends only learning can test.

        Twin runs settle those ends, unless they leave a lead or see nothing but actions.
        """
        twins, matters = self._twins, self._twins.matters
        is_settled = (
            twins.learns_from_whole_episodes
            or (twins.are_usable and twins.reads_weights)
            or matters.get("rollout's last reward") is False
            or "observation after a rollout" in matters
        )
        if is_settled and not matters.get("observation after a rollout's termination"):
            return []
        if twins.rollout:
            return (
                [twins.rollout]
                if twins.rollout * self._rollouts_to_learn <= limits.MOST_STEPS
                else []
            )
        longest = max(2 * self.evidence.pace, 3 * limits.FIRST_STEPS) / self._rollouts_to_learn
        return [
            max(length for length in family if length <= longest) for family in _LIKELY_ROLLOUTS
        ]

    def _try_longer_rollouts(self) -> None:
        """Follow up a fault that spoils only some ends, as that of a longer rollout would."""
        hint = "values all go on" if self._has_critic else "all go on"
        for family in _LIKELY_ROLLOUTS:
            for length, longer in pairwise(family):
                results = self._runs.results.get(f"rollout-{length}")
                is_spoiled = results and WRONG in results.marks(hint)
                if is_spoiled and not (self._twins.rollout or self.evidence.has_fault):
                    self._examine([endings.rollout_end(longer, self._has_critic)])

    @property
    def _has_critic(self) -> bool:
        if not self._runs.has_begun:
            return self._launcher.settings.reads_critic and not self._launcher.is_script
        choice = self._runs.results["choice"]
        return "values" in choice.named(Status.OPEN) + choice.named(Status.PASSED)

    @property
    def _rollouts_to_learn(self) -> int:
        return limits.ROLLOUTS_FOR_VALUES if self._has_critic else limits.ROLLOUTS_FOR_CHOICES

    def _fits(self, probe: Probe) -> bool:
        """Whether the learner's env has an observation for each situation of the probe."""
        runs = self._runs
        return not runs.has_begun or len(probe.observation_names) <= runs.trait("observations")

    def _add(self, probes: list[Probe], sets_pace: bool = False) -> list[ProbeResults]:
        """Fit these probes to the learner, and return their results, which are empty as yet."""
        added = []
        for probe in probes:
            if not self._has_critic and (self._launcher.is_script or probe.kinds):
                probe = probe.without_values()
            if self._runs.has_begun and self._runs.trait("has_memory"):
                # It learns what follows a history only if a time limit sometimes lets it see that.
                probe = replace(probe, truncation_chance=0.9)
            steps = max(self.evidence.pace, self._rollouts_to_learn * (probe.rollout or 0))
            most = limits.MOST_STEPS_FOR_PACE if sets_pace else limits.MOST_STEPS
            if_hard = most if sets_pace else max(steps, min(limits.SPARE_IF_HARD * steps, most))
            if not self._fits(probe):
                self.evidence.too_large_for_its_env |= probe.kinds
            elif probe.checks:
                added.append(ProbeResults(probe, steps, if_hard, most, sets_pace))
        self._runs.results |= {results.probe.name: results for results in added}
        return added

    def _examine(self, probes: list[Probe], has_a_lead: bool = False) -> None:
        """Run these probes until all that is worth deciding in them is decided."""
        runs, examined = self._runs, self._add(probes)
        for results in examined:
            if has_a_lead:
                results.has_a_lead, results.wrong_runs_to_fail = True, limits.WRONG_RUNS_WITH_A_LEAD
        runs.run({results: results.next_budgets([]) for results in examined})
        for results in [*examined]:
            name = results.probe.name
            if (
                name == "masks"
                and WRONG in results.marks("played")
                and not runs.trait("takes_mask")
            ):
                examined.remove(runs.results.pop(name))  # It uses no masks, which is no fault.
            if name == "action-scale" and results.error and not self._launcher.is_script:
                self.evidence.notes.append(
                    f"With actions of two dimensions, it failed: {results.error}"
                )
                examined.remove(results)
                examined += self._add([policies.action_scale(1)])
        while True:
            self.evidence.is_erratic |= any(results.shows_bad_luck() for results in examined)
            for results in examined:
                if self.evidence.is_erratic:
                    results.wrong_runs_to_fail = limits.WRONG_RUNS_IF_ERRATIC
                controls.control_failed_choices(runs, results)
            self._show_new_findings()
            wanted, budgets = self._worth_deciding(), {}
            for results in examined:
                names = [check.name for check in wanted if check.probe == results.probe.name]
                budgets[results] = results.next_budgets(names)
            if not runs.run(budgets):
                return

    def _worth_deciding(self) -> list[CheckOutcome]:
        """Return the open checks to run again. A likely symptom waits for its cause's verdict."""
        evidence, results = self.evidence, self._runs.results
        wanted, undecided, has_fault = [], evidence.undecided(), evidence.has_fault
        failed = evidence.outcomes(Status.FAILED)
        suspects = [*filter(evidence.looks_wrong, evidence.outcomes(Status.OPEN))]
        for cause, checks in explained([*failed, *suspects], evidence.facts()):
            shown = [check for check in checks if cause.is_shown_by(check.id)]
            if {*shown}.isdisjoint(failed) and results[shown[0].probe].next_budgets(
                [shown[0].name]
            ):
                wanted += shown
                undecided = [check for check in undecided if not cause.accounts_for(check.id)]
        for check in undecided:
            own = results[check.probe]
            is_needed = not check.is_optional and check.kinds[0] not in evidence.ignored
            # Once there is a fault, a second is looked for only where it would soon show.
            is_hard = own.probe.checks[check.name].is_hard
            would_show_soon = not is_hard and len(own.budgets) == 1
            if check in suspects or (is_needed and (would_show_soon or not has_fault)):
                wanted.append(check)
        return wanted

    def _tell_causes_apart(self) -> None:
        """Run the probes that only serve to choose between the causes of what has failed."""
        if not self._runs.has_begun:
            return
        failed = [outcome.id for outcome in self.evidence.outcomes(Status.FAILED)]
        needed = " ".join(cause.given for cause in CAUSES if any(map(cause.is_shown_by, failed)))
        probes = [basics.bandit(), basics.exploration(self._copies), policies.forgetting()]
        probes += [endings.termination(), basics.small_rewards(), backups.hindsight()]
        probes.append(basics.long_episodes(self._copies))
        if self._runs.trait("is_continuous"):
            probes.append(policies.action_scale(1))
        missing = [probe for probe in probes if probe.name not in self._runs.results]
        hints = self._add([probe.as_hints() for probe in missing if f"{probe.name}/" in needed])
        steps = max(self.evidence.pace, limits.ENOUGH_STEPS)
        self._runs.run(
            {hint: [steps] * (3 if hint.probe.name == "bandit" else 1) for hint in hints}
        )
