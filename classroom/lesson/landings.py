"""Infers the cell on which a grid game's last move lands, when the game ends with the state None.

The cell must be one in which the player never acts, and the offset to it must be one that the same
action has elsewhere on the map. If exactly one cell fits, the move lands there.
"""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from numpy import sign

from ...core.display.grid import GridCell

_MOST_ORIGINS = 4  # If one action reaches a cell from more cells than this, those moves are jumps.


class GridMove(NamedTuple):
    """One outcome of an allowed action. If the game ends without a final state, `to` is None."""

    origin: GridCell
    action: int
    chance: float
    reward: float
    to: GridCell | None


def infer_landings(
    moves: Sequence[GridMove], arrows: Sequence[GridCell | None], vacant: Container[GridCell]
) -> dict[GridMove, GridCell | None]:
    """Returns the cell of each move whose `to` is None, or None where it cannot be inferred.

    Args:
        moves: All moves of the game.
        arrows: The offset that each action aims at, or None for an action that does not move.
        vacant: The cells in which the player never acts.
    """
    occupied = {move.origin for move in moves}
    in_place, offsets = _endings_in_place(moves, arrows), _offsets(moves)
    winds = _winds(offsets, arrows)
    known_offsets = defaultdict(set)
    for move, offset in offsets.items():
        known_offsets[move.action, move.chance].add(offset)

    def landing(move: GridMove) -> GridCell | None:
        if move in in_place:
            return move.origin
        cells = {_add(move.origin, offset) for offset in known_offsets[move.action, move.chance]}
        if (arrow := arrows[move.action]) and move.chance > 0.5:
            aim = _add(move.origin, arrow)
            blown_to = {_add(aim, wind) for wind in winds}
            cells |= {aim} | {cell for cell in blown_to if cell in vacant}
        cells -= occupied
        return min(cells) if len(cells) == 1 and min(cells) in vacant else None

    return {move: landing(move) for move in moves if move.to is None}


def _add(first: GridCell, second: GridCell) -> GridCell:
    return first[0] + second[0], first[1] + second[1]


def _subtract(first: GridCell, second: GridCell) -> GridCell:
    return first[0] - second[0], first[1] - second[1]


def _winds(
    offsets: Mapping[GridMove, GridCell], arrows: Sequence[GridCell | None]
) -> set[GridCell]:
    """Returns the offsets by which a wind may push a likely move off its aim."""
    winds = {
        _subtract(offset, arrow)
        for move, offset in offsets.items()
        if (arrow := arrows[move.action]) and move.chance > 0.5
    }
    # The map's edge can hide one cell of a wind's strength.
    return winds | {(down + int(sign(down)), right + int(sign(right))) for down, right in winds}


def _offsets(moves: Sequence[GridMove]) -> dict[GridMove, GridCell]:
    """Returns each move's offset, leaving out bumps into walls and jumps, such as to the start."""
    origins = defaultdict(set)
    for move in moves:
        origins[move.action, move.chance, move.to].add(move.origin)
    return {
        move: _subtract(move.to, move.origin)
        for move in moves
        if move.to and move.to != move.origin
        if len(origins[move.action, move.chance, move.to]) <= _MOST_ORIGINS
    }


def _endings_in_place(
    moves: Sequence[GridMove], arrows: Sequence[GridCell | None]
) -> set[GridMove]:
    """Returns the final moves whose action has no direction, or that every action there shares."""
    endings = {move for move in moves if move.to is None}
    actions = defaultdict(set)
    for move in moves:
        actions[move.origin].add(move.action)

    def is_shared(ending: GridMove) -> bool:
        return all(ending._replace(action=action) in endings for action in actions[ending.origin])

    return {ending for ending in endings if not arrows[ending.action] or is_shared(ending)}
