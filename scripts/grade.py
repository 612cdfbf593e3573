"""`knowwhen grade`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from knowwhen.core.checks import count_up_to
from knowwhen.core.seeds import MOST_SEEDS, choose_seed
from knowwhen.interop.code.user_file import names_code, split_reference
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

Submissions = Annotated[
    list[str],
    Argument(metavar="PATH...", help="Files (.py or .ipynb), or folders or zips of them."),
]
Learner = Annotated[
    str | None,
    Option(metavar="NAME", help="Grade what each file's NAME(make_env, steps, seed) returns."),
]
Adapter = Annotated[
    str | None,
    Option(
        metavar="FILE.py:NAME",
        help="Grade what your NAME(student, make_env, steps, seed) returns for each file's module.",
    ),
]


def grade(
    env: arguments.Env,
    submissions: Submissions,
    name: Annotated[str, Option(help="The function or class to grade in each file.")] = "strategy",
    options: arguments.Options = None,
    timeout: arguments.Timeout = 120,
    episodes: Annotated[
        int | None, Option(help="To simulate, for a submission that cannot be graded exactly.")
    ] = None,
    seed: arguments.Seed = None,
    gamma: arguments.Gamma = 1.0,
    jobs: arguments.Jobs = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write a page of feedback for each submission.")
    ] = None,
    as_json: arguments.Json = False,
    csv: arguments.Csv = None,
    learner: Learner = None,
    adapter: Adapter = None,
    steps: Annotated[
        int | None, Option(help="The budget of each run of a learner. By default, 100,000.")
    ] = None,
    seeds: Annotated[
        int | None, Option(help="Run each learner this often, with the seeds from --seed on.")
    ] = None,
) -> None:
    """Grade a class's strategies, learners or planners.

    Each runs in a process of its own. That guards against accidents and is no sandbox: a
    submission can do whatever you can.
    """
    from knowwhen.classroom.gradebook import feedback, rows
    from knowwhen.classroom.gradebook.grades import grade_all
    from knowwhen.classroom.gradebook.homework import Homework, checked_adapter
    from knowwhen.classroom.gradebook.marking import Marking
    from knowwhen.classroom.gradebook.submissions import find_submissions
    from knowwhen.evaluation.user_learner import USUAL_STEPS
    from knowwhen.interop.runs.runner import Runner

    for flag, given in ("--name", name), ("--learner", learner):
        if given is not None and not given.isidentifier():
            raise ValueError(f"{flag} takes the name of a function or class, not {given!r}")
    if sum([name != "strategy", learner is not None, adapter is not None]) > 1:
        raise ValueError("give only one of --name, --learner and --adapter")
    has_runs = learner is not None or adapter is not None
    if not has_runs and (steps is not None or seeds is not None):
        raise ValueError("--steps and --seeds are for --learner or --adapter")
    episodes = None if episodes is None else count_up_to("--episodes", episodes)
    settings, seed = arguments.parse_pairs(options), choose_seed(seed)
    resolved = arguments.env_from(env, settings, gamma)
    works: list[Marking] = [Marking(env, settings, gamma, episodes, seed)]
    if has_runs:
        budget = USUAL_STEPS if steps is None else count_up_to("--steps", steps)
        count = 1 if seeds is None else count_up_to("--seeds", seeds, MOST_SEEDS)
        caller = learner or checked_adapter(adapter or "")
        works = [
            Homework(env, settings, gamma, episodes, seed + run, budget, caller)
            for run in range(count)
        ]
    own_code = [one for one in (env, adapter) if one and names_code(one)]
    is_own = feedback.own_paths([split_reference(one)[0] for one in own_code], csv, out)
    with Runner(timeout, jobs=jobs) as runner, runner.scratch_folder() as scratch:
        found = find_submissions(submissions, learner if has_runs else name, Path(scratch), is_own)
        if out:
            feedback.make_page_folder(out)
        _check_csv(csv, [*own_code, *submissions, *(one.label for one in found.submissions)], out)
        output.outlast_readers()
        output.tell(f"seed {seed}")
        book = grade_all(found, None if has_runs else name, works, runner, Path(scratch))
    entries = [rows.row_of(resolved, one, has_runs) for one in book.grades]
    if as_json:
        output.print_json(entries)
    else:
        output.show(rows.table_of(resolved, book.grades))
    try:
        if out:
            output.tell(feedback.write_pages(out, resolved, book.grades))
    finally:  # Neither output may cost the other.
        (output.tell if as_json else print)("\n".join(rows.account_of(book)))
        if csv:
            rows.save_rows(csv, entries)


def _check_csv(csv: Path | None, inputs: list[str], out: Path | None) -> None:
    """A CSV that is locked does not stop the pages, and may be free by the end."""
    try:
        arguments.check_outputs(csv, inputs=inputs)
    except PermissionError as error:
        if not out:
            raise
        output.tell(f"warning: {error}")


if __name__ == "__main__":
    launch(grade)
