"""Two large problems from textbooks, written as a user would write them.

`states` is only for timing `step` by itself. knowwhen never calls it.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

import knowwhen


@dataclass(frozen=True)
class Bandit(knowwhen.Problem):
    """Two coins of unknown bias, with uniform priors. The state counts their heads and tails."""

    pulls: int = 60
    actions = ("first", "second")

    def start(self):
        yield 1.0, (0, 0, 0, 0)

    def step(self, state, action):
        heads, tails = state[2 * action], state[2 * action + 1]
        chance, over = (heads + 1) / (heads + tails + 2), sum(state) + 1 == self.pulls
        for side, side_chance in enumerate((chance, 1 - chance)):
            after = list(state)
            after[2 * action + side] += 1
            yield side_chance, tuple(after), 1 - side, over

    def states(self):
        counts = product(range(self.pulls), repeat=4)
        return [state for state in counts if sum(state) < self.pulls]


def poisson_up_to(most: int, mean: float) -> list[float]:
    """The last chance is that of `most` or more."""
    chances = [math.exp(-mean) * mean**count / math.factorial(count) for count in range(most + 40)]
    return [*chances[:most], sum(chances[most:])]


@cache
def day(cars: int, room: int, requests: float, returns: float) -> np.ndarray:
    """[cars in the evening, cars rented]: the chances at one location."""
    chances = np.zeros((room + 1, cars + 1))
    for rented, chance in enumerate(poisson_up_to(cars, requests)):
        left = cars - rented
        chances[left:, rented] = chance * np.array(poisson_up_to(room - left, returns))
    return chances


@dataclass(frozen=True)
class CarRental(knowwhen.Problem):
    """Jack's car rental (Sutton and Barto, example 4.2), with every reward as its own outcome."""

    room: int = 20
    actions = tuple(f"move {moved}" for moved in range(-5, 6))

    def start(self):
        yield 1.0, (self.room // 2, self.room // 2)

    def allowed(self, cars):
        return [-cars[1] <= moved <= cars[0] for moved in range(-5, 6)]

    def step(self, cars, action):
        moved = action - 5
        if not -cars[1] <= moved <= cars[0]:
            raise ValueError("there are not so many cars to move")
        firsts = day(min(cars[0] - moved, self.room), self.room, 3, 3)
        seconds = day(min(cars[1] + moved, self.room), self.room, 4, 2)
        for first, first_chances in enumerate(firsts):
            for second, second_chances in enumerate(seconds):
                chances = np.convolve(first_chances, second_chances).tolist()
                for rented, chance in enumerate(chances):
                    if chance:
                        yield chance, (first, second), 10 * rented - 2 * abs(moved), False

    def states(self):
        return list(product(range(self.room + 1), repeat=2))
