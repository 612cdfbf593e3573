"""Turns the evidence into a report: the verdict, and which kinds were covered or not."""

from typing import Any

from .advice import ADVICE, advice_for
from .evidence import Evidence
from .probe_results import CheckOutcome, ProbeResults, Status
from .report import Diagnosis, ProbeSummary
from .schedule import ProbeSchedule
from .script import PROBE_ID
from .thresholds import ENOUGH_STEPS, FINE_GAMMA, OWN_ENV_STEPS

_STATUSES = {Status.FAILED: "failed", Status.OPEN: "undecided", Status.PASSED: "passed"}
_TO_SHORTEN = (
    "Set its warm-up, and the time over which its exploration decays, to a few thousand steps, by "
    "flags such as --learning-starts or in a copy of the file. If it takes its length as a flag, "
    "give that {steps}."
)
_TO_WIDEN = f'Pass {{env}} as its env id, or make "{PROBE_ID}" in a copy of the file.'
# What a learner that fails a control for its method can still be tested for.
_NEED_NO_CONTROL = "no-learning", "sign", "autoreset"


def concluded(schedule: ProbeSchedule, algorithm: str, cut_off_by: str | None) -> Diagnosis:
    """Return the report. `cut_off_by` names what stopped the diagnosis early, if anything did."""
    evidence, runs = schedule.evidence, schedule.evidence.runs
    findings, doubts = evidence.findings(), []
    errors = _errors([*runs.results.values(), *runs.controls])
    if cut_off_by:
        doubts.append(f"It was stopped by {cut_off_by}. The same call goes on from there.")
    if evidence.why_no_probe_fits:
        doubts.append(evidence.why_no_probe_fits)
    if runs.has_begun:
        doubts += [] if findings else _doubts(evidence, bool(cut_off_by))
        not_checked = _not_checked(schedule, bool(cut_off_by))
    else:
        not_checked = dict.fromkeys(ADVICE, "No probe finished.")
    found = {kind for finding in findings for kind in (finding.kind, *finding.alternatives)}
    not_checked = {kind: why for kind, why in not_checked.items() if kind not in found}
    covered = [kind for kind in ADVICE if kind not in {*not_checked, *found}]
    if not (covered or findings or doubts or errors):
        doubts.append("None of the kinds that were asked for could be checked.")
    return Diagnosis(
        algorithm,
        runs.launcher.seed,
        "fault" if findings else "inconclusive" if doubts or errors else "pass",
        findings,
        not_checked,
        list(dict.fromkeys(doubts)),
        errors,
        _summaries(evidence),
        covered,
        _notes(evidence),
        runs.trait("gamma") if runs.has_begun else None,
    )


def _errors(all_results: list[ProbeResults]) -> list[str]:
    probes: dict[str, list[str]] = {}
    for results in all_results:
        if results.error and results.probe.name not in probes.get(results.error, ()):
            probes.setdefault(results.error, []).append(results.probe.name)
    return [
        f"In the probe{'s' if names[1:] else ''} {', '.join(names)}: {error}"
        for error, names in probes.items()
    ]


