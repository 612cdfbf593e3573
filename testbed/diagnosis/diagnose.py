"""`diagnose`, which checks its arguments, carries out a diagnosis and writes the report."""

import sys
import time
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from ...agents.presets.defaults import LEARNERS
from ...core.checks import number, one_of, whole_number
from ...interop.code.user_file import is_code_file
from ...interop.runs.runner import Runner
from ...interop.runs.sent_code import Algorithm, Code, code_of
from ...interop.runs.store import prepare_folder, write_report
from .advice import ADVICE
from .conclusion import concluded
from .evidence import Evidence
from .launcher import Launcher
from .learner_run import CONTINUOUS, NETWORKS, RunSettings
from .probe_runs import ProbeRuns
from .report import Diagnosis
from .schedule import ProbeSchedule
from .script import Script
from .thresholds import LONGEST_ROLLOUT
from .twins import Twins


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the report of what had been found by then."""

    def __init__(self, report: Diagnosis) -> None:
        super().__init__(f"\n{report}")
        self.report = report


def diagnose(
    train: Algorithm | PathLike[str],
    *,
    args: Sequence[str] = (),
    seed: int = 0,
    actions: str | None = None,
    observations: str | None = None,
    only: Sequence[str] = (),
    ignore: Sequence[str] = (),
    rollout: int | None = None,
    out: str | PathLike[str] | None = None,
    time_limit: float | None = None,
    timeout: float = 1800,
    backend: str = "local",
    jobs: int | None = None,
    progress: bool = False,
) -> Diagnosis:
    """Find out which bug a learner has, from twin runs and from tiny games of known values.

    Args:
        train: The path of a script, which is run unchanged. Or a function
            `train(make_env, steps, seed)` that returns a policy or a Q-table, a "file.py:function",
            or a learner's name. If the function takes a `gamma` keyword, it is given one. The
            policy may have `gamma`, and `value(obs)` or `action_values(obs)`.
        args: A script's arguments, in which {env}, {steps}, {seed} and {gamma} are filled in.
        seed: Fixes the diagnosis.
        actions: "discrete" or "continuous". The default is discrete, except for "sac" and "td3".
            A script gets the spaces of the env that it asks for, unless that is {env}.
        observations: "box" or "discrete". The default is a Box, except for our tabular learners.
        only: The kinds of fault to check, if not all.
        ignore: Kinds of fault that are meant, such as "rewards" for a learner that clips them.
        rollout: The steps that each env takes between updates. By default they are observed
            where that is possible, and else likely ones are tried.
        out: A folder for report.json, report.html and what the learner prints. If the call is cut
            off or has errors, its finished runs are kept, and the next call does what is missing.
        time_limit: The seconds after which it stops, and reports what it has found.
        timeout: The seconds that one run may take.
        backend: "local", or "ray" to use a running Ray cluster.
        jobs: How many runs go on at a time. By default, one per core.
        progress: Tell on standard error how each run went, and each finding when it is made.

    Returns:
        A `Diagnosis`, with a `verdict` of "pass", "fault" or "inconclusive", the `findings` with
        the likeliest cause first, and the kinds that were `covered` and `not_checked`.

    Raises:
        KeyboardInterrupt: After Ctrl-C. Its `report` has what was found until then.

    Example:
        >>> def never_learns(make_env, steps, seed):
        ...     return lambda obs: 0
        >>> diagnose(never_learns).passed
        False
    """
    started, seed = time.monotonic(), whole_number("seed", seed, 0)
    train = str(Path(train)) if isinstance(train, PathLike) else train
    name = getattr(train, "__name__", train)
    ignored, chosen = _kinds("a kind to ignore", ignore), _kinds("a kind to check", only)
    if both := [kind for kind in chosen if kind in ignored]:
        raise ValueError(f"{both[0]} cannot be both checked and ignored")
    if rollout is not None:
        rollout = whole_number("rollout", rollout, 2, LONGEST_ROLLOUT)
    settings = _settings(train, actions, observations, "critic" not in ignored)
    with Runner(timeout, backend, jobs) as runner:
        if time_limit is not None:
            runner.deadline = started + number("time_limit", time_limit, 0.001, 1e6)
        launcher = Launcher(_code(train, args), settings, seed, runner)
        twins = Twins(launcher, rollout)
        evidence = Evidence(twins, ProbeRuns(launcher, twins.mishaps), chosen, ignored)
        schedule = ProbeSchedule(evidence)
        if progress:
            launcher.show_line = lambda line: print(line, file=sys.stderr)
        if out is not None:
            prepare_folder(Path(out))
            runner.keep_runs_in(Path(out, "runs"))
            launcher.logs = _empty_log_folder(Path(out, "printed").resolve())
        cut_off_by = None
        try:
            schedule.carry_out()
        except TimeoutError:
            cut_off_by = "the time limit"
        except KeyboardInterrupt:
            cut_off_by = "Ctrl-C"
    report = concluded(schedule, name if isinstance(name, str) else "algorithm", cut_off_by)
    if out is not None:
        write_report(Path(out), report.as_dict(), report.page())
    runner.finish(bool(report.errors or cut_off_by))
    if cut_off_by == "Ctrl-C":
        raise Interrupted(report)
    return report


def _kinds(what: str, given: Sequence[str] | None) -> list[str]:
    kinds = [given] if isinstance(given, str) else given or ()
    return [one_of(what, kind, ADVICE) for kind in kinds]


def _code(train: Algorithm, args: Sequence[str]) -> Code:
    if isinstance(args, str):
        raise TypeError(f"args must be a list, as in {args.split()}")
    if isinstance(train, str) and is_code_file(train):
        return Script(Path(train), [str(arg) for arg in args])
    if args:
        raise ValueError(f"only a script takes arguments, such as {args[0]}")
    return code_of(train, [*LEARNERS, *CONTINUOUS])


def _empty_log_folder(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for earlier in folder.glob("*-[0-9]*.log"):
        earlier.unlink()
    return folder


def _settings(
    train: Algorithm, actions: str | None, observations: str | None, reads_critic: bool
) -> RunSettings:
    name = train if isinstance(train, str) else ""
    if actions is None:
        actions = "continuous" if name in CONTINUOUS else "discrete"
    if observations is None:
        observations = "discrete" if name in LEARNERS and name not in NETWORKS else "box"
    return RunSettings(
        one_of("actions", actions, ("discrete", "continuous")),
        one_of("observations", observations, ("box", "discrete")),
        reads_critic,
    )
