"""`diagnose`: from a learner to its verdict, and to what could not be tested."""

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
from .conclusion import concluded
from .findings import ADVICE
from .probe_run import CONTINUOUS, NETWORKS, Settings
from .report import Diagnosis
from .scheduler import Examination
from .script import Script
from .thresholds import EDGES_FOR_VALUES, MOST_STEPS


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
    """Find out which bug a learner has, by training it on tiny games whose true values are known.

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
        rollout: The steps that each env takes between updates. By default likely ones are tried.
        out: A folder for report.json, report.html and what the learner prints. If the call is cut
            off or has errors, its finished runs are kept, and the next call does what is missing.
        time_limit: The seconds after which it stops, and reports what it has found.
        timeout: The seconds that one run may take.
        backend: "local", or "ray" to use a running Ray cluster.
        jobs: How many runs go on at a time. By default, one per core.
        progress: Tell on standard error how each run went.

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
        rollout = whole_number("rollout", rollout, 2, MOST_STEPS // EDGES_FOR_VALUES)
    settings = _settings(train, actions, observations, "critic" not in ignored)
    with Runner(timeout, backend, jobs) as runner:
        if time_limit is not None:
            runner.deadline = started + number("time_limit", time_limit, 0.001, 1e6)
        exam = Examination(_code(train, args), settings, seed, runner, ignored, chosen, rollout)
        if progress:
            exam.tell = lambda line: print(line, file=sys.stderr)
        if out is not None:
            prepare_folder(Path(out))
            runner.keep_runs_in(Path(out, "runs"))
            exam.logs = _empty_log_folder(Path(out, "printed").resolve())
        cut_off_by = None
        try:
            exam.carry_out()
        except TimeoutError:
            cut_off_by = "the time limit"
        except KeyboardInterrupt:
            cut_off_by = "Ctrl-C"
    report = concluded(exam, name if isinstance(name, str) else "algorithm", cut_off_by)
    if out is not None:
        write_report(Path(out), report.as_dict(), report.page())
    runner.finish(bool(report.errors or cut_off_by))
    if cut_off_by == "Ctrl-C":
        raise Interrupted(report)
    return report


def _kinds(what: str, given: Sequence[str] | None) -> list[str]:
    return [
        one_of(what, one, ADVICE) for one in ([given] if isinstance(given, str) else given or ())
    ]


def _code(train: Algorithm, args: Sequence[str]) -> Code:
    if isinstance(args, str):
        raise TypeError(f"args must be a list, as in {args.split()}")
    if isinstance(train, str) and is_code_file(train):
        return Script(Path(train), [str(one) for one in args])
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
