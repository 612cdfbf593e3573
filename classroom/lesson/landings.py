"""Where a game's last move lands on its map, if the game ends with no state of its own.

Such a move lands on a cell in which the player never acts. Its step is one that the moves elsewhere
make plausible. Where only one cell fits, the move lands there. Otherwise the page does not say.
"""

from collections import defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple

from ...core.display.grid import Cell

_MOST_WAYS_IN = 4  # A cell that one action reaches from more cells than these is reached by jumps.


class Move(NamedTuple):
    """One outcome of an allowed action. If the game ends with no state, `to` is None."""

    origin: Cell
    action: int
    chance: float
    reward: float
    to: Cell | None


def landings(
    moves: Sequence[Move], arrows: Sequence[Cell | None], vacant: Container[Cell]
) -> dict[Move, Cell | None]:
    """For each move whose `to` is None, the cell where it lands, or None if that is not known."""
    occupied = {move.origin for move in moves}
    on_the_spot, taken = _endings_on_the_spot(moves, arrows), _steps_taken(moves)
    drifts = _drifts(taken, arrows)
    steps = defaultdict(set)
    for move, step in taken:
        steps[move.action, move.chance].add(step)

    def landing(move: Move) -> Cell | None:
        if move in on_the_spot:
            return move.origin
        cells = {_plus(move.origin, step) for step in steps[move.action, move.chance]}
        if (arrow := arrows[move.action]) and move.chance > 0.5:
            aim = _plus(move.origin, arrow)
            blown_to = {_plus(aim, drift) for drift in drifts}
            cells |= {aim} | {cell for cell in blown_to if cell in vacant}
        cells -= occupied
        return min(cells) if len(cells) == 1 and min(cells) in vacant else None

    return {move: landing(move) for move in moves if move.to is None}


def _plus(first: Cell, second: Cell, times: int = 1) -> Cell:
    return first[0] + times * second[0], first[1] + times * second[1]


def _drifts(taken: Sequence[tuple[Move, Cell]], arrows: Sequence[Cell | None]) -> set[Cell]:
    """How a wind may push a move off its aim. The map's edge can hide one cell of its strength."""
    seen = {
        _plus(step, arrow, -1)
        for move, step in taken
        if (arrow := arrows[move.action]) and move.chance > 0.5
    }
    return seen | {(_one_further(down), _one_further(right)) for down, right in seen}


def _one_further(cells: int) -> int:
    return cells + (cells > 0) - (cells < 0)


def _steps_taken(moves: Sequence[Move]) -> list[tuple[Move, Cell]]:
    """Each move with its step, apart from bumps and from jumps, such as back to the start."""
    origins = defaultdict(set)
    for move in moves:
        origins[move.action, move.chance, move.to].add(move.origin)
    return [
        (move, _plus(move.to, move.origin, -1))
        for move in moves
        if move.to and move.to != move.origin
        if len(origins[move.action, move.chance, move.to]) <= _MOST_WAYS_IN
    ]


def _endings_on_the_spot(moves: Sequence[Move], arrows: Sequence[Cell | None]) -> set[Move]:
    """The endings of an action that is no step, and those that all of a cell's actions share."""
    endings = {move for move in moves if move.to is None}
    actions = defaultdict(set)
    for move in moves:
        actions[move.origin].add(move.action)

    def is_shared(ending: Move) -> bool:
        return all(ending._replace(action=action) in endings for action in actions[ending.origin])

    return {ending for ending in endings if not arrows[ending.action] or is_shared(ending)}
