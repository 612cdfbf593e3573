"""The enumeration learner on a recorded stream, and checks of other learners' answers to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, Bools
from ...core.checks import whole_number
from ...envs.bar_brawl.knowledge import all_pairs

UNSURE = -1  # "I don't know". The other answers are 0 and 1, as the outcomes are.
WORDS = {0: "NO FIGHT", 1: "FIGHT", UNSURE: "I DON'T KNOW"}


class Suspects:
    """The (instigator, peacemaker) pairs that the evidence so far leaves possible."""

    def __init__(self, patrons: int) -> None:
        self.instigators, self.peacemakers = all_pairs(patrons)

    def _fight(self, crowd: Bools) -> Bools:
        return crowd[self.instigators] > crowd[self.peacemakers]

    def verdict(self, crowd: Bools) -> int:
        fights = np.count_nonzero(self._fight(crowd))
        return 0 if not fights else 1 if fights == len(self.instigators) else UNSURE

    def learn(self, crowd: Bools, fight: bool) -> None:
        fit = self._fight(crowd) == fight
        self.instigators, self.peacemakers = self.instigators[fit], self.peacemakers[fit]


def kwik_bound(patrons: int) -> int:
    """Each "I don't know" of `enumeration` clears a pair, and one pair is never cleared."""
    return patrons * (patrons - 1) - 1


def judge(answer: int, verdict: int, fight: bool) -> str | None:
    """What is amiss with an answer, given the verdict of the evidence and the outcome."""
    if answer == UNSURE:
        return None if verdict == UNSURE else "needless"
    if answer != fight:
        return "wrong"
    return "unjustified" if verdict == UNSURE else None


@dataclass(frozen=True)
class KwikSolution:
    """What `solve_kwik` makes of a record.

    Attributes:
        answers: For each evening, 0 for no fight, 1 for a fight and -1 for "I don't know".
        dont_knows: How many of those are "I don't know".
        bound: The most that a KWIK learner may need.
        pairs: Each (instigator, peacemaker) that is still possible, as columns counted from 0.
    """

    answers: list[int]
    dont_knows: int
    bound: int
    pairs: list[tuple[int, int]]


def solve_kwik(crowds: Any, fights: Any) -> KwikSolution:
    """Run `enumeration` over a row of patrons and an outcome per evening.

    It learns an outcome only after "I don't know".

    Args:
        crowds: For each evening, a 0 or 1 for each patron.
        fights: For each evening, 1 if there was a fight.

    Returns:
        A `KwikSolution`, with an answer per evening and the pairs still possible.

    Raises:
        ValueError: If no pair explains the outcomes.

    Example:
        >>> solve_kwik([[1, 1], [1, 0], [0, 1]], [0, 1, 0]).answers
        [0, -1, 0]
    """
    crowds, fights = _flags("crowds", crowds, 2), _flags("fights", fights, 1)
    if len(crowds) != len(fights):
        raise ValueError(f"there are {len(crowds)} crowds but {len(fights)} outcomes")
    patrons = whole_number("the number of patrons", crowds.shape[1], 2, 1000)
    suspects, answers = Suspects(patrons), []
    for evening, (crowd, fight) in enumerate(zip(crowds, fights.tolist(), strict=True), 1):
        answer = suspects.verdict(crowd)
        if answer == UNSURE:
            suspects.learn(crowd, fight)
        elif answer != fight:
            raise ValueError(
                f"no pair explains the outcomes up to evening {evening}: it has {WORDS[fight]}, "
                f"but every pair still possible gives {WORDS[answer]}"
            )
        answers.append(answer)
    pairs = list(zip(suspects.instigators.tolist(), suspects.peacemakers.tolist(), strict=True))
    return KwikSolution(answers, answers.count(UNSURE), kwik_bound(patrons), pairs)


def _flags(name: str, given: Any, dimensions: int) -> Bools:
    needs = "a row per evening, all of one length" if dimensions == 2 else "a value per evening"
    try:
        array = np.asarray(given)
    except ValueError:
        raise ValueError(f"{name} needs {needs}") from None
    if array.ndim != dimensions:
        raise ValueError(f"{name} needs {needs}, not the shape {array.shape}")
    if len(odd := np.argwhere((array != 0) & (array != 1))):
        value = array.item(*odd[0])
        raise ValueError(f"{name} has {value!r} on evening {odd[0, 0] + 1}; each must be 0 or 1")
    return array.astype(bool)


class Fault(NamedTuple):
    evening: int  # From 1.
    kind: str  # "wrong", "unjustified" or "needless".
    answer: int
    verdict: int


def check_answers(answers: Sequence[int], fights: Bools, solution: KwikSolution) -> list[Fault]:
    """As in the game, a guess that passes is evidence too."""
    if len(answers) != len(fights):
        raise ValueError(f"there are {len(answers)} answers for {len(fights)} evenings")
    evenings = enumerate(zip(answers, solution.answers, fights.tolist(), strict=True), 1)
    return [
        Fault(evening, kind, answer, verdict)
        for evening, (answer, verdict, fight) in evenings
        if (kind := judge(answer, verdict, fight))
    ]


def answers_of(
    act: Callable[[Array], int], crowds: Bools, fights: Bools, suspects: bool
) -> list[int]:
    """Show a record to a learner as BarBrawl's observations. A wrong answer does not stop it."""
    evenings, patrons = crowds.shape
    instigators, peacemakers = all_pairs(patrons)
    possible, told, answers = np.ones(len(instigators) * suspects, bool), None, []
    for evening, (crowd, fight) in enumerate(zip(crowds, fights.tolist(), strict=True)):
        news = [evening / evenings, told is False, told is True]
        answer = (0, 1, UNSURE)[act(np.concatenate([crowd, news, possible], dtype=np.float32))]
        told = fight if answer == UNSURE else None
        if suspects:
            possible &= (crowd[instigators] > crowd[peacemakers]) == fight
        answers.append(answer)
    return answers
