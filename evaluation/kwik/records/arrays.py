"""A record written as a matrix of crowds and a vector of fights, in either order."""

from statistics import mode

import numpy as np
from numpy.typing import NDArray

from .brackets import Group
from .record import Record
from .shapes import Matrix, Shape
from .statements import check_patron_count, name_before, stated_bound
from .text import quoted
from .vocabulary import check_not_negated, count_truths, outcome_indices, truth_array


def holds_arrays(shapes: list[Shape]) -> bool:
    """Whether there is more in brackets than a table's heading has, as in "fight (0, 1)"."""
    return any(isinstance(shape, Matrix) or count_truths(shape.cells) > 2 for shape in shapes)


def record_from_arrays(code: str, shapes: list[Shape]) -> Record:
    """Build the record from the shapes found in `code`."""
    matrix = _only_matrix(shapes)
    vector = _only_vector(code, shapes, matrix)
    check_not_negated(name_before(code, vector.start), vector.line)
    crowds = _crowds(matrix)
    fights = truth_array(
        vector.cells, lambda index: f"line {vector.line_of_cell(index)}, evening {index + 1}, fight"
    )
    evenings, patrons = crowds.shape
    if evenings != len(fights):
        hint = "; each row must be an evening, not a patron" if patrons == len(fights) else ""
        raise ValueError(
            f"the crowds on line {matrix.group.line} cover {evenings} evenings, "
            f"but the fights on line {vector.line} cover {len(fights)}{hint}"
        )
    check_patron_count(code, patrons)
    return Record(crowds, fights, stated_bound(code))


def _only_matrix(shapes: list[Shape]) -> Matrix:
    matrices = [shape for shape in shapes if isinstance(shape, Matrix)]
    if len(matrices) > 1:
        raise ValueError(
            f"line {matrices[1].group.line}: a second matrix follows the one on line "
            f"{matrices[0].group.line}; a file must hold one record, not several"
        )
    if not matrices:
        line = next(shape.line for shape in shapes if isinstance(shape, Group))
        raise ValueError(
            f"line {line} has a list, but there is no matrix of crowds such as [[1, 0], [1, 1]]"
        )
    return matrices[0]


def _only_vector(code: str, shapes: list[Shape], matrix: Matrix) -> Group:
    lists = [shape for shape in shapes if isinstance(shape, Group)]
    if not lists:
        raise ValueError(
            f"line {matrix.group.line} has the crowds, but no list of fights such as [0, 1]"
        )
    # Other lists may stand beside the fights: the patrons' numbers, or the expected answers.
    named = [lists[index] for index in outcome_indices([name_before(code, g.start) for g in lists])]
    plausible = [group for group in lists if 2 * count_truths(group.cells) > len(group.cells)]
    first, *others = named or plausible or lists
    if others:
        raise ValueError(
            f"the lists on lines {first.line} and {others[0].line} could both be the fights; "
            "keep one record in the file, with one list named 'fights'"
        )
    return first


def _crowds(matrix: Matrix) -> NDArray[np.bool_]:
    for row, stray in matrix.stray_items():
        raise ValueError(f"near line {row.line}: {quoted(stray)} stands among the crowds' rows")
    patrons = mode(len(row.cells) for row in matrix.rows if row.cells)
    for evening, row in enumerate(matrix.rows, start=1):
        if len(row.cells) != patrons:
            raise ValueError(
                f"line {row.line}, evening {evening}: "
                f"the row has {len(row.cells)} values, but others have {patrons}"
            )

    def place_of(index: int) -> str:
        evening, patron = divmod(index, patrons)
        line = matrix.rows[evening].line_of_cell(patron)
        return f"line {line}, evening {evening + 1}, patron {patron + 1}"

    cells = [cell for row in matrix.rows for cell in row.cells]
    return truth_array(cells, place_of).reshape(-1, patrons)
