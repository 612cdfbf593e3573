"""Results go to standard output, and everything else to standard error."""

import errno
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TextIO

from knowwhen.evaluation.result import Result
from knowwhen.evaluation.result import entry as entry
from knowwhen.evaluation.result import interval as interval
from knowwhen.reports.export import to_json
from knowwhen.reports.tables import Table

if TYPE_CHECKING:
    from knowwhen.interop.envs.resolved import ResolvedEnv


def tell(message: str) -> None:
    print(message, file=sys.stderr)


class _Outlasting:
    """A stream that drops what is written to it once its reader has left."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            if error.errno not in (
                errno.EPIPE,
                errno.EINVAL,
            ):  # The second is Windows' way to say it.
                raise
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
        return len(text)


def outlast_readers() -> None:
    """Let the command go on to write its files even if its output is piped to `head`."""
    sys.stdout, sys.stderr = _Outlasting(sys.stdout), _Outlasting(sys.stderr)


def print_table(
    title: str, headers: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1
) -> None:
    show(Table(title, headers, list(rows), words))


def show(table: Table) -> None:
    from rich.console import Console

    table.print_on(Console())


def terminal_width() -> int | None:
    """None if the output goes to a file or a pipe."""
    from rich.console import Console

    return console.width if (console := Console()).is_terminal else None


def print_json(data: Any) -> None:
    print(to_json(data))


def print_results(resolved: "ResolvedEnv", results: Mapping[str, Result]) -> None:
    from knowwhen.evaluation.result_table import results_table

    show(results_table(resolved, results))
