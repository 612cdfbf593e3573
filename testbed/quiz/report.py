"""The scores that a model's replies add up to, as tables, JSON and a page."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from ...agents.files import encoded, write_together
from ...core.text.replies import choice_in
from ...core.text.stories import CLASSIC
from ...evaluation.intervals import mean_interval
from ...reports.export import to_json
from ...reports.pages import render
from ...reports.tables import Table
from .client import Reply
from .tasks import VERSION, Question

FORMAT_VERSION = 1  # Of report.json.
_MISTAKES_IN_A_TERMINAL, _QUOTED_IN_A_TERMINAL = 3, 200


class Answer(NamedTuple):
    """A whole reply to a question. `place` is that of the choice that it names, if it names one."""

    question: Question
    reply: str
    place: int | None

    @property
    def choice(self) -> str | None:
        return None if self.place is None else self.question.choices[self.place]

    @property
    def regret(self) -> float:
        regrets = self.question.regrets
        return max(regrets) if self.place is None else regrets[self.place]

    @property
    def score(self) -> float:
        return _score(self.question, self.regret)

    @property
    def verdict(self) -> str:
        question = self.question
        deed = "names no choice" if self.place is None else f"chooses [{self.choice}]"
        return (
            f"{question.task.name}, told as {question.story}: {deed}, "
            f"should choose [{question.best}], which costs {self.regret:.3g}"
        )


def _score(question: Question, regret: float) -> float:
    """1 for a best move, and 0 for what a random choice loses on average."""
    return 1 - regret / fmean(question.regrets)


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:z.2f} ({self.low:z.2f} to {self.high:z.2f})"


def _estimate(
    answers: Iterable[Answer],
    measure: Callable[[list[Answer]], float | None],
    bounds: tuple[float, float],
    missing: float,
) -> Estimate | None:
    """A mean over decisions, as the tellings of one are not independent.

    The tasks are the same for every model, so only the spread within a task is noise. The
    share of answers that is `missing` may be the hard ones, so it counts as anywhere in `bounds`.
    """
    by_decision = defaultdict(list)
    for answer in answers:
        by_decision[answer.question.task.name, answer.question.decision].append(answer)
    by_task = defaultdict(list)
    for (task, _), tellings in by_decision.items():
        if (value := measure(tellings)) is not None:
            by_task[task].append(value)
    if not (values := [value for task in by_task.values() for value in task]):
        return None
    if not (freedom := len(values) - len(by_task)):
        return Estimate(fmean(values), *bounds)
    squares = sum((value - fmean(task)) ** 2 for task in by_task.values() for value in task)
    ends = mean_interval(fmean(values), squares / freedom, len(values), bounds)
    low, high = (end + missing * (bound - end) for end, bound in zip(ends, bounds, strict=True))
    return Estimate(fmean(values), low, high)


def _mean_score(answers: Sequence[Answer]) -> float | None:
    return fmean(answer.score for answer in answers) if answers else None


def _gap(tellings: list[Answer]) -> float | None:
    classic, disguised = (
        _mean_score([one for one in tellings if (one.question.story == CLASSIC.name) == wanted])
        for wanted in (True, False)
    )
    return None if classic is None or disguised is None else classic - disguised


class Figures(NamedTuple):
    """Of the answers to some questions. Without any answer, the figures are None.

    Attributes:
        gap: The score in classic tellings, less that in disguised ones.
        best, famous, invalid: The shares of answers that were best, famous, or named no choice.
    """

    questions: int
    answered: int
    score: Estimate | None = None
    gap: Estimate | None = None
    best: float | None = None
    famous: float | None = None
    invalid: float | None = None

    @classmethod
    def of(cls, questions: Sequence[Question], answers: Sequence[Answer]) -> "Figures":
        if not answers:
            return cls(len(questions), 0)
        lowest = min(_score(question, max(question.regrets)) for question in questions)
        missing = 1 - len(answers) / len(questions)
        return cls(
            len(questions),
            len(answers),
            _estimate(answers, _mean_score, (lowest, 1), missing),
            _estimate(answers, _gap, (lowest - 1, 1 - lowest), missing),
            fmean(answer.regret == 0 for answer in answers),
            fmean(answer.place == answer.question.famous for answer in answers),
            fmean(answer.place is None for answer in answers),
        )

    def as_dict(self) -> dict[str, Any]:
        return {
            name: figure._asdict() if isinstance(figure, Estimate) else figure
            for name, figure in self._asdict().items()
        }

    def cells(self, *names: str) -> list[str]:
        figures = (getattr(self, name) for name in names)
        return [f"{one:.0%}" if isinstance(one, float) else str(one or "none") for one in figures]


@dataclass(frozen=True)
class QuizReport:
    """A model's replies, by prompt, and what they come to. A question may have none."""

    model: str
    params: Mapping[str, Any]
    questions: Sequence[Question]
    replies: Mapping[str, Reply]

    def _reply_to(self, question: Question) -> Reply:
        return self.replies.get(question.prompt, Reply("", "it was not asked, as the run stopped"))

    def _answers_to(self, questions: Sequence[Question]) -> list[Answer]:
        return [
            Answer(question, reply.text, choice_in(reply.text, question.choices))
            for question in questions
            if not (reply := self._reply_to(question)).failure
        ]

    def _figures_by(self, key: Callable[[Question], str]) -> dict[str, Figures]:
        groups = defaultdict(list)
        for question in self.questions:
            groups[key(question)].append(question)
        return {name: Figures.of(group, self._answers_to(group)) for name, group in groups.items()}

    @property
    def skills(self) -> dict[str, Figures]:
        overall = self._figures_by(lambda question: "overall")
        return self._figures_by(lambda question: question.task.skill) | overall

    @property
    def tasks(self) -> dict[str, Figures]:
        return self._figures_by(lambda question: question.task.name)

    @property
    def failures(self) -> list[str]:
        causes = Counter(self._reply_to(question).failure for question in self.questions)
        return [
            f"{count:,} of {len(self.questions):,} questions are not scored: {cause}."
            for cause, count in causes.most_common()
            if cause
        ]

    @property
    def mistakes(self) -> list[Answer]:
        """The worst of each task, worst first. A wrong choice tells more than none does."""
        worst: dict[str, Answer] = {}
        answers = self._answers_to(self.questions)
        for answer in sorted(answers, key=lambda one: (one.place is None, one.score, -one.regret)):
            if answer.regret:
                worst.setdefault(answer.question.task.name, answer)
        return sorted(worst.values(), key=lambda one: (one.place is None, -one.regret))

    def skills_table(self) -> Table:
        rows = [
            [name, *figures.cells("score", "gap", "best", "invalid"), f"{figures.answered:,}"]
            for name, figures in self.skills.items()
        ]
        legend = (
            "A score is 0 for random play and 1 for best play, with its 95% interval. The gap is "
            "the score in classic tellings less that in disguised ones. An invalid reply names no "
            "choice, and counts as the worst."
        )
        headers = ["skill", "score", "gap", "best", "invalid", "scored"]
        return Table(f"Quiz {VERSION}: {self.model}", headers, rows, notes=[legend, *self.failures])

    def tasks_table(self) -> Table:
        tasks = {question.task.name: question.task for question in self.questions}
        rows = [
            [
                name,
                tasks[name].skill,
                "right" if tasks[name].famous_is_right else "wrong",
                *figures.cells("famous", "best", "invalid"),
            ]
            for name, figures in self.tasks.items()
        ]
        headers = ["task", "skill", "famous answer", "gave it", "best move", "invalid"]
        return Table("Tasks", headers, rows, words=3)

    def mistakes_in_brief(self) -> list[str]:
        lines = []
        for mistake in self.mistakes[:_MISTAKES_IN_A_TERMINAL]:
            said = " ".join(mistake.reply.split())
            said = "..." * (len(said) > _QUOTED_IN_A_TERMINAL) + said[-_QUOTED_IN_A_TERMINAL:]
            lines += [f"{mistake.verdict}.", f'  It said: "{said}"']
        return ["Most costly mistakes:", *lines] if lines else []

    def as_dict(self) -> dict[str, Any]:
        def entry(question: Question) -> dict[str, Any]:
            reply, answers = self._reply_to(question), self._answers_to([question])
            scored = {
                name: getattr(answers[0], name) if answers else None
                for name in ("choice", "regret", "score")
            }
            asked = question._asdict() | {"task": question.task.name}
            asked["famous"] = question.choices[question.famous]
            return asked | {"reply": reply.text, "failure": reply.failure} | scored

        return {
            "format": FORMAT_VERSION,
            "task_set": VERSION,
            "model": self.model,
            "params": self.params,
            "skills": {name: figures.as_dict() for name, figures in self.skills.items()},
            "tasks": {name: figures.as_dict() for name, figures in self.tasks.items()},
            "failures": self.failures,
            "mistakes": [entry(mistake.question) for mistake in self.mistakes],
            "questions": [entry(question) for question in self.questions],
        }

    def write_into(self, folder: Path) -> None:
        page = render("testbed/quiz/report.html", title="knowwhen quiz", report=self)
        data = to_json(self.as_dict()) + "\n"
        write_together(
            {folder / "report.html": encoded(page), folder / "report.json": encoded(data)}
        )
