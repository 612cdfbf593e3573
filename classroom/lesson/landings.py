"""Where a game's last move lands on its map, if the game ends with no state of its own.

Such a move takes a step that its action also takes elsewhere, onto a cell in which the player never
acts. Where only one such cell is in reach, the move lands there. Otherwise the page does not say.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple

from ...core.display.grid import Cell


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
    steps, on_the_spot = _usual_steps(moves), _endings_on_the_spot(moves, arrows)
    found: dict[Move, Cell | None] = {move: move.origin for move in on_the_spot}
    candidates: dict[Move, set[Cell]] = {}
    for move in moves:
        if move.to is None and move not in on_the_spot:
            aimed = [arrow] if (arrow := arrows[move.action]) and move.chance > 0.5 else []
            possible = [*steps[move.action, move.chance], *aimed]
            row, column = move.origin
            candidates[move] = {(row + down, column + right) for down, right in possible} - occupied

    certain = {
        (cell, move.reward)
        for move, cells in candidates.items()
        for cell in cells
        if len(cells) == 1 and cell in vacant
    }
    for move, cells in candidates.items():
        fitting = [cell for cell in cells if (cell, move.reward) in certain]
        found[move] = fitting[0] if len(fitting) == 1 else None
    return found


def _usual_steps(moves: Sequence[Move]) -> dict[tuple[int, float], list[Cell]]:
    """The steps of each action and chance. One that is taken only once may be a jump."""
    counts = Counter(
        (move.action, move.chance, (move.to[0] - move.origin[0], move.to[1] - move.origin[1]))
        for move in moves
        if move.to
    )
    steps = defaultdict(list)
    for (action, chance, step), count in counts.items():
        if count > 1:
            steps[action, chance].append(step)
    return steps


def _endings_on_the_spot(moves: Sequence[Move], arrows: Sequence[Cell | None]) -> set[Move]:
    """The endings of an action that is no step, and those that all of a cell's actions share."""
    endings = {move for move in moves if move.to is None}
    actions = defaultdict(set)
    for move in moves:
        actions[move.origin].add(move.action)

    def is_shared(ending: Move) -> bool:
        return all(ending._replace(action=action) in endings for action in actions[ending.origin])

    return {ending for ending in endings if not arrows[ending.action] or is_shared(ending)}
