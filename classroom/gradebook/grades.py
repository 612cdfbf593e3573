"""A class's submissions in, a grade for each out."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...agents.progress import progress_bar
from ...evaluation.mistakes import Mistake
from ...evaluation.result import Result
from ...interop.code.user_file import is_code_file
from ...interop.runs.job import Outcome
from ...interop.runs.runner import Request, Runner
from ...interop.runs.sent_code import FileCode
from ..kwik.audit import Audit
from .marking import Marking


class Grade(NamedTuple):
    """Either an error or a result."""

    path: str  # As it was given.
    error: str | None
    result: Result | None = None
    mistakes: Sequence[Mistake] = ()
    audit: Audit | None = None


def grade_all(paths: Sequence[str], name: str, marking: Marking, runner: Runner) -> list[Grade]:
    grades, requests = {}, {}
    for path in paths:
        try:
            code = _code_at(path, name)
            requests[path] = Request(code, marking, code.folder)
        except OSError as error:
            grades[path] = Grade(path, error.strerror or str(error))
    with progress_bar("grading", len(requests), True) as show:
        outcomes = runner.run(list(requests.values()), show)
    grades |= {path: _grade(path, one) for path, one in zip(requests, outcomes, strict=True)}
    return [grades[path] for path in paths]


def _code_at(path: str, name: str) -> FileCode:
    if os.path.isdir(path):
        raise FileNotFoundError("there is no .py or .ipynb file in this folder")
    if os.path.exists(path) and not is_code_file(path):
        raise FileNotFoundError("this is not a .py or .ipynb file")
    return FileCode(Path(path).resolve(), name)


def _grade(path: str, outcome: Outcome) -> Grade:
    if outcome.error is not None:
        return Grade(path, outcome.error)
    marks = outcome.result
    mistakes = [Mistake(**one) for one in marks["mistakes"]]
    audit = Audit(**marks["audit"]) if "audit" in marks else None
    return Grade(path, None, Result(**marks["result"]), mistakes, audit)
