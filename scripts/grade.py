"""`knowwhen grade`"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option

from knowwhen.core.checks import count_up_to
from knowwhen.core.seeds import choose_seed
from knowwhen.interop.code.user_file import names_code, split_reference
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

Submissions = Annotated[
    list[str],
    Argument(metavar="PATH...", help="Files (.py or .ipynb), or folders or zips of them."),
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
) -> None:
    """Grade a class's submissions.

    Each runs in a process of its own. That guards against accidents and is no sandbox: a
    submission can do whatever you can.
    """
    from knowwhen.classroom.gradebook import feedback, rows
    from knowwhen.classroom.gradebook.grades import grade_all
    from knowwhen.classroom.gradebook.marking import Marking
    from knowwhen.classroom.gradebook.submissions import find_submissions
    from knowwhen.interop.runs.runner import Runner

    if not name.isidentifier():
        raise ValueError(f"--name takes the name of a function or class, not {name!r}")
    episodes = None if episodes is None else count_up_to("--episodes", episodes)
    settings, seed = arguments.parse_pairs(options), choose_seed(seed)
    resolved = arguments.env_from(env, settings, gamma)
    game_file = split_reference(env)[0] if names_code(env) else None
    is_own = feedback.own_paths(game_file, csv, out)
    with TemporaryDirectory(prefix="knowwhen-", ignore_cleanup_errors=True) as scratch:
        found = find_submissions(submissions, name, Path(scratch), is_own)
        with Runner(timeout, jobs=jobs) as runner:
            if out:
                feedback.make_page_folder(out)
            _check_csv(csv, [env, *submissions, *(one.label for one in found.submissions)], out)
            output.outlast_readers()
            output.tell(f"seed {seed}")
            marking = Marking(env, settings, gamma, episodes, seed)
            book = grade_all(found, name, marking, runner, Path(scratch))
    entries = [rows.row_of(resolved, one) for one in book.grades]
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
