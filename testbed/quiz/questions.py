"""The generator of both the quiz and the export: it draws a game, solves it and asks a decision."""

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
from .tasks import TASKS, Options, Task

VERSION = 2  # Any change to a prompt of the quiz takes a new one, as scores would not compare.
QUESTIONS_PER_LEVEL = 54  # Enough that best play's interval for a skill is narrower than 0.05.
_BLOCK = 6  # So many questions in a row hold each answer, and each place for it, equally often.
_QUIZ_HAS_ONE_GAME_IN = 4
_EXPORTED_PER_GAME = 8  # At most, with each answer. Solving costs far more than asking.


class Question(NamedTuple):
    """One decision in one telling.

    Attributes:
        problem: An id for the game and what the player knows, however it is told.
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


def quiz_questions(skills: Sequence[str], levels: Sequence[int]) -> list[Question]:
    """The quiz, which is the same for everyone."""
    streams = (_Level(skill, level, None).questions() for skill, level in product(skills, levels))
    return [question for stream in streams for question in islice(stream, QUESTIONS_PER_LEVEL)]


def export_questions(skills: Sequence[str], levels: Sequence[int], seed: int) -> Iterator[Question]:
    """Questions without end, from other games than the quiz's. The levels take turns."""
    streams = [_Level(skill, level, seed).questions() for skill, level in product(skills, levels)]
    return map(next, cycle(streams))


def _digest(*facts: object) -> str:
    return hashlib.blake2b(repr(facts).encode(), digest_size=8).hexdigest()


def _is_kept_for_the_quiz(task: Task, options: Options) -> bool:
    """Decided by a hash of the game's options, in which the order of the doors does not count."""
    values = [sorted(value) if isinstance(value, tuple) else value for value in options.values()]
    return int(_digest(task.family.skill, values), 16) % _QUIZ_HAS_ONE_GAME_IN == 0


class _Level:
    """Draws the questions of one level of one skill. Without a seed, they are the quiz's."""

    def __init__(self, skill: str, level: int, seed: int | None) -> None:
        self._skill, self._level, self._is_quiz = skill, level, seed is None
        self._random = Random(f"{skill} {level} {seed}")
        # By task and answer. A task may be asked for one answer more often than for another.
        self._waiting: dict[tuple[str, str], deque[tuple[SolvedGame, Situation]]]
        self._waiting = defaultdict(lambda: deque(maxlen=4 * _EXPORTED_PER_GAME))

    def questions(self) -> Iterator[Question]:
        """No two prompts are alike, and the quiz asks no problem twice."""
        random, tasks, asked = self._random, TASKS[self._skill, self._level], set[str]()
        answers = [*dict.fromkeys(answer for task in tasks for answer in task.answers)]
        turns = {
            answer: cycle([task for task in tasks if answer in task.answers]) for answer in answers
        }
        for block in count():
            places = random.sample(range(_BLOCK), _BLOCK)
            for number in random.sample(range(_BLOCK), _BLOCK):
                task = next(turns[answer := answers[number % len(answers)]])
                while True:
                    question = self._draw(task, answer, block, places[number])
                    key = question.problem if self._is_quiz else _digest(question.prompt)
                    if key not in asked:
                        break
                asked.add(key)
                yield question

    def _draw(self, task: Task, answer: str, block: int, place: int) -> Question:
        while not self._waiting[task.name, answer]:
            self._solve_another_game(task)
        game, situation = self._waiting[task.name, answer].popleft()
        stories = QUIZ_STORIES[task.family.stories] if self._is_quiz else task.family.stories
        telling = Telling.drawn(stories[block % len(stories)], self._random)
        regrets = game.text_game.regrets(situation)
        first = ([*regrets.values()].index(0) - place) % len(regrets)
        prompt, choices, actions = game.text_game.prompt(situation, telling, first)
        return Question(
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

    def _solve_another_game(self, task: Task) -> None:
        """It gives as many decisions with each answer, so its rules alone give no answer away."""
        options = task.draw_options(self._random)
        if _is_kept_for_the_quiz(task, options) != self._is_quiz:
            return
        game = SolvedGame(task, options, self._random)
        sets = zip(*map(game.situations, task.answers), strict=False)
        for situations in islice(sets, 1 if self._is_quiz else _EXPORTED_PER_GAME):
            for answer, situation in zip(task.answers, situations, strict=True):
                self._waiting[task.name, answer].append((game, situation))
