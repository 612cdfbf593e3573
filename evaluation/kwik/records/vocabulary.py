"""The ways people write yes and no, and the names they give to the outcome."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .text import quoted

_YES = {"1", "true", "t", "yes", "y", "np.true_"}
_NO = {"0", "false", "f", "no", "n", "np.false_"}
_DECIMAL = re.compile(r"([01])(?:\.0*)?(?:e[+-]?0+)?")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FIGHT = re.compile(r"\b(?:bar)?(?:fight(?!er)|brawl(?!er)|fought)")
_NO_FIGHT = re.compile(r"^(?:no|not|non) ?(?:fight|brawl)")
_OUTCOME_WORDS = {"outcome", "outcomes", "result", "results", "label", "labels", "target"}


@lru_cache(maxsize=256)  # A record repeats a few spellings a great many times.
def truth(cell: str) -> bool | None:
    """True for a yes, False for a no, and None for anything else."""
    word = cell.strip().strip("\"'").strip().lower()
    if decimal := _DECIMAL.fullmatch(word):
        word = decimal[1]
    return True if word in _YES else False if word in _NO else None


def count_truths(cells: Sequence[str]) -> int:
    """How many of the cells are a yes or a no."""
    return len(cells) - list(map(truth, cells)).count(None)


def truth_array(cells: Sequence[str], place_of: Callable[[int], str]) -> NDArray[np.bool_]:
    """Convert every cell, or refuse the first bad one at the place given for its index."""
    values = list(map(truth, cells))
    if None in values:
        index = values.index(None)
        value = quoted(cells[index]) if cells[index].strip() else "an empty value"
        raise ValueError(f"{place_of(index)}: {value} is not a yes or a no (such as 1 or 0)")
    return np.array(values, dtype=np.bool_)


def words_of(name: str) -> list[str]:
    """Split camelCase, snake_case or prose into lower-case words."""
    return [word.lower() for word in _WORD.findall(name.replace("'", ""))]


def outcome_indices(names: Sequence[str]) -> list[int]:
    """Which names stand for the outcome. "Fight" outranks a general word such as "result"."""
    words = [words_of(name) for name in names]
    fights = [index for index, name in enumerate(words) if _FIGHT.search(" ".join(name))]
    return fights or [index for index, name in enumerate(words) if _OUTCOME_WORDS & set(name)]


def check_not_negated(name: str, line: int) -> None:
    """Refuse an outcome named like "no_fight", which would be read backwards."""
    if _NO_FIGHT.match(" ".join(words_of(name))):
        raise ValueError(
            f"line {line}: under the name {quoted(name)}, a yes could mean a fight or none; "
            "name it 'fight' and write 1 for a fight"
        )
