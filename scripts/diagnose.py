"""`knowwhen diagnose`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import knowwhen
from knowwhen.interop.code.user_file import is_code_file
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

_STATUS = {"pass": 0, "fault": 1, "inconclusive": 3}  # Bad input exits with 2.
_INTERRUPTED = 130  # As shells report Ctrl-C.


def diagnose(
    args: Annotated[
        list[str] | None,
        Argument(
            metavar="[-- ARGS]",
            help="The script's own, in which {env}, {steps}, {seed} and {gamma} are filled in.",
        ),
    ] = None,
    script: Annotated[Path | None, Option(help="A script that trains, to run unchanged.")] = None,
    algorithm: Annotated[
        str | None,
        Option(
            "--algo", callback=arguments.listed_name, help="A learner's name or file.py:function."
        ),
    ] = None,
    actions: Annotated[str | None, Option(help="discrete (the default) or continuous.")] = None,
    observations: Annotated[str | None, Option(help="box (the default) or discrete.")] = None,
    only: Annotated[
        list[str] | None,
        Option(metavar="KIND", help="Check just this kind of fault. May be repeated."),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        Option(metavar="KIND", help="A kind of fault that is meant. May be repeated."),
    ] = None,
    rollout: Annotated[
        int | None, Option(help="The steps of each env between updates, to test their end.")
    ] = None,
    seed: Annotated[int, Option(help="Fixes the diagnosis.")] = 0,
    out: Annotated[
        Path, Option(metavar="DIR", help="For the report, the runs and what they print.")
    ] = Path("diagnosis"),
    time_limit: Annotated[
        float | None, Option(help="Seconds after which it reports what it has found.")
    ] = None,
    timeout: arguments.Timeout = 1800,
    backend: arguments.Backend = "local",
    jobs: arguments.Jobs = None,
    as_json: arguments.Json = False,
) -> None:
    """Find out which bug a learning algorithm has.

    The exit status is 0 for a pass, 1 for a fault and 3 if the evidence is inconclusive.
    """
    from knowwhen.testbed.diagnosis.diagnose import Interrupted

    if not (learner := script or algorithm) or (script and algorithm):
        raise ValueError("name the learner with either --script FILE or --algo FILE:FUNCTION")
    if is_code_file(str(learner)) != bool(script):
        advice = "--script FILE.py to run a file, or --algo FILE.py:NAME to call a function in it"
        raise ValueError(f"for {learner}, use {advice}")
    try:
        report = knowwhen.diagnose(
            learner,
            args=args or (),
            seed=seed,
            actions=actions,
            observations=observations,
            only=_kinds(only),
            ignore=_kinds(ignore),
            rollout=rollout,
            out=out,
            time_limit=time_limit,
            timeout=timeout,
            backend=backend,
            jobs=jobs,
            progress=True,
        )
        status = _STATUS[report.verdict]
    except Interrupted as interruption:
        report, status = interruption.report, _INTERRUPTED
    if as_json:
        output.print_json(report.as_dict())
    else:
        print(report)
    output.tell(f"The report is {out / 'report.html'}.")
    if any((out / "printed").glob("*.log")):
        output.tell(f"What the learner printed is in {out / 'printed'}.")
    raise Exit(status)


def _kinds(given: list[str] | None) -> list[str]:
    return [kind.strip() for kinds in given or [] for kind in kinds.split(",")]


if __name__ == "__main__":
    launch(diagnose)
