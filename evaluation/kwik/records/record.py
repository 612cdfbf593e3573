"""A recorded stream of evenings at the bar."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)  # Arrays have no single truth value for == to return.
class Record:
    """Who came each evening, and whether a fight broke out."""

    crowds: NDArray[np.bool_]
    """Who was present, as evenings x patrons."""

    fights: NDArray[np.bool_]
    """One outcome for each evening."""

    bound: int | None = None
    """The file's own limit on "I don't know"s, if it states one."""
