"""Generates the questions of the quiz and of exports: draws a game, solves it, asks a decision."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import count, cycle, islice, product
from random import Random
from typing import NamedTuple

from ...core.text.stories import Telling
from ...core.text.text_game import Situation
from .disguises import QUIZ_STORIES
from .solved_game import SolvedGame
from .tasks import TASKS, Options, QuizTask

VERSION = 2  # Any change to a prompt of the quiz takes a new one, as scores would not compare.
QUESTIONS_PER_LEVEL = 54  # Enough that best play's interval for a skill is narrower than 0.05.
_BLOCK = 6  # In each block of questions, every answer and position is best equally often.
_QUIZ_HAS_ONE_GAME_IN = 4  # Exports use only the other games.
_EXPORTED_PER_GAME = 8  # At most, with each answer. Solving costs far more than asking.


class QuizQuestion(NamedTuple):
    """One decision in a game, as a prompt with its choices.

    Attributes:
        problem: An id for the game and what the player knows, which is the same in any story.
        regrets: What each of the `choices` loses against best play.
        answer: What the best choice does, such as "keep".
    """

    skill: str
    level: int
    task: str
    problem: str
    game: str
    story: str
    choices: list[str]
    regrets: list[float]
    prompt: str
    answer: str

    @property
    def best(self) -> str:
        return self.choices[self.regrets.index(0)]


def quiz_questions(skills: Sequence[str], levels: Sequence[int]) -> list[QuizQuestion]:
    """Returns the quiz's questions, which are the same for everyone."""
    streams = (_QuestionStream(*pair, seed=None) for pair in product(skills, levels))
    return [question for stream in streams for question in islice(stream, QUESTIONS_PER_LEVEL)]


def export_questions(
    skills: Sequence[str], levels: Sequence[int], seed: int
) -> Iterator[QuizQuestion]:
    """Yields endless questions from games that the quiz never uses, a level at a time in turn."""
    streams = [
        iter(_QuestionStream(skill, level, seed)) for skill, level in product(skills, levels)
    ]
    return map(next, cycle(streams))


def _digest(*facts: object) -> str:
    return hashlib.blake2b(repr(facts).encode(), digest_size=8).hexdigest()


def _is_quiz_game(task: QuizTask, options: Options) -> bool:
    """Whether a game is held out for the quiz, by a hash that ignores the order of the doors."""
    values = [sorted(value) if isinstance(value, tuple) else value for value in options.values()]
    return int(_digest(task.family.skill, values), 16) % _QUIZ_HAS_ONE_GAME_IN == 0


class _QuestionStream:
    """Draws the questions of one level of one skill. Without a seed, they are the quiz's."""

    def __init__(self, skill: str, level: int, seed: int | None) -> None:
        self._skill, self._level, self._is_quiz = skill, level, seed is None
        self._random = Random(f"{skill} {level} {seed}")
        # Situations not yet asked, by task and answer. Some answers are drawn less, hence the cap.
        self._unasked: dict[tuple[str, str], deque[tuple[SolvedGame, Situation]]]
        self._unasked = defaultdict(lambda: deque(maxlen=4 * _EXPORTED_PER_GAME))

    def __iter__(self) -> Iterator[QuizQuestion]:
        """Yields questions without repeating a prompt, or in the quiz a problem."""
        random, tasks, asked = self._random, TASKS[self._skill, self._level], set[str]()
        answers = [*dict.fromkeys(answer for task in tasks for answer in task.answers)]
        tasks_for = {
            answer: cycle([task for task in tasks if answer in task.answers]) for answer in answers
        }
        for block in count():
            positions = random.sample(range(_BLOCK), _BLOCK)
            for number in random.sample(range(_BLOCK), _BLOCK):
                task = next(tasks_for[answer := answers[number % len(answers)]])
                while True:
                    question = self._draw(task, answer, block, positions[number])
                    key = question.problem if self._is_quiz else _digest(question.prompt)
                    if key not in asked:
                        break
                asked.add(key)
                yield question

    def _draw(self, task: QuizTask, answer: str, block: int, position: int) -> QuizQuestion:
        """Makes a question whose best choice is `answer`, at `position` among the choices."""
        while not self._unasked[task.name, answer]:
            self._solve_another_game(task)
        game, situation = self._unasked[task.name, answer].popleft()
        stories = QUIZ_STORIES[task.family.stories] if self._is_quiz else task.family.stories
        telling = Telling.drawn(stories[block % len(stories)], self._random)
        regrets = game.text_game.regrets(situation)
        first = ([*regrets.values()].index(0) - position) % len(regrets)
        prompt, choices, actions = game.text_game.prompt(situation, telling, first)
        return QuizQuestion(
            skill=self._skill,
            level=self._level,
            task=task.name,
            problem=_digest(game.name, situation.past, situation.scene),
            game=game.name,
            story=telling.story.name,
            choices=choices,
            regrets=[regrets[action] for action in actions],
            prompt=prompt,
            answer=answer,
        )

    def _solve_another_game(self, task: QuizTask) -> None:
        """Queues equally many situations for each answer, so the rules give no answer away."""
        options = task.draw_options(self._random)
        if _is_quiz_game(task, options) != self._is_quiz:
            return
        game = SolvedGame(task, options, self._random)
        sets = zip(*map(game.situations, task.answers), strict=False)
        for situations in islice(sets, 1 if self._is_quiz else _EXPORTED_PER_GAME):
            for answer, situation in zip(task.answers, situations, strict=True):
                self._unasked[task.name, answer].append((game, situation))
