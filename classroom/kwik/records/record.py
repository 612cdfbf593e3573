"""What the reader is told, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)  # Arrays have no single truth value for == to return.
class Record:
    """Who came each evening, and whether a fight broke out."""

    crowds: NDArray[np.bool_]  # Evenings by patrons.
    fights: NDArray[np.bool_]
    bound: int | None = None  # The file's own limit on "I don't know"s, if it states one.
    patrons: Sequence[str] = ()  # What the file calls each patron.
    outcome: str = ""
    left_out: Sequence[str] = ()


@dataclass(frozen=True)
class Choices:
    """The command's flags for what a file leaves unclear. A column goes by name or number."""

    outcome: str | None = None
    ignore: Sequence[str] = ()
    patron: Sequence[str] = ()
    record: int | None = None
    keep_empty_rows: bool | None = None
