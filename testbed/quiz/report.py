"""Scores a model's replies, and reports the scores as tables, JSON and a page."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from ...agents.files import encoded, write_together
from ...core.text.replies import choice_in
from ...evaluation.intervals import win_rate_interval
from ...reports.export import to_json
from ...reports.pages import render
from ...reports.tables import Table
from .questions import VERSION, QuizQuestion
from .replies import Reply, advice_on_length

FORMAT_VERSION = 2  # Of report.json.
_MISTAKES_IN_A_TERMINAL, _QUOTED_IN_A_TERMINAL = 3, 200
_NOT_ASKED = Reply(failure="it was not asked, as the run stopped")


class Answer(NamedTuple):
    """A question with its reply, and the position of the reply's choice if it makes one."""

    question: QuizQuestion
    reply: Reply
    position: int | None

    @classmethod
    def of(cls, question: QuizQuestion, reply: Reply) -> "Answer":
        is_void = reply.failure or reply.refusal or reply.cut_off
        return cls(question, reply, None if is_void else choice_in(reply.text, question.choices))

    @property
    def choice(self) -> str | None:
        return None if self.position is None else self.question.choices[self.position]

    @property
    def regret(self) -> float:
        regrets = self.question.regrets
        return max(regrets) if self.position is None else regrets[self.position]

    @property
    def verdict(self) -> str:
        question, action = self.question, f"chooses [{self.choice}]"
        if self.reply.refusal:
            action = "refuses"
        elif self.position is None:
            action = "is cut off" if self.reply.cut_off else "names no choice"
        return (
            f"{question.task}, told as {question.story}: {action}, "
            f"should choose [{question.best}], which costs {self.regret:.3g}"
        )

    def as_dict(self) -> dict[str, Any]:
        entry = self.question._asdict() | self.reply._asdict()
        entry["reply"] = entry.pop("text")
        scored = {"choice": self.choice, "regret": self.regret, "score": float(self.regret == 0)}
        return entry | (dict.fromkeys(scored) if self.reply.failure else scored)


def best_constant_share(questions: Sequence[QuizQuestion]) -> float:
    """Returns the accuracy of giving one constant answer for each skill, such as "keep".

    Always taking the same position among the choices does no better, since the best choice's
    positions are spread exactly as its answers are.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for question in questions:
        counts[question.skill][question.answer] += 1
    return sum(max(count.values()) for count in counts.values()) / len(questions)


class Score(NamedTuple):
    """Accuracy, scaled to 0 for the best constant answer and 1 for best play, with its interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:z.2f} ({self.low:z.2f} to {self.high:z.2f})"


class Figures(NamedTuple):
    """The statistics of a group of answers. They are None if every request failed.

    Attributes:
        score: With a 95% interval. It is None too where one constant answer is always best.
        regret: The mean, in which a reply that makes no choice counts as the worst choice.
        best, invalid: The shares of replies that made the best choice, and that made none.
    """

    questions: int
    answered: int
    score: Score | None = None
    regret: float | None = None
    best: float | None = None
    invalid: float | None = None

    @classmethod
    def of(cls, answers: Sequence[Answer]) -> "Figures":
        asked, scored = len(answers), [answer for answer in answers if not answer.reply.failure]
        if not scored:
            return cls(asked, 0)
        right = sum(answer.regret == 0 for answer in scored)
        # The requests that failed may be the hard ones, so the interval allows for any answers.
        low = win_rate_interval(right, asked)[0]
        high = win_rate_interval(right + asked - len(scored), asked)[1]
        shares, score = (right / len(scored), low, high), None
        if (baseline := best_constant_share([answer.question for answer in answers])) < 1:
            score = Score(*((share - baseline) / (1 - baseline) for share in shares))
        regret = fmean(answer.regret for answer in scored)
        invalid = fmean(answer.position is None for answer in scored)
        return cls(asked, len(scored), score, regret, shares[0], invalid)

    def as_dict(self) -> dict[str, Any]:
        return self._asdict() | {"score": self.score and self.score._asdict()}

    def cells(self) -> list[str]:
        figures = (self.score, ""), (self.regret, ".3f"), (self.best, ".0%"), (self.invalid, ".0%")
        cells = ["none" if figure is None else format(figure, form) for figure, form in figures]
        return [*cells, f"{self.answered:,}"]


