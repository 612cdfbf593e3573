"""Prints results to standard output, and everything else to standard error."""

import errno
import os
import sys
from typing import Any, TextIO

from knowwhen.reports.export import to_json
from knowwhen.reports.tables import Table

_CLOSED_PIPE = errno.EPIPE, errno.EINVAL  # Windows gives the second.


def tell(message: str) -> None:
    print(message, file=sys.stderr)


class _PipeSafeStream:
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
            if error.errno not in _CLOSED_PIPE:
                raise
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
        return len(text)


def ignore_closed_pipes() -> None:
    """Lets the command go on to write its files even if its output is piped to `head`."""
    sys.stdout, sys.stderr = _PipeSafeStream(sys.stdout), _PipeSafeStream(sys.stderr)


def show(table: Table) -> None:
    from rich.console import Console

    table.print_on(Console())


def terminal_width() -> int | None:
    """Returns the terminal's width, or None if the output goes to a file or a pipe."""
    from rich.console import Console

    return console.width if (console := Console()).is_terminal else None


def print_json(data: Any) -> None:
    print(to_json(data))
