"""Runs each student's code on each question, and collects the grades."""

import inspect
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...core.progress import progress_bar
from ...interop.code.snapshot import Snapshot
from ...interop.code.user_file import names_code, split_reference
from ...interop.runs.job import Outcome
from ...interop.runs.runner import Request, Runner
from .calling import names_asked_for
from .choosing import defining_files, only_file, stated_file
from .marking import Marking, Run
from .question import Setting
from .student_code import StudentCode, fixed_order_of_sets
from .student_files import File
from .submissions import ClassReader, Student
from .verdict import Grade

_MOST_FATAL_CELLS = 3


class Plan(NamedTuple):
    """All that the teacher has stated about a homework.

    Attributes:
        file: The name of the file to load. With none, it is the one that defines what is asked for.
        row_for_each_file: Whether a student with several such files has each of them graded.
    """

    settings: Sequence[Setting]
    seed: int
    timeout: float
    file: str | None = None
    row_for_each_file: bool = False


class Submission(NamedTuple):
    """A student's file with its grade on each question. The file is None if none could be run."""

    student: Student
    file: File | None
    grades: Sequence[Grade]
    others: Sequence[File] = ()  # What else the student handed in, and is not graded.

    @property
    def label(self) -> str:
        return self.file.label if self.file else self.student.label

    @property
    def points(self) -> float | None:
        points = [grade.points for grade in self.grades if grade.points is not None]
        return total(points) if len(points) == len(self.grades) else None

    @property
    def out_of(self) -> float:
        return total([grade.setting.question.points for grade in self.grades])


class Gradebook(NamedTuple):
    plan: Plan
    submissions: list[Submission]
    litter: list[str]  # What was passed over as hidden, or as made by a tool.


def total(points: Sequence[float]) -> float:
    """The sum as a teacher would write it: 0.3 for 0.1 and 0.2, and 10 rather than 10.0."""
    added = round(math.fsum(points), 9)
    return int(added) if added.is_integer() else added


def grade_paths(
    plan: Plan, paths: Sequence[str], jobs: int | None = None, is_one_student: bool = False
) -> Gradebook:
    """Grade a class, or with `is_one_student` all that is at one path as one student's work."""
    with Runner(plan.timeout, jobs=jobs) as runner, runner.scratch_folder() as scratch:
        reader = ClassReader(Path(scratch), [*teachers_files(plan)], plan.file)
        students = [reader.read_student(*paths)] if is_one_student else reader.read_class(paths)
        to_load = [_files_to_load(student, plan) for student in students]
        chosen = [
            (
                student,
                file,
                [other for other in student.files if other.is_listed and other not in files],
            )
            for student, files in zip(students, to_load, strict=True)
            for file in files
        ]
        codes = {
            at: StudentCode(student, file, plan.seed)
            for at, (student, file, _) in enumerate(chosen)
            if isinstance(file, File)
        }
        questions = tuple(setting.question for setting in plan.settings)
        sent = Snapshot.of(questions).without_other_modules()
        with fixed_order_of_sets():
            by_question = [
                _grade_question(plan, sent, number, codes, runner)
                for number in range(len(questions))
            ]
    submissions = [
        Submission(student, file, [grades[at] for grades in by_question], others)
        if isinstance(file, File)
        else Submission(student, None, [Grade(setting, error=file) for setting in plan.settings])
        for at, (student, file, others) in enumerate(chosen)
    ]
    return Gradebook(plan, submissions, reader.litter)


def teachers_files(plan: Plan) -> Iterator[Path]:
    """The files of the questions and their games, which may lie in the class folder."""
    for question, *_ in plan.settings:
        if isinstance(question.game, str) and names_code(question.game):
            yield split_reference(question.game)[0]
        sources: list[Any] = [question.function, question.game, type(question.game)]
        for code in sources:
            with suppress(TypeError, OSError):  # It is not a function or a class from a file.
                yield Path(inspect.getfile(code))


def _files_to_load(student: Student, plan: Plan) -> Sequence[File | str]:
    """It holds the reason in place of a file, if there is none."""
    if student.problem:
        return [student.problem]
    try:
        if plan.file:
            return [stated_file(student, plan.file)]
        names = {name for setting in plan.settings for name in names_asked_for(setting.question)}
        files = defining_files(student, sorted(names))
        return files if plan.row_for_each_file else [only_file(files)]
    except LookupError as error:
        return [str(error)]


def _grade_question(
    plan: Plan, sent: Snapshot, number: int, codes: dict[int, StudentCode], runner: Runner
) -> dict[int, Grade]:
    """Each code's grade, under the same key. A notebook in `codes` loses its fatal cells."""
    setting = plan.settings[number]

    def run(label: str, seed: int, chosen: Sequence[int]) -> dict[int, Outcome]:
        requests = [Request(codes[at], Marking(sent, number, seed)) for at in chosen]
        with progress_bar(label, len(requests), bool(requests)) as show:
            return dict(zip(chosen, runner.run(requests, show), strict=True))

    name = setting.question.name
    first = run(f"grading {name}", plan.seed, [*codes])
    for _ in range(_MOST_FATAL_CELLS):
        fatal = {at: outcome.fatal_cell for at, outcome in first.items() if outcome.fatal_cell}
        codes |= {at: codes[at].without(cell) for at, cell in fatal.items()}
        first |= run(f"grading {name} without the cells that crash", plan.seed, [*fatal])
    sound = [at for at, outcome in first.items() if outcome.error is None]
    seeds = range(plan.seed + 1, plan.seed + setting.question.seeds)
    later = {seed: run(f"grading {name} with seed {seed}", seed, sound) for seed in seeds}
    again = run(f"grading {name} again", plan.seed, [at for at in sound if codes[at].may_vary])
    return {
        at: _grade(
            setting,
            outcome,
            {seed: outcomes[at] for seed, outcomes in later.items() if at in outcomes},
            again.get(at),
        )
        for at, outcome in first.items()
    }


def _grade(
    setting: Setting, first: Outcome, later: dict[int, Outcome], again: Outcome | None
) -> Grade:
    errors = [first.error] if first.error is not None else []
    errors += [f"with seed {seed}: {run.error}" for seed, run in later.items() if run.error]
    if errors:
        advice = "; --timeout SECONDS raises the limit" if "timed out after" in errors[0] else ""
        return Grade(setting, error=errors[0] + advice, notes=first.notes)
    runs: list[Run] = [outcome.result["run"] for outcome in (first, *later.values())]
    notes = [*_if_not_repeated(runs[0], again), *first.notes]
    notes += [note for run in runs for note in run.notes]
    return Grade(setting, runs, notes=[*dict.fromkeys(notes)])


def _if_not_repeated(first: Run, again: Outcome | None) -> Iterator[str]:
    def figures(run: Run) -> tuple[float | None, float | None]:
        value = run.in_the_env.value if run.in_the_env else None
        return value, run.tables.largest_error if run.tables else None

    if again and (again.error is not None or figures(again.result["run"]) != figures(first)):
        other = f"failed with {again.error}" if again.error else "gave another result"
        yield (
            f"this grade is not repeatable: a second run with the same seed {other}, so the code "
            "depends on something that the seed does not fix, such as the clock"
        )
