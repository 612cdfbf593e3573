"""Runs the KWIK ("knows what it knows") enumeration algorithm, and checks learners against it.

A record lists each evening's crowd at the bar, and whether there was a fight. There is one exactly
when the instigator is present and the peacemaker is not.
"""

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
    """The version space: the (instigator, peacemaker) pairs that fit the evidence so far."""

    def __init__(self, patrons: int) -> None:
        self.instigators, self.peacemakers = all_pairs(patrons)

    def _predictions(self, crowd: Bools) -> Bools:
        return crowd[self.instigators] > crowd[self.peacemakers]

    def verdict(self, crowd: Bools) -> int:
        """Returns the outcome that every remaining pair predicts, or `UNSURE` if they disagree."""
        fights = np.count_nonzero(self._predictions(crowd))
        return UNSURE if 0 < fights < len(self.instigators) else int(fights > 0)

    def learn(self, crowd: Bools, fight: bool) -> None:
        fit = self._predictions(crowd) == fight
        self.instigators, self.peacemakers = self.instigators[fit], self.peacemakers[fit]


def kwik_bound(patrons: int) -> int:
    """Returns the most "I don't know"s needed: each rules out a pair, and one pair remains."""
    return patrons * (patrons - 1) - 1


def judge(answer: int, verdict: int, fight: bool) -> str | None:
    """Returns how an answer breaks the KWIK rules, or None. `verdict` is the version space's."""
    if answer == UNSURE:
        return None if verdict == UNSURE else "needless"
    if answer != fight:
        return "wrong"
    return "unjustified" if verdict == UNSURE else None


@dataclass(frozen=True)
class KwikSolution:
    """The answers that `solve_kwik` gives to a record, and what it has learned by the end.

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
    """Answer a record of crowds and fights as the KWIK learner `enumeration` does.

    The learner is told an evening's outcome only after it answers "I don't know".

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
    crowds, fights = _as_booleans("crowds", crowds, 2), _as_booleans("fights", fights, 1)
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


def _as_booleans(name: str, given: Any, dimensions: int) -> Bools:
    needs = "a row per evening, all of one length" if dimensions == 2 else "a value per evening"
    try:
        array = np.asarray(given)
    except ValueError:
        raise ValueError(f"{name} needs {needs}") from None
    if array.ndim != dimensions:
        raise ValueError(f"{name} needs {needs}, not the shape {array.shape}")
    if len(invalid := np.argwhere((array != 0) & (array != 1))):
        value = array.item(*invalid[0])
        raise ValueError(
            f"{name} has {value!r} on evening {invalid[0, 0] + 1}; each must be 0 or 1"
        )
    return array.astype(bool)


class Fault(NamedTuple):
    evening: int  # From 1.
    kind: str  # "wrong", "unjustified" or "needless".
    answer: int
    verdict: int


def check_answers(answers: Sequence[int], fights: Bools, solution: KwikSolution) -> list[Fault]:
    """Returns the answers that break the KWIK rules. A right guess counts as a seen outcome."""
    if len(answers) != len(fights):
        raise ValueError(f"there are {len(answers)} answers for {len(fights)} evenings")
    evenings = enumerate(zip(answers, solution.answers, fights.tolist(), strict=True), 1)
    return [
        Fault(evening, kind, answer, verdict)
        for evening, (answer, verdict, fight) in evenings
        if (kind := judge(answer, verdict, fight))
    ]


def replay_record(
    act: Callable[[Array], int], crowds: Bools, fights: Bools, suspects: bool
) -> list[int]:
    """Shows a policy each evening of a record as a BarBrawl observation, and returns its answers.

    With `suspects`, the observation includes the version space, which every outcome narrows,
    revealed or not. A wrong answer does not end play.
    """
    evenings, patrons = crowds.shape
    instigators, peacemakers = all_pairs(patrons)
    possible = np.ones(len(instigators) if suspects else 0, bool)
    revealed, answers = None, []  # The last outcome is revealed only after "I don't know".
    for evening, (crowd, fight) in enumerate(zip(crowds, fights.tolist(), strict=True)):
        status = [evening / evenings, revealed is False, revealed is True]
        answer = (0, 1, UNSURE)[act(np.concatenate([crowd, status, possible], dtype=np.float32))]
        revealed = fight if answer == UNSURE else None
        if suspects:
            possible &= (crowd[instigators] > crowd[peacemakers]) == fight
        answers.append(answer)
    return answers
