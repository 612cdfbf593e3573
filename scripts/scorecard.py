"""`knowwhen scorecard`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import knowwhen
from knowwhen.core.checks import number, one_of
from knowwhen.core.literals import parse_value
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

if TYPE_CHECKING:
    from knowwhen.testbed.scorecard.card import Scorecard

Algorithms = Annotated[
    list[str],
    Option(
        "--algo",
        callback=arguments.agent_names,
        help="A learner's name or file.py:function. May be repeated.",
    ),
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the report and the runs.")]
Tasks = Annotated[list[str] | None, Option("--task", help="Only this task. May be repeated.")]
MinScores = Annotated[
    list[str] | None,
    Option(
        "--min-score",
        metavar="[TASK=]SCORE",
        help="Exit with 1 below this score, overall or on a task. May be repeated.",
    ),
]
_OVERALL = "overall"


def scorecard(
    algorithms: Algorithms,
    seeds: Annotated[int, Option(help="Runs per task, up to 1,000.")] = 3,
    seed: Annotated[int, Option(help="The first run's seed.")] = 0,
    out: Out = Path("scorecard"),
    tasks: Tasks = None,
    quick: Annotated[bool, Option("--quick", help="Use a quarter of each step budget.")] = False,
    memoryless: arguments.Memoryless = False,
    min_scores: MinScores = None,
    timeout: arguments.Timeout = 1800,
    backend: arguments.Backend = "local",
    jobs: arguments.Jobs = None,
    as_json: arguments.Json = False,
) -> None:
    """Test a learning algorithm on tasks whose optima are known."""
    from knowwhen.testbed.scorecard.tasks import TASKS

    minimums = {}
    for text in min_scores or []:
        name, _, score = text.rpartition("=")
        known = [_OVERALL, *(tasks or [task.name for task in TASKS])]
        name = one_of("the task in --min-score", name or _OVERALL, known)
        minimums[name] = number("--min-score", parse_value(score), -100, 100)
    card = knowwhen.scorecard(
        algorithms,
        seeds=seeds,
        seed=seed,
        out=out,
        tasks=tasks,
        quick=quick,
        memoryless=memoryless,
        timeout=timeout,
        backend=backend,
        jobs=jobs,
        progress=True,
    )
    if as_json:
        output.print_json(card.as_dict())
    else:
        output.show(card.table())
    failures = card.errors + _shortfalls(card, minimums)
    output.tell("\n".join([*failures, f"The report is {out / 'report.html'}."]))
    if failures:
        raise Exit(1)


def _shortfalls(card: "Scorecard", minimums: dict[str, float]) -> list[str]:
    """Returns a message for each score that is below its --min-score."""
    messages = []
    for name, row in card.results.items():
        scores = {_OVERALL: card.scores[name], **{task: score.mean for task, score in row.items()}}
        for task, minimum in minimums.items():
            if (score := scores[task]) is not None and round(score, 9) < minimum:
                below = f"below the minimum of {minimum:g}"
                messages.append(f"{name} scores {score:.3f} on {task}, {below}")
    return messages


if __name__ == "__main__":
    launch(scorecard)