def _doubts(evidence: Evidence, is_cut_off: bool) -> list[str]:
    """Return what stayed undecided, and so keeps the learner from passing."""
    runs, launcher = evidence.runs, evidence.runs.launcher
    if evidence.may_be_warming_up and not is_cut_off:
        return [
            f"After {runs.trait('steps'):,} steps it still shows no clear preference. "
            f"{runs.results['choice'].outcomes()[0].seen} It may explore for too long. "
            f"{_TO_SHORTEN} If it has no such setting, it is not learning. "
            f"{advice_for('no-learning', evidence.facts())}"
        ]
    undecided = [check for check in evidence.undecided() if check.kinds[0] not in evidence.ignored]
    if is_cut_off:
        suspects = filter(evidence.looks_wrong, undecided)
        return [f"{check.seen} That is not confirmed yet." for check in suspects]
    if excused := [check for check in undecided if runs.results[check.probe].is_too_hard]:
        if evidence.twins.ranks_whole_episodes:
            return [f"{excused[0].seen} But it ranks whole episodes, which may be the reason."]
        return [
            f"{excused[0].seen} But the script seems to be linear in the observation, which has "
            f"too few dimensions for that probe. {_TO_WIDEN}"
        ]
    doubts = [
        f"{check.seen} In {runs.results[check.probe].runs[-1].result['traits']['steps']:,} "
        "steps, that does not tell a bug from slow or noisy learning."
        for check in undecided
        if not check.is_optional
    ]
    if doubts and launcher.is_script:
        if launcher.settings.episodes:
            doubts.append("The script ends before a probe's steps are spent, so let it run longer.")
        doubts.append(_TO_SHORTEN)
    if evidence.fails_a_control_without_reason:
        doubts.append(
            "It failed a control, in which it had to weigh one reward against another, though each "
            "update sees several episodes. That is no fault if it centres or standardises the "
            f"returns of each episode by themselves. If it does not: {ADVICE['alignment']}"
        )
    return doubts


def _notes(evidence: Evidence) -> list[str]:
    runs, notes = evidence.runs, list(evidence.notes)
    if not runs.has_begun:
        return notes
    if not evidence.twins.is_repeatable:
        notes.append(
            "Two runs with the same seed differed, so twin runs could not be used. Seed all that "
            "it draws, for a quicker and sharper diagnosis."
        )
    if evidence.pace > ENOUGH_STEPS:
        notes.append(
            f"It took {evidence.pace:,} steps to learn the simplest probes, which is slow. Unless "
            "it warms up for long or takes small steps, most of its updates may be noise."
        )
    if runs.trait("repeats_a_seed"):
        notes.append(
            "It passes the same seed to every reset, so a real env would repeat one episode's luck."
        )
    ends = [results for results in runs.results.values() if results.probe.rollout and results.runs]
    lengths = [str(results.probe.rollout) for results in ends if results.named(Status.PASSED)]
    rollout = evidence.twins.rollout
    if ends and not evidence.has_fault and not (rollout and lengths):
        when = f"only if its length divides {' or '.join(lengths)}" if lengths else "too seldom"
        advice = "" if rollout else " If yours has rollouts, state their length with --rollout."
        notes.append(f"The value that follows the end of a rollout was tested {when}.{advice}")
    is_untested = not ends and "observation after a rollout" not in evidence.twins.matters
    if is_untested and evidence.bootstraps and not (evidence.has_fault or evidence.only):
        notes.append("If it learns from rollouts, the value that follows their end was not tested.")
    return notes


def _summaries(evidence: Evidence) -> list[ProbeSummary]:
    """Return a section of the report for the twin runs, for the own env and for each probe."""
    twins, summaries = evidence.twins, []

    def add(
        name: str,
        outcomes: list[CheckOutcome],
        runs: int,
        steps: int,
        asks: str,
        situations: list[Any],
    ) -> None:
        status_by_sentence: dict[str, str] = {}  # A check may only repeat another's reading.
        for status, word in _STATUSES.items():
            for outcome in outcomes:
                if outcome.status is status:
                    status_by_sentence.setdefault(outcome.seen, word)
        checks = [{"status": word, "seen": seen} for seen, word in status_by_sentence.items()]
        if checks:
            summaries.append(
                ProbeSummary(name, checks[0]["status"], runs, steps, situations, asks, checks)
            )

    asks = "Does each datum change what it learns? The env ignores its actions."
    add("twin-runs", evidence.twin_outcomes(), twins.runs, twins.steps, asks, [])
    if evidence.own_env:
        asks = "Does it find the rare rewards of its own env, as random play does?"
        add("own-env", [evidence.own_env], evidence.own_env_runs, OWN_ENV_STEPS, asks, [])
    for name, results in evidence.runs.results.items():
        if results.runs:
            last, asks = results.runs[-1], results.probe.asks
            situations = last.result["situations"]
            add(name, results.outcomes(), len(results.runs), last.steps, asks, situations)
    return summaries


