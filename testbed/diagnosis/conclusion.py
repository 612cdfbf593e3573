"""From all the runs of a diagnosis to its verdict, and to what it covered and what it could not."""

from .findings import ADVICE, Question, findings_of
from .probe_results import Case, Status
from .report import Diagnosis, ProbeSummary
from .scheduler import Examination
from .script import PROBE_ID
from .thresholds import ENOUGH_STEPS, FINE_GAMMA

_STATUSES = {Status.FAILED: "failed", Status.OPEN: "undecided", Status.PASSED: "passed"}
_TO_SHORTEN = (
    "Set its warm-up, and the time over which its exploration decays, to a few thousand steps, by "
    "flags such as --learning-starts or in a copy of the file. If it takes its length as a flag, "
    "give that {steps}."
)


def concluded(exam: Examination, algorithm: str, cut_off_by: str | None) -> Diagnosis:
    cases = [*exam.cases.values()]
    findings = [
        one
        for one in findings_of([] if exam.only_explores else exam.faults(), cases)
        if one.kind not in exam.ignored
    ]
    errors = _errors(cases)
    doubts = [f"It was stopped by {cut_off_by}. The same call goes on from there."] * bool(
        cut_off_by
    )
    has_run = bool(cases and cases[0].runs)
    if not has_run:
        not_checked = dict.fromkeys(ADVICE, "No run finished.")
    else:
        doubts += [] if findings else _doubts(exam, bool(cut_off_by))
        not_checked = _not_checked(exam, bool(cut_off_by))
    found = {kind for one in findings for kind in (one.kind, *one.alternatives)}
    not_checked = {kind: why for kind, why in not_checked.items() if kind not in found}
    covered = [kind for kind in ADVICE if kind not in {*not_checked, *found}]
    if not (covered or findings or doubts or errors):
        doubts.append("None of the kinds that were asked for could be checked.")
    return Diagnosis(
        algorithm,
        exam.seed,
        "fault" if findings else "inconclusive" if doubts or errors else "pass",
        findings,
        not_checked,
        doubts,
        errors,
        [_summary(case) for case in cases if case.runs and _checks_of(case)],
        covered,
        _notes(exam),
        exam.trait("gamma") if has_run else None,
    )


def _errors(cases: list[Case]) -> list[str]:
    probes: dict[str, list[str]] = {}
    for case in cases:
        if case.error:
            probes.setdefault(case.error, []).append(case.probe.name)
    return [
        f"In the probe{'s' * (len(names) > 1)} {', '.join(names)}: {error}"
        for error, names in probes.items()
    ]


def _doubts(exam: Examination, is_cut_off: bool) -> list[str]:
    choice = Question(exam.cases["choice"], "choices")
    if exam.only_explores and not is_cut_off:
        return [
            f"After {exam.trait('steps'):,} steps it still shows no clear preference. "
            f"{choice.sentence} It may explore for too long. {_TO_SHORTEN} If it has no such "
            f"setting, it is not learning. {ADVICE['no-learning']}"
        ]
    undecided = [one for one in exam.undecided() if one.check.kinds[0] not in exam.ignored]
    if is_cut_off:
        suspects = [one for one in undecided if one.case.looks_wrong(one.name)]
        return [f"{one.sentence} That is not confirmed yet." for one in suspects]
    if excused := [one for one in undecided if one.case.is_too_hard]:
        return [
            f"{excused[0].sentence} But the script seems to be linear in the observation, which "
            "has too few dimensions for that probe. Pass {env} as its env id, or make "
            f'"{PROBE_ID}" in a copy of the file.'
        ]
    doubts = [
        f"{one.sentence} Up to {one.case.runs[-1].result['traits']['steps']:,} steps that was "
        "neither put right nor wrong alike on every seed, so it may be slow or noisy learning."
        for one in undecided
        if not one.check.optional
    ]
    if doubts and exam.is_script:
        doubts.append(_TO_SHORTEN)
        if episodes := exam.settings.episodes:
            doubts.append(f"The script ends after {episodes:,} episodes, so let it play more.")
    return doubts


