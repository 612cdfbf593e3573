"""`knowwhen grade`"""

import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from knowwhen.agents.files import write_text
from knowwhen.core.checks import count_up_to
from knowwhen.core.seeds import choose_seed
from knowwhen.evaluation.result import Result
from knowwhen.interop.code.user_file import names_code, split_reference
from knowwhen.reports.export import write_csv
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

if TYPE_CHECKING:
    from knowwhen.classroom.gradebook.grades import Grade
    from knowwhen.interop.envs.resolved import ResolvedEnv

Submissions = Annotated[
    list[str], Argument(metavar="PATH...", help="Files (.py or .ipynb), or folders of them.")
]


def grade(
    env: arguments.Env,
    submissions: Submissions,
    name: Annotated[str, Option(help="The function or class to grade in each file.")] = "strategy",
    options: arguments.Options = None,
    timeout: arguments.Timeout = 30,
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
    from knowwhen.classroom.gradebook.feedback import feedback_page, page_names
    from knowwhen.classroom.gradebook.grades import grade_all
    from knowwhen.classroom.gradebook.marking import Marking
    from knowwhen.classroom.gradebook.submissions import find_submissions
    from knowwhen.interop.runs.runner import Runner
    from knowwhen.interop.runs.store import prepare_folder

    if not name.isidentifier():
        raise ValueError(f"--name takes the name of a function or class, not {name!r}")
    episodes = None if episodes is None else count_up_to("--episodes", episodes)
    settings, seed = arguments.parse_pairs(options), choose_seed(seed)
    resolved = arguments.env_from(env, settings, gamma)
    own_files = [split_reference(env)[0]] if names_code(env) else []
    paths = find_submissions(submissions, name, own_files + ([out.resolve()] if out else []))
    pages = page_names(paths)
    with Runner(timeout, jobs=jobs) as runner:
        if out:
            prepare_folder(out, pages)
        arguments.check_outputs(csv, inputs=[env, *paths])
        output.outlast_readers()
        output.tell(f"seed {seed}")
        grades = grade_all(paths, name, Marking(env, settings, gamma, episodes, seed), runner)
    entries = [_entry(resolved, one) for one in grades]
    if as_json:
        output.print_json(entries)
    else:
        _print_grades(resolved, grades)
    if csv:
        write_csv(csv, entries)
    if out:
        for page, one in zip(pages, grades, strict=True):
            write_text(out / page, feedback_page(one, str(resolved)))
        output.tell(f"The feedback is in {out}{os.sep}.")


def _entry(resolved: "ResolvedEnv", grade: "Grade") -> dict[str, Any]:
    blank: dict[str, Any] = dict.fromkeys(one.name for one in fields(Result)) | {"stats": {}}
    entry = output.entry(resolved, grade.path, grade.result)
    audit = {"audit": asdict(grade.audit)} if grade.audit else {}
    return {"agent": grade.path, "error": grade.error, **blank, **entry, **audit}


def _print_grades(resolved: "ResolvedEnv", grades: list["Grade"]) -> None:
    from knowwhen.evaluation.optimum import known_optimum

    rows, remarks = [], []
    for one in grades:
        result = one.result
        if result is None:
            rows.append([one.path, "error", "", ""])
            remarks.append(f"{one.path}: {one.error}")
            continue
        digits = 6 if result.exact else 4
        regret = "" if result.regret is None else f"{result.regret:.{digits}f}"
        rows.append([one.path, f"{result.value:.{digits}f}", output.interval(result), regret])
        said = [
            result.reason and f"simulated over {result.episodes:,} episodes, as {result.reason}",
            f"the KWIK audit {one.audit.verdict}" if one.audit else None,
            result.note,
        ]
        if any(said):
            remarks.append(f"{one.path}: {'; '.join(filter(None, said))}")
    best = known_optimum(resolved)
    title = f"{resolved}: the optimum is {'not known' if best is None else f'{best:.6f}'}"
    output.print_table(title, ["submission", "value", "95% interval", "regret"], rows)
    for remark in remarks:
        print("".join(one if one.isprintable() else " " for one in remark))


if __name__ == "__main__":
    launch(grade)
