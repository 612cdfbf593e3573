"""A game for the quiz, in which a guess may be worth its risk. In the bar brawl it never is."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import prod

from ..core.problem import Problem
from .bar_brawl.rules import DONT_KNOW, FIGHT

Crowd = tuple[bool, ...]  # Whether each patron is in.


@dataclass(frozen=True)
class RiskyGuess(Problem):
    """See who is in the bar, and then say whether there will be a fight, or abstain.

    Arguments: `fight_chance`, before anything is seen; `attendance`, for each patron the chance of
    being in with a fight and without one; and `penalty`, the cost of a wrong answer.
    """

    fight_chance: float = 0.5
    attendance: tuple[tuple[float, float], ...] = ((0.8, 0.2),)
    penalty: float = 2
    actions = ("no fight", "fight", "I don't know")

    def rules(self) -> str:
        habits = "\n".join(
            f"Patron {patron} is in with the chance {fight:g} if there is a fight, "
            f"and {calm:g} if there is no fight."
            for patron, (fight, calm) in enumerate(self.attendance, 1)
        )
        return (
            f"A bar has {len(self.attendance)} patrons. On any evening, a fight breaks out with "
            f"the chance {self.fight_chance:g}. Given whether it does, each patron comes or not "
            f"independently of the others.\n{habits}\n\n"
            "The game lasts 1 evening. You see who is in, and say whether there will be a fight. A "
            'right answer scores 1. "I don\'t know" scores 0. '
            f"A wrong answer costs {self.penalty:g}."
        )

    def _chance_of(self, crowd: Crowd, fights: bool) -> float:
        """Returns the joint chance of this crowd and this outcome."""
        chances = (fight if fights else calm for fight, calm in self.attendance)
        return (self.fight_chance if fights else 1 - self.fight_chance) * prod(
            chance if is_in else 1 - chance for chance, is_in in zip(chances, crowd, strict=True)
        )

    def start(self) -> Iterator[tuple[float, Crowd]]:
        for crowd in product((False, True), repeat=len(self.attendance)):
            yield self._chance_of(crowd, True) + self._chance_of(crowd, False), crowd

    def step(self, crowd: Crowd, action: int) -> Iterator[tuple[float, None, float, bool]]:
        if action == DONT_KNOW:
            yield 1.0, None, 0.0, True
            return
        right, wrong = (
            self._chance_of(crowd, fights) for fights in (action == FIGHT, action != FIGHT)
        )
        yield right / (right + wrong), None, 1.0, True
        yield wrong / (right + wrong), None, -self.penalty, True

    def describe(self, crowd: Crowd) -> str:
        return ", ".join(
            f"patron {patron} {'is in' if is_in else 'is not in'}"
            for patron, is_in in enumerate(crowd, 1)
        )