class QuizReport:
    """A model's scores by skill, level and task. `replies` is by prompt, and may lack some."""

    def __init__(
        self,
        model: str,
        params: Mapping[str, Any],
        questions: Sequence[QuizQuestion],
        replies: Mapping[str, Reply],
    ) -> None:
        self.model, self.params = model, params
        self.answers = [
            Answer.of(question, replies.get(question.prompt, _NOT_ASKED)) for question in questions
        ]
        self.skills = self._figures_by(lambda question: question.skill)
        self.skills["overall"] = Figures.of(self.answers)
        self.levels = self._figures_by(lambda question: f"{question.skill} {question.level}")
        self.tasks = self._figures_by(lambda question: question.task)
        self.tokens = sum((Counter(answer.reply.tokens) for answer in self.answers), Counter[str]())

    def _figures_by(self, key: Callable[[QuizQuestion], str]) -> dict[str, Figures]:
        groups = defaultdict(list)
        for answer in self.answers:
            groups[key(answer.question)].append(answer)
        return {name: Figures.of(group) for name, group in groups.items()}

    @property
    def failures(self) -> list[str]:
        causes = Counter(answer.reply.failure for answer in self.answers)
        return [
            f"{count:,} of {len(self.answers):,} questions are not scored: {cause}."
            for cause, count in causes.most_common()
            if cause
        ]

    @property
    def notes(self) -> list[str]:
        notes, replies = [], [answer.reply for answer in self.answers]
        if refused := sum(bool(reply.refusal) for reply in replies):
            notes.append(f"{refused:,} of {len(replies):,} questions were refused, and score 0.")
        if cut_off := sum(reply.cut_off for reply in replies):
            notes.append(
                f"{cut_off:,} of {len(replies):,} replies were cut off, and score 0. To ask only "
                f"those again, add --resume and {advice_on_length(self.params)}."
            )
        if counts := ", ".join(f"{count:,} {kind}" for kind, count in self.tokens.items()):
            notes.append(f"Tokens, as the server counted them: {counts}.")
        return notes

    @property
    def mistakes(self) -> list[Answer]:
        """The worst answer in each task, worst first. A wrong choice ranks above no choice."""
        wrong = [answer for answer in self.answers if answer.regret and not answer.reply.failure]
        worst: dict[str, Answer] = {}
        for answer in sorted(wrong, key=lambda answer: (answer.position is None, -answer.regret)):
            worst.setdefault(answer.question.task, answer)
        return [*worst.values()]

    def skills_table(self) -> Table:
        legend = (
            "A score is 0 for the best constant answer and 1 for best play, with its 95% interval. "
            "An invalid reply makes no choice, and has the worst choice's regret."
        )
        notes = [legend, *self.notes, *self.failures]
        return _table(f"Quiz {VERSION}: {self.model}", "skill", self.skills, notes)

    def levels_table(self) -> Table:
        return _table("Levels, of which 3 is the hardest", "level", self.levels)

    def tasks_table(self) -> Table:
        return _table("Tasks", "task", self.tasks)

    def mistakes_in_brief(self) -> list[str]:
        lines = []
        for mistake in self.mistakes[:_MISTAKES_IN_A_TERMINAL]:
            text = " ".join((mistake.reply.refusal or mistake.reply.text).split())
            if len(text) > _QUOTED_IN_A_TERMINAL:
                text = "..." + text[-_QUOTED_IN_A_TERMINAL:]
            lines += [f"{mistake.verdict}.", f'  It said: "{text}"']
        return ["Most costly mistakes:", *lines] if lines else []

    def as_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT_VERSION,
            "task_set": VERSION,
            "model": self.model,
            "params": self.params,
            "skills": {name: figures.as_dict() for name, figures in self.skills.items()},
            "levels": {name: figures.as_dict() for name, figures in self.levels.items()},
            "tasks": {name: figures.as_dict() for name, figures in self.tasks.items()},
            "tokens": dict(self.tokens),
            "failures": self.failures,
            "mistakes": [mistake.as_dict() for mistake in self.mistakes],
            "questions": [answer.as_dict() for answer in self.answers],
        }

    def write_into(self, folder: Path) -> None:
        page = render("testbed/quiz/report.html", title="knowwhen quiz", report=self)
        data = to_json(self.as_dict()) + "\n"
        write_together(
            {folder / "report.html": encoded(page), folder / "report.json": encoded(data)}
        )


def _table(title: str, kind: str, rows: Mapping[str, Figures], notes: Sequence[str] = ()) -> Table:
    headers = [kind, "score", "regret", "best", "invalid", "scored"]
    cells = [[name, *figures.cells()] for name, figures in rows.items()]
    return Table(title, headers, cells, notes=notes)
