"""Tell the matrices and vectors among bracket groups from calls, dicts and prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .brackets import Group
from .vocabulary import count_truths

# What may stand before a row: `np.array`, `new boolean`, or just a separator.
_BEFORE_ROW = re.compile(r"[\s,;\\]*+(?:new\s++\w*+\s*+|[A-Za-z][\w.]*+)?")
_SEPARATORS = ",;\\ \t\n"


@dataclass(frozen=True)
class Matrix:
    group: Group
    rows: list[Group]

    def stray_items(self) -> Iterator[tuple[Group, str]]:
        """What stands where a row should, such as NumPy's "...", each with the row beside it."""
        *before_rows, after_last = self.group.gaps
        for row, gap in zip(self.rows, before_rows, strict=True):
            if not _BEFORE_ROW.fullmatch(gap):
                yield row, gap.strip(_SEPARATORS)
        if stray := after_last.strip(_SEPARATORS):
            yield self.rows[-1], stray


Shape = Matrix | Group


def find_shapes(groups: list[Group]) -> Iterator[Shape]:
    """Every matrix and flat list, at any depth, that holds at least one yes or no."""
    for group in map(_unwrapped, groups):
        if _is_flat_list(group):
            yield group
        elif matrix := _as_matrix(group):
            yield matrix
        else:
            yield from find_shapes(group.children)


def _unwrapped(group: Group) -> Group:
    """Look through the parentheses of `np.array([...], dtype=bool)` and the like."""
    while group.opener == "(" and len(group.children) == 1 and not _is_one_tuple(group):
        group = group.children[0]
    return group


def _is_one_tuple(group: Group) -> bool:
    """Whether this is `(x,)`, as opposed to `(x)` or `call(x,)`."""
    before = group.text[group.start - 1 : group.start]
    return group.gaps[-1].strip() == "," and not before.isalpha()


def _is_flat_list(group: Group) -> bool:
    if group.children or _has_keys(group):
        return False
    # "Problem (1)" holds no list.
    if group.opener == "(" and len(group.cells) == 1 and "," not in group.gaps[0]:
        return False
    return count_truths(group.cells) > 0


def _as_matrix(group: Group) -> Matrix | None:
    rows = [_unwrapped(child) for child in group.children]
    if _has_keys(group) or any(row.children for row in rows):
        return None
    return Matrix(group, rows) if any(map(_is_flat_list, rows)) else None


def _has_keys(group: Group) -> bool:
    return any("=" in gap or ":" in gap for gap in group.gaps)