def _notes(exam: Examination) -> list[str]:
    notes = list(exam.notes)
    if not (exam.cases and exam.cases["choice"].runs):
        return notes
    if exam.pace > ENOUGH_STEPS:
        notes.append(
            f"It took {exam.pace:,} steps to learn the simplest probes, which is slow. Unless it "
            "warms up for long or takes small steps, most of its updates may be noise."
        )
    if exam.trait("repeats_a_seed"):
        notes.append(
            "It passes the same seed to every reset, so a real env would repeat one episode's luck."
        )
    edges = [case for case in exam.cases.values() if case.probe.rollout and case.runs]
    lengths = [str(case.probe.rollout) for case in edges if case.named(Status.PASSED)]
    if edges and not exam.has_fault and not (exam.rollout and lengths):
        seen = f"only if its length divides {' or '.join(lengths)}" if lengths else "too seldom"
        advice = (
            "" if exam.rollout else " If yours has rollouts, state their length with --rollout."
        )
        notes.append(f"The end of a rollout was tested {seen}.{advice}")
    return notes


def _checks_of(case: Case) -> list[dict[str, str]]:
    """A check that only repeats another's reading is left out."""
    seen: dict[str, str] = {}
    for status, word in _STATUSES.items():
        for name in case.named(status):
            seen.setdefault(Question(case, name).sentence, word)
    return [{"status": word, "seen": sentence} for sentence, word in seen.items()]


def _summary(case: Case) -> ProbeSummary:
    checks, last = _checks_of(case), case.runs[-1]
    situations = last.result["situations"]
    status, runs = checks[0]["status"], len(case.runs)
    return ProbeSummary(
        case.probe.name, status, runs, last.steps, situations, case.probe.asks, checks
    )


def _not_checked(exam: Examination, is_cut_off: bool) -> dict[str, str]:
    others = [kind for kind in ADVICE if exam.only and kind not in exam.only]
    reasons = dict.fromkeys(others, "You asked for other kinds.")
    reasons |= dict.fromkeys(exam.ignored, "You asked for it to be ignored.")
    reasons = _out_of_reach(exam) | reasons
    passed = {kind for one in exam.questions(Status.PASSED) for kind in one.check.kinds}
    unsettled = {
        one.check.kinds[0]
        for one in [*exam.questions(Status.OPEN), *exam.questions(Status.FAILED)]
        if not one.check.optional
    }
    why = "Its probes gave no clear answer, or need what a simpler one found wanting."
    # The simplest probes touch many kinds, but cover none without those that come after them.
    is_unfinished = sum(bool(_checks_of(one)) for one in exam.cases.values() if one.runs) <= 2
    for kind in ADVICE:
        if kind not in passed or kind in unsettled or (is_unfinished and not exam.only):
            reasons.setdefault(
                kind, "It was stopped before they were decided." if is_cut_off else why
            )
    return {kind: reasons[kind] for kind in ADVICE if kind in reasons}


def _out_of_reach(exam: Examination) -> dict[str, str]:
    """The kinds that this learner cannot have, or gives no way to test."""
    reasons, gamma, is_script = {}, exam.trait("gamma"), exam.is_script
    if why := exam.trait("why_no_critic"):
        advice = " With either, the other kinds are also tested more sharply." * ("neither" in why)
        reasons["critic"] = f"{why[0].upper()}{why[1:]}.{advice}"
    if gamma is None:
        reasons["discount"] = (
            "If the script has a flag for its discount, give that {gamma}."
            if is_script
            else "Give the policy a gamma, or train a gamma keyword."
        )
    elif gamma >= FINE_GAMMA:
        reasons["discount"] = (
            f"No short game tells a gamma of {gamma:g} from 1. Give train a gamma keyword."
        )
    if not {"NextStep", "SameStep"} & {*exam.trait("autoreset_modes")}:
        reasons["autoreset"] = "It used none of Gymnasium's envs that reset by themselves."
    if is_script and not exam.only:
        for kind in "masks", "memory":
            reasons[kind] = "In a script these are tested only if you name them with --only."
    elif not is_script and not exam.trait("has_memory"):
        reasons["memory"] = "The policy claims no memory. If it has some, give it a reset()."
    if exam.trait("is_continuous"):
        reasons["masks"] = "Continuous actions have no masks."
    else:
        reasons["action-scale"] = "The actions were discrete. Diagnose it with continuous ones."
        if "masks" not in exam.cases and not exam.trait("takes_mask"):
            advice = " To have them tested, give the policy act(obs, mask)." * (not is_script)
            reasons.setdefault("masks", f"It uses no masks.{advice}")
    return reasons
