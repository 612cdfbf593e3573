"""Runs each student's code on each question, and collects the grades."""

import inspect
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...core.progress import progress_bar
from ...interop.code.snapshot import CodeSnapshot
from ...interop.code.user_file import names_code, split_reference
from ...interop.runs.job import JobOutcome
from ...interop.runs.runner import Request, Runner
from .calling import required_names
from .choosing import defining_files, only_file, stated_file
from .marking import GradedRun, Marking
from .question import PreparedQuestion
from .student_code import StudentCode, fixed_hash_seed
from .student_files import StudentFile
from .submissions import ClassReader, Student
from .verdict import Grade

_MOST_FATAL_CELLS = 3


class GradingPlan(NamedTuple):
    """A homework that is ready to be graded.

    Attributes:
        file: The name of the file to load. With none, it is the one that defines what is asked for.
        row_for_each_file: Whether a student with several such files has each of them graded.
    """

    questions: Sequence[PreparedQuestion]
    seed: int
    timeout: float
    file: str | None = None
    row_for_each_file: bool = False


class Submission(NamedTuple):
    """A student's file with its grade on each question. The file is None if none could be run."""

    student: Student
    file: StudentFile | None
    grades: list[Grade]
    others: Sequence[StudentFile] = ()  # What else the student handed in, and is not graded.

    @property
    def label(self) -> str:
        return self.file.label if self.file else self.student.label

    @property
    def points(self) -> float | None:
        points = [grade.points for grade in self.grades if grade.points is not None]
        return _total(points) if len(points) == len(self.grades) else None

    @property
    def out_of(self) -> float:
        return _total([grade.question.points for grade in self.grades])

    @property
    def passed(self) -> bool | None:
        """Whether every question passed, or None if one could not be judged."""
        verdicts = [grade.passed for grade in self.grades]
        return None if None in verdicts else all(verdicts)

    @property
    def run_notes(self) -> list[str]:
        """The notes from running the code on all questions, without repeats."""
        return [*dict.fromkeys(note for grade in self.grades for note in grade.notes)]


class Gradebook(NamedTuple):
    plan: GradingPlan
    submissions: list[Submission]
    ignored: list[str]  # The paths that are hidden, or were made by a tool.


def _total(points: Sequence[float]) -> float:
    """Sums points as a teacher would: 0.3 for 0.1 and 0.2, and 10 rather than 10.0."""
    added = round(math.fsum(points), 9)
    return int(added) if added.is_integer() else added


def grade_paths(
    plan: GradingPlan, paths: Sequence[str], jobs: int | None = None, is_one_student: bool = False
) -> Gradebook:
    """Grades a class. With `is_one_student`, everything at the one path is one student's work."""
    with Runner(plan.timeout, jobs=jobs) as runner, runner.scratch_folder() as scratch:
        reader = ClassReader(Path(scratch), [*teachers_files(plan)], plan.file)
        students = [reader.read_student(*paths)] if is_one_student else reader.read_class(paths)
        submissions = [entry for student in students for entry in _submissions_of(student, plan)]
        codes = {
            index: StudentCode(student, file, plan.seed)
            for index, (student, file, *_) in enumerate(submissions)
            if file
        }
        questions = tuple(prepared.question for prepared in plan.questions)
        snapshot = CodeSnapshot.of(questions, with_others=False)
        with fixed_hash_seed():
            for number in range(len(questions)):
                for index, grade in _grade_question(plan, snapshot, number, codes, runner):
                    submissions[index].grades.append(grade)
    return Gradebook(plan, submissions, reader.ignored)


def teachers_files(plan: GradingPlan) -> Iterator[Path]:
    """Yields the files that define the questions and games, which may lie in the class folder."""
    for question, *_ in plan.questions:
        if isinstance(question.game, str) and names_code(question.game):
            yield split_reference(question.game)[0]
        sources: list[Any] = [question.function, question.game, type(question.game)]
        for code in sources:
            with suppress(TypeError, OSError):  # It is not a function or a class from a file.
                yield Path(inspect.getfile(code))


def _submissions_of(student: Student, plan: GradingPlan) -> list[Submission]:
    """Returns an ungraded submission for each file to run, or a failed one if there is none."""
    try:
        if student.problem:
            raise LookupError(student.problem)
        if plan.file:
            files = [stated_file(student, plan.file)]
        else:
            names = {name for question, *_ in plan.questions for name in required_names(question)}
            files = defining_files(student, sorted(names))
            files = files if plan.row_for_each_file else [only_file(files)]
    except LookupError as error:
        failures = [Grade(prepared, error=str(error)) for prepared in plan.questions]
        return [Submission(student, None, failures)]
    others = [file for file in student.files if file.is_listed and file not in files]
    return [Submission(student, file, [], others) for file in files]


def _grade_question(
    plan: GradingPlan,
    questions: CodeSnapshot,
    number: int,
    codes: dict[int, StudentCode],
    runner: Runner,
) -> Iterator[tuple[int, Grade]]:
    """Runs all the code on one question, and yields each key of `codes` with its grade.

    A notebook whose cell kills the process is replaced in `codes` by one without that cell.
    """
    prepared = plan.questions[number]

    def run(label: str, seed: int, keys: Sequence[int]) -> dict[int, JobOutcome]:
        requests = [Request(codes[key], Marking(questions, number, seed)) for key in keys]
        title = f"grading {prepared.question.name}{label}"
        with progress_bar(title, len(requests), bool(requests)) as show:
            return dict(zip(keys, runner.run(requests, show), strict=True))

    first = run("", plan.seed, [*codes])
    for _ in range(_MOST_FATAL_CELLS):
        fatal = {key: outcome.fatal_cell for key, outcome in first.items() if outcome.fatal_cell}
        codes |= {key: codes[key].without(cell) for key, cell in fatal.items()}
        first |= run(" without the cells that crash", plan.seed, [*fatal])
    working = [key for key, outcome in first.items() if outcome.error is None]
    seeds = range(plan.seed + 1, plan.seed + prepared.question.seeds)
    by_seed = {seed: run(f" with seed {seed}", seed, working) for seed in seeds}
    repeats = run(" again", plan.seed, [key for key in working if codes[key].may_be_unrepeatable])
    for key, outcome in first.items():
        later = {seed: outcomes[key] for seed, outcomes in by_seed.items() if key in outcomes}
        yield key, _grade(prepared, outcome, later, repeats.get(key))


def _grade(
    prepared: PreparedQuestion,
    first: JobOutcome,
    later: dict[int, JobOutcome],
    repeat: JobOutcome | None,
) -> Grade:
    """Combines the outcomes of the first seed, of later seeds, and of any repeat of the first."""
    errors = [first.error] if first.error is not None else []
    errors += [f"with seed {seed}: {run.error}" for seed, run in later.items() if run.error]
    if errors:
        advice = "; --timeout SECONDS raises the limit" if "timed out after" in errors[0] else ""
        return Grade(prepared, error=errors[0] + advice, notes=first.notes)
    runs: list[GradedRun] = [outcome.result["run"] for outcome in (first, *later.values())]
    notes = [*first.notes, *(note for run in runs for note in run.notes)]
    if repeat and (repeat.error is not None or repeat.result["run"].figures != runs[0].figures):
        difference = f"failed with {repeat.error}" if repeat.error else "gave another result"
        warning = (
            f"this grade is not repeatable: a second run with the same seed {difference}, so the "
            "code depends on something that the seed does not fix, such as the clock"
        )
        notes.insert(0, warning)
    return Grade(prepared, runs, notes=notes)
