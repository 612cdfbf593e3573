"""`knowwhen grade`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from knowwhen.core.checks import count_up_to
from knowwhen.core.seeds import MOST_SEEDS, choose_seed
from knowwhen.interop.code.printing import prints_to_stderr
from knowwhen.interop.code.user_file import UserFile, names_code, split_reference
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

if TYPE_CHECKING:
    from knowwhen.classroom.gradebook.question import HomeworkQuestion

Homework = Annotated[
    str,
    Argument(
        metavar="HOMEWORK",
        help="An Assignment, as file.py:name. Or a game, as MontyHall-v0 or file.py:Class.",
    ),
]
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
    homework: Homework,
    submissions: Submissions,
    name: Annotated[
        str | None,
        Option(help="The function or class to grade in each file. By default, strategy."),
    ] = None,
    options: arguments.Options = None,
    timeout: Annotated[
        float | None, Option(help="Seconds that one run may take, with loading. By default, 120.")
    ] = None,
    episodes: Annotated[
        int | None,
        arguments.episodes_option("Simulate this many if a policy has no exact value."),
    ] = None,
    seed: Annotated[
        int | None, Option(help="The random seed. By default the assignment's, or a fresh one.")
    ] = None,
    gamma: arguments.Gamma = 1.0,
    jobs: arguments.Jobs = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write a page of feedback for each student.")
    ] = None,
    as_json: arguments.Json = False,
    csv: arguments.Csv = None,
    gradescope: Annotated[
        Path | None,
        Option(metavar="FILE", help="Take PATH as one student's, and write Gradescope's results."),
    ] = None,
    learner: Learner = None,
    adapter: Adapter = None,
    steps: Annotated[
        int | None,
        Option(
            parser=arguments.count,
            metavar="COUNT",
            help="The budget of each run of a learner. By default, 100,000.",
        ),
    ] = None,
    seeds: Annotated[
        int | None, Option(help="Run each learner this often, with the seeds from --seed on.")
    ] = None,
) -> None:
    """Grade a class on an assignment, or on one strategy, learner or planner.

    Each submission runs in a process of its own. That guards against accidents and is no sandbox: a
    submission can do whatever you can.
    """
    from knowwhen.classroom.gradebook.assignment import USUAL_TIMEOUT, Assignment
    from knowwhen.classroom.gradebook.grades import GradingPlan, grade_paths, teachers_files
    from knowwhen.classroom.gradebook.outputs import Outputs
    from knowwhen.classroom.gradebook.question import prepare_question
    from knowwhen.classroom.gradebook.rows import rows_of
    from knowwhen.classroom.gradebook.summary import closing_lines, table_of

    if gradescope and len(submissions) > 1:
        raise ValueError("--gradescope takes one student's submission, as one path")
    flags: dict[str, Any] = {"name": name, "learner": learner, "adapter": adapter}
    flags |= {"steps": steps, "seeds": seeds, "episodes": episodes}
    if names_code(homework) and isinstance(assignment := _loaded(homework), Assignment):
        flags |= {"set": options, "gamma": None if gamma == 1 else gamma}
        if given := [f"--{flag}" for flag, value in flags.items() if value is not None]:
            raise ValueError(
                f"an assignment states its own questions; leave out {', '.join(given)}"
            )
        with prints_to_stderr():
            plan = assignment.plan()
    else:
        question = _question_from(homework, arguments.parse_pairs(options), gamma, **flags)
        plan = GradingPlan(
            [prepare_question(question)], choose_seed(seed), USUAL_TIMEOUT, None, not gradescope
        )
    plan = plan._replace(
        seed=plan.seed if seed is None else choose_seed(seed),
        timeout=plan.timeout if timeout is None else timeout,
    )
    outputs = Outputs(csv, out, gradescope)
    outputs.prepare(submissions, teachers_files(plan))
    output.ignore_closed_pipes()
    output.tell(f"seed {plan.seed}")
    book = grade_paths(plan, submissions, jobs, is_one_student=bool(gradescope))
    try:
        if as_json:
            output.print_json(rows_of(book))
        else:
            output.show(table_of(book))
    finally:  # The files are written even if printing fails, and the reverse.
        try:
            outputs.write(book)
        finally:
            print("\n".join(closing_lines(book)), file=sys.stderr if as_json else sys.stdout)


def _question_from(
    game: str,
    options: dict[str, Any],
    gamma: float,
    name: str | None,
    learner: str | None,
    adapter: str | None,
    steps: int | None,
    seeds: int | None,
    episodes: int | None,
) -> "HomeworkQuestion":
    """Builds a question from the flags, for homework that is a game and not an `Assignment`."""
    from knowwhen.classroom.gradebook.calling import check_parameters
    from knowwhen.classroom.gradebook.question import HomeworkQuestion

    for flag, given in ("--name", name), ("--learner", learner):
        if given is not None and not given.isidentifier():
            raise ValueError(f"{flag} takes the name of a function or class, not {given!r}")
    if sum(given is not None for given in (name, learner, adapter)) > 1:
        raise ValueError("give only one of --name, --learner and --adapter")
    is_strategy, function = learner is None and adapter is None, None
    if is_strategy and (steps is not None or seeds is not None):
        raise ValueError("--steps and --seeds are for --learner or --adapter")
    if adapter is not None:
        if not names_code(adapter):
            raise ValueError(f"--adapter takes a function as in harness.py:run, not {adapter!r}")
        name, function = split_reference(adapter)[1], _loaded(adapter)
        check_parameters("adapter", name, function)
    return HomeworkQuestion(
        learner or name or "strategy",
        function,
        game,
        options,
        gamma,
        steps=None if steps is None else count_up_to("--steps", steps),
        seeds=1 if seeds is None else count_up_to("--seeds", seeds, MOST_SEEDS),
        episodes=None if episodes is None else count_up_to("--episodes", episodes),
        is_strategy=is_strategy,
    )


def _loaded(reference: str) -> Any:
    """Returns the object that a teacher's "file.py:name" refers to."""
    path, name = split_reference(reference)
    file = UserFile(path)
    with prints_to_stderr(), file.modules.active():
        loaded = file.load(name)
    file.modules.share()  # Its functions may import as they run.
    return loaded


if __name__ == "__main__":
    launch(grade)
