"""Monty Hall with a host who prefers one door."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Real
from typing import NamedTuple

from ..core.problem import Problem

DOORS = 1, 2, 3
CLOSED, HELD, OPEN = range(3)


class Doors(NamedTuple):
    prize: int
    held: int | None = None
    opened: int | None = None


@dataclass(frozen=True)
class BiasedHost(Problem):
    """Pick a door, see the host open another that has no prize, then keep your door or switch.

    Action: `Discrete(3)`: the door you want. The open door is masked, and naming it loses.
    Observation: `Box`: for each door, 0 closed, 1 held or 2 open.
    Reward: 1 for the prize, else 0.
    Episode end: after your second choice.
    Arguments: `bias`, the chance that the host opens the higher door when he has a choice.
    """

    bias: float = field(
        default=0.75,
        metadata={"meaning": "chance that the host opens the higher door, given a choice"},
    )
    actions = ("door 1", "door 2", "door 3")

    def __post_init__(self) -> None:
        if not (isinstance(self.bias, Real) and 0 <= self.bias <= 1):
            raise ValueError(f"bias must be a number from 0 to 1, not {self.bias!r}")

    def rules(self) -> str:
        return (
            "There are 3 doors. One hides a prize, which is placed at random. You pick a door. "
            "You score 1 if the door that you end with hides the prize, and else 0.\n\n"
            "The host knows where the prize is, and always opens another door that has none. "
            "If he has two to choose from, he opens the higher-numbered one with the chance "
            f"{float(self.bias):.10g}. Then you keep your door, or switch to the closed one."
        )

    def start(self) -> Iterator[tuple[float, Doors]]:
        for prize in DOORS:
            yield 1 / 3, Doors(prize)

    def step(self, state: Doors, action: int) -> Iterator[tuple[float, Doors | None, float, bool]]:
        chosen = DOORS[action]
        if state.held:
            yield 1.0, None, float(chosen == state.prize), True
            return
        may_open = [door for door in DOORS if door not in (chosen, state.prize)]
        chances = [1 - self.bias, self.bias] if len(may_open) == 2 else [1.0]
        for chance, opened in zip(chances, may_open, strict=True):
            yield chance, Doors(state.prize, chosen, opened), 0.0, False

    def observe(self, state: Doors) -> tuple[int, ...]:
        return tuple({state.held: HELD, state.opened: OPEN}.get(door, CLOSED) for door in DOORS)

    def allowed(self, obs: tuple[int, ...]) -> list[bool]:
        return [door != OPEN for door in obs]

    def describe(self, obs: tuple[int, ...]) -> str:
        if HELD not in obs:
            return "the first pick"
        return f"door {obs.index(HELD) + 1} held and door {obs.index(OPEN) + 1} opened"
