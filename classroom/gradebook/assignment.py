"""`Assignment`: a homework's questions and points, as the teacher states them."""

import os
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from ...core.checks import number, whole_number
from ...evaluation.optimum import optimum_or_refusal
from ...interop.code.user_file import is_code_file
from .calling import check_parameters
from .grades import GradingPlan, grade_paths, teachers_files
from .outputs import Outputs
from .question import HomeworkQuestion, QuestionFunction, prepare_question
from .report import CheckReport, report_on
from .rows import STUDENT_COLUMNS, rows_of
from .student_code import is_being_graded

USUAL_TIMEOUT = 120
_OTHER_COLUMNS = *STUDENT_COLUMNS, "note", "error", "format", "stats"
Function = TypeVar("Function", bound=QuestionFunction)


class Assignment:
    """A homework whose questions are graded against the exact answer.

    Args:
        game: An id, a problem, an env, or what `from_table` makes.
        file: What each student hands in, as a `.py` or an `.ipynb`. A student with one file of code
            may have given it any name. By default it is the file that defines what is asked for.
        gamma: The discount, from 0 to 1. By default it is 1, which is none.
        options: The game's options, as `gym.make` takes them.
        seed: The first seed of each question. It is fixed, so that a check and a grade agree.
        timeout: The seconds that one question may take with one seed, with loading the code.

    Example:
        >>> homework = Assignment("MontyHall-v0", file="hw.py")
        >>> @homework.question(points=2)
        ... def switching(student, make_env, steps, seed):
        ...     return student.strategy
        >>> homework.check("hw.py")  # doctest: +SKIP
        Passed: 2 of 2 points.
    """

    def __init__(
        self,
        game: Any,
        *,
        file: str | None = None,
        gamma: float = 1.0,
        options: Mapping[str, Any] | None = None,
        seed: int = 0,
        timeout: float = USUAL_TIMEOUT,
    ) -> None:
        if file is not None and not (isinstance(file, str) and is_code_file(file)):
            raise ValueError(f"file must be the name of a .py or an .ipynb file, not {file!r}")
        self._game, self._file, self._options = game, file, dict(options or {})
        self._gamma, self._seed = number("gamma", gamma), whole_number("seed", seed, 0)
        self._timeout = number("timeout", timeout, 0.001, 1e6)
        self._questions: dict[str, HomeworkQuestion] = {}

    def question(
        self,
        *,
        points: float = 1,
        tolerance: float | None = None,
        regret: float | None = None,
        policy: Any = None,
        horizon: int | None = None,
        steps: int | None = None,
        seeds: int = 1,
        episodes: int | None = None,
        game: Any = None,
        gamma: float | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Callable[[Function], Function]:
        """Return a decorator that adds a `function(student, make_env, steps, seed)` as a question.

        The function is given a student's module. It returns a policy, a Q-table, or a dict with any
        of "values", "action_values" and "policy". Its name is the question's column, and a later
        question of the same name replaces it.

        Args:
            points: What a right answer earns. Any other earns 0.
            tolerance: How far a value may be from the key. By default a planner's values pass if
                one more sweep would move none by more than 0.001 of the largest reward, and a table
                that was learned from play is not judged.
            regret: How far the policy's value may fall short of the best, on average over the
                seeds. By default play must be best, unless values are judged.
            policy: Ask for the values of this policy, as in `solve`.
            horizon: Ask for the values after this many sweeps from zero, as in `solve`.
            steps: The budget of all envs from `make_env` together. By default it is 100,000.
            seeds: How often to run it, each time with another seed.
            episodes: How many to simulate, for a policy that cannot be graded exactly.
            game, gamma, options: Override the assignment's, for this question.
        """
        inherited_options = self._options if game is None else {}

        def add(function: Function) -> Function:
            name = getattr(function, "__name__", "")
            if not name.isidentifier() or name in _OTHER_COLUMNS:
                raise ValueError(
                    f"a question's column has the name of its function, which cannot be {name!r}"
                )
            check_parameters("question", name, function)
            self._questions[name] = HomeworkQuestion(
                name,
                function,
                self._game if game is None else game,
                inherited_options | dict(options or {}),
                self._gamma if gamma is None else gamma,
                points=points,
                tolerance=tolerance,
                regret=regret,
                policy=policy,
                horizon=horizon,
                steps=steps,
                seeds=seeds,
                episodes=episodes,
            )
            return function

        return add

    def check(self, path: str | PathLike[str] | None = None) -> CheckReport:
        """Grade one student's work, for that student. The report shows none of the answer key.

        Args:
            path: Their file, folder or zip. By default the assignment's `file` in this folder.

        Returns:
            A report with `passed`, `points`, `out_of` and a list of `hints`. It prints them all.
        """
        if is_being_graded():  # A notebook that checks itself would otherwise do so without end.
            return CheckReport(True, 0, 0, ["A check is skipped in code that is being graded."])
        book = grade_paths(self.plan(), [os.fspath(path or self._file or ".")], is_one_student=True)
        return report_on(book.submissions[0])

    def grade(
        self,
        *paths: str | PathLike[str],
        csv: str | PathLike[str] | None = None,
        out: str | PathLike[str] | None = None,
        jobs: int | None = None,
    ) -> list[dict[str, Any]]:
        """Grade a class. This guards against accidents, and is no sandbox.

        Args:
            paths: The class's folder or zip, or several paths that are each a student's.
            csv: Also write the rows to this file.
            out: Write a page of feedback for each student into this folder.
            jobs: How many runs go on at a time. By default, one per core.

        Returns:
            A row for each student, with `student`, `id`, `late`, `points`, the points of each
            question under its name, `note` and `error`. `pandas.DataFrame` takes them.
        """
        if not paths:
            raise TypeError("grade needs the class's folder or zip")
        plan, submissions = self.plan(), [os.fspath(path) for path in paths]
        outputs = Outputs(Path(csv) if csv else None, Path(out) if out else None)
        outputs.prepare(submissions, teachers_files(plan))
        book = grade_paths(plan, submissions, jobs)
        outputs.write(book)
        return rows_of(book)

    def plan(self) -> GradingPlan:
        """Solve each question's game, and refuse a question that could not be judged.

        :meta private:
        """
        if not self._questions:
            raise ValueError("the assignment has no questions; add one with its question decorator")
        questions = [prepare_question(question) for question in self._questions.values()]
        for question, resolved, _ in questions:
            needs_optimum = question.tolerance is None or question.regret is not None
            refusal = needs_optimum and question.is_about_best_play and optimum_or_refusal(resolved)
            if isinstance(refusal, ValueError):
                raise ValueError(
                    f"the question {question.name} cannot be judged, as the best value of "
                    f"{resolved.game} is not known: {refusal}"
                )
        return GradingPlan(questions, self._seed, self._timeout, self._file)
