"""`diagnose`: from a learner to its verdict, and to what could not be tested."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from ...agents.presets.defaults import LEARNERS
from ...core.checks import one_of, whole_number
from ...interop.runs.runner import Runner
from ...interop.runs.sent_code import Algorithm, code_of
from ...interop.runs.store import prepare_folder, write_report
from .findings import ADVICE, findings_of, kind_of, sentence
from .probe_results import Case, Status
from .probe_run import CONTINUOUS, NETWORKS, Settings
from .probes.backups import FINE_DISCOUNT
from .report import Diagnosis, ProbeSummary
from .scheduler import Examination


def diagnose(
    train: Algorithm,
    *,
    seed: int = 0,
    actions: str | None = None,
    observations: str | None = None,
    ignore: Sequence[str] = (),
    out: str | PathLike[str] | None = None,
    timeout: float = 1800,
    backend: str = "local",
    jobs: int | None = None,
    progress: bool = False,
) -> Diagnosis:
    """Find out which bug a learner has, by training it on tiny games whose true values are known.

    Args:
        train: A function `train(make_env, steps, seed)` that returns a policy, a
            "file.py:function", or a learner's name. If it takes a `gamma` keyword, it is given one.
            The policy may have `gamma`, and `value(obs)` or `action_values(obs)`.
        seed: Fixes the diagnosis.
        actions: "discrete" or "continuous". The default is discrete, except for "sac" and "td3".
        observations: "box" or "discrete". The default is a Box, except for our tabular learners.
        ignore: Kinds of fault that are meant, such as "rewards" for a learner that clips them.
        out: A folder for report.json and report.html. If the call is cut off or has errors, its
            finished runs are kept there, and the next call does only what is missing.
        timeout: The seconds that one run may take.
        backend: "local", or "ray" to use a running Ray cluster.
        jobs: How many runs go on at a time. By default, one per core.
        progress: Show a progress bar on a terminal.

    Returns:
        A `Diagnosis`, with a `verdict` of "pass", "fault" or "inconclusive", the `findings` with
        the likeliest cause first, and the kinds that were `not_checked`.

    Example:
        >>> def never_learns(make_env, steps, seed):
        ...     return lambda obs: 0
        >>> diagnose(never_learns).passed
        False
    """
    seed, name = whole_number("seed", seed, 0), getattr(train, "__name__", train)
    name = name if isinstance(name, str) else "algorithm"
    ignored = [
        one_of("a kind to ignore", kind, ADVICE)
        for kind in ([ignore] if isinstance(ignore, str) else ignore or ())
    ]
    settings = _settings(train, actions, observations, "critic" not in ignored)
    with Runner(timeout, backend, jobs) as runner:
        code = code_of(train, [*LEARNERS, *CONTINUOUS])
        if out is not None:
            prepare_folder(Path(out))
            runner.keep_runs_in(Path(out, "runs"))
        exam = Examination(code, settings, seed, ignored, runner, progress)
        exam.carry_out()
    report = concluded(exam, name, seed)
    if out is not None:
        write_report(Path(out), report.as_dict(), report.page())
    runner.finish(bool(report.errors))
    return report


def _settings(
    train: Algorithm, actions: str | None, observations: str | None, reads_critic: bool
) -> Settings:
    name = train if isinstance(train, str) else ""
    is_table = name in LEARNERS and name not in NETWORKS
    usual_actions, usual_observations = (
        "continuous" if name in CONTINUOUS else "discrete",
        "discrete" if is_table else "box",
    )
    return Settings(
        one_of(
            "actions", usual_actions if actions is None else actions, ("discrete", "continuous")
        ),
        one_of(
            "observations",
            usual_observations if observations is None else observations,
            ("box", "discrete"),
        ),
        reads_critic,
    )


def concluded(exam: Examination, algorithm: str, seed: int) -> Diagnosis:
    cases = [case for case in exam.cases if case.runs]
    # A first budget may be too small for a learner to run at all.
    failed = [
        case
        for case in exam.cases
        if not case.runs or case.latest[0].steps < case.budget or case.named(Status.OPEN)
    ]
    errors = list(dict.fromkeys(error for case in failed for error in case.errors))
    if not cases:
        not_checked = dict.fromkeys(ADVICE, "No run finished.")
        return Diagnosis(algorithm, seed, "inconclusive", [], not_checked, [], errors)
    findings = findings_of(cases, exam.suspects(), exam.ignored)
    undecided = [
        (case, name)
        for case, name in exam.unexplained()[0]
        if not case.probe.checks[name].optional and kind_of((case, name)) not in exam.ignored
    ]
    doubts = [
        f"{sentence((case, name))} Up to {case.latest[0].steps:,} steps that was neither "
        "put right nor wrong alike on every seed, so it may be slow or noisy learning."
        for case, name in undecided
        if case.runs and not findings
    ]
    verdict = "fault" if findings else "inconclusive" if undecided or errors else "pass"
    not_checked = _not_checked(exam)
    for finding in findings:
        not_checked.pop(finding.kind, None)
    return Diagnosis(
        algorithm,
        seed,
        verdict,
        findings,
        not_checked,
        doubts,
        errors,
        [_summary(one) for one in cases if one.probe.checks],
    )


def _summary(case: Case) -> ProbeSummary:
    status = (
        "failed"
        if case.named(Status.FAILED)
        else "undecided"
        if case.named(Status.OPEN)
        else "passed"
    )
    last = case.latest[-1]
    return ProbeSummary(
        case.probe.name, status, len(case.runs), last.steps, last.result["situations"]
    )


def _not_checked(exam: Examination) -> dict[str, str]:
    reasons = dict.fromkeys(exam.ignored, "You asked for it to be ignored.")
    gamma = exam.trait("gamma")
    if why := exam.trait("why_no_critic"):
        advice = " With either, the other kinds are also tested more sharply." * ("neither" in why)
        reasons.setdefault("critic", f"{why[0].upper()}{why[1:]}.{advice}")
    if gamma is None:
        reasons.setdefault("discount", "Give the policy a gamma, or train a gamma keyword.")
    elif gamma >= FINE_DISCOUNT:
        reasons.setdefault(
            "discount",
            f"No short game tells a gamma of {gamma:g} from 1. Give train a gamma keyword.",
        )
    if "NextStep" not in exam.trait("autoreset_modes"):
        reasons.setdefault(
            "autoreset", "It made no vector env with NextStep autoreset, so no step only resets."
        )
    if exam.settings.actions == "continuous":
        reasons.setdefault("masks", "Continuous actions have no masks.")
    else:
        reasons.setdefault(
            "action-scale", "The actions were discrete. Diagnose it with continuous ones."
        )
        if not exam.uses_masks:
            reasons.setdefault(
                "masks",
                "The policy takes no mask. To have masks tested, give it act(obs, mask).",
            )
    if not exam.trait("has_memory"):
        reasons.setdefault(
            "memory", "The policy claims no memory. If it has some, give it a reset()."
        )
    decided = {
        kind_of(one)
        for status in (Status.PASSED, Status.FAILED)
        for one in exam.with_status(status)
    }
    decided |= {"sign"} if "no-learning" in decided else set()
    decided |= {"observations"} if exam.cases[0].status("choices") is Status.PASSED else set()
    for kind in ADVICE.keys() - decided:
        reasons.setdefault(
            kind, "Its probes gave no clear answer, or need what a simpler one found wanting."
        )
    return {kind: reasons[kind] for kind in ADVICE if kind in reasons}
