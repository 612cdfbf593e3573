"""The reader's result, `Record`, and its options, `Choices`."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....core.arrays import Bools


@dataclass(frozen=True, eq=False)  # Arrays have no single truth value for == to return.
class Record:
    """Who came each evening, and whether a fight broke out."""

    crowds: Bools  # [evening, patron]
    fights: Bools
    bound: int | None = None  # The file's own limit on "I don't know"s, if it states one.
    patrons: Sequence[str] = ()  # What the file calls each patron.
    outcome: str = ""  # The column that the fights were read from.
    left_out: Sequence[str] = ()  # The columns that were ignored.


@dataclass(frozen=True)
class Choices:
    """The command's flags that settle an ambiguous file. A column is given by name or number."""

    outcome: str | None = None
    ignore: Sequence[str] = ()
    patron: Sequence[str] = ()
    record: int | None = None
    keep_empty_rows: bool | None = None
