"""Progress bars and status lines, on standard error."""

import multiprocessing
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from rich.progress import Progress

_open_bars: list["Progress"] = []


class ShowProgress(Protocol):
    def __call__(self, done: int, total: int | None = None, /) -> None:
        """Shows the amount done, and the total if that has changed."""


@contextmanager
def progress_bar(label: str, total: int, shown: bool) -> Iterator[ShowProgress]:
    """Shows a bar if `shown` and standard error is a terminal. Yields the function to update it."""
    if not shown:
        yield lambda done, total=None: None
        return
    random_state = random.getstate()
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    random.setstate(random_state)  # Importing rich draws a number, which is not the user's draw.

    console = Console(stderr=True)
    hidden = not console.is_terminal
    with Progress(console=console, transient=True, redirect_stdout=False, disable=hidden) as bars:
        task = bars.add_task(escape(label), total=total)
        _open_bars.append(bars)
        try:
            yield lambda done, total=None: bars.update(task, completed=done, total=total)
        finally:
            _open_bars.remove(bars)


@contextmanager
def status_line(text: str) -> Iterator[None]:
    """Shows what the user is waiting for, in a terminal or a notebook, and then erases it."""
    if multiprocessing.current_process().name != "MainProcess":  # Workers share one screen.
        yield
    elif _open_bars and not (bars := _open_bars[-1]).disable:
        task = bars.add_task(text, total=None)
        try:
            yield
        finally:
            bars.remove_task(task)
    elif _is_watched(stream := sys.stderr):
        print(text, end="", file=stream, flush=True)
        try:
            yield
        finally:
            print(f"\r{' ' * len(text)}\r", end="", file=stream, flush=True)
    else:
        yield


def _is_watched(stream: object) -> bool:
    """Returns whether the stream, which may be any object, is a terminal or a notebook."""
    is_notebook = type(stream).__module__.startswith("ipykernel.")
    return is_notebook or getattr(stream, "isatty", lambda: False)()