def _not_checked(schedule: ProbeSchedule, is_cut_off: bool) -> dict[str, str]:
    """Return each kind that was not covered, with the reason."""
    evidence = schedule.evidence
    reasons = _out_of_reach(evidence)
    if evidence.only:
        reasons |= dict.fromkeys(ADVICE.keys() - evidence.only, "You asked for other kinds.")
    reasons |= dict.fromkeys(evidence.ignored, "You asked for it to be ignored.")
    passed = {kind for check in evidence.outcomes(Status.PASSED) for kind in check.kinds}
    not_passed = [*evidence.outcomes(Status.OPEN), *evidence.outcomes(Status.FAILED)]
    unsettled = {check.kinds[0] for check in not_passed if not check.is_optional}
    # The simplest probes touch many kinds, but cover no others without those that come after them.
    is_finished = schedule.is_past_the_basics and not is_cut_off
    if not is_finished:
        passed &= {"no-learning", "sign"} if evidence.only else set()
    why = "Its probes gave no clear answer, or were skipped because a simpler probe failed."
    for kind in ADVICE.keys() - (passed - unsettled):
        reasons.setdefault(kind, "It was stopped before they were decided." if is_cut_off else why)
    return {kind: reasons[kind] for kind in ADVICE if kind in reasons}


def _out_of_reach(evidence: Evidence) -> dict[str, str]:
    """Return the kinds that this learner cannot have, or gives no way to test, with the reason."""
    runs = evidence.runs
    trait, is_script = runs.trait, runs.launcher.is_script
    reasons = dict.fromkeys(
        evidence.too_large_for_its_env, f"Its env has too few observations for a probe. {_TO_WIDEN}"
    )
    if not evidence.suits_the_probes:
        reasons |= dict.fromkeys(
            ADVICE.keys() - _NEED_NO_CONTROL,
            "It failed a control that their probes rest on. So does a sound method that ranks "
            "whole episodes, or that centres or standardises the returns of each.",
        )
    for results in runs.results.values():
        if results.passes_control is False:
            reasons[results.outcomes()[0].kinds[0]] = (
                "It got a probe wrong, but also its control, which differs only in what is tested."
            )
    if evidence.bootstraps is False:
        reasons["truncation"] = (
            "It learns from whole episodes, and showed no sign of estimating what follows a step."
        )
    if not trait("has_time_limits"):
        reasons["truncation"] = "Its own env has no time limit."
    if evidence.counts_its_steps:
        reasons["truncation"] = (
            "It counts its steps to its own env's time limit, which probes lack."
        )
    if why := trait("why_no_critic"):
        advice = " With either, the other kinds are also tested more sharply."
        reasons["critic"] = f"{why[0].upper()}{why[1:]}.{advice if 'neither' in why else ''}"
    if (gamma := trait("gamma")) is None:
        reasons["discount"] = (
            "If the script has a flag for its discount, give that {gamma}."
            if is_script
            else "Give the policy a gamma, or train a gamma keyword."
        )
    elif gamma >= FINE_GAMMA:
        reasons["discount"] = (
            f"No short game tells a gamma of {gamma:g} from 1. Give train a gamma keyword."
        )
    if not {"NextStep", "SameStep"} & {*trait("autoreset_modes")}:
        reasons["autoreset"] = "It used none of Gymnasium's envs that reset by themselves."
    if is_script and not evidence.only:
        for kind in "masks", "memory":
            reasons[kind] = "In a script these are tested only if you name them with --only."
    elif not is_script and not trait("has_memory"):
        reasons["memory"] = "The policy claims no memory. If it has some, give it a reset()."
    if trait("is_continuous"):
        reasons["masks"] = "Continuous actions have no masks."
    else:
        reasons["action-scale"] = "The actions were discrete. Diagnose it with continuous ones."
        if "masks" not in runs.results and not trait("takes_mask"):
            advice = "" if is_script else " To have them tested, give the policy act(obs, mask)."
            reasons.setdefault("masks", f"It uses no masks.{advice}")
    return reasons
