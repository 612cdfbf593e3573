"""Progress bars, on standard error."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Show(Protocol):
    def __call__(self, done: int, total: int | None = None, /) -> None:
        """Show the amount done, and the total if that has changed."""


@contextmanager
def progress_bar(label: str, total: int, shown: bool) -> Iterator[Show]:
    """Only a terminal gets a bar."""
    if not shown:
        yield lambda done, total=None: None
        return
    position = random.getstate()
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    random.setstate(position)  # Importing rich draws a number, which would look like a user's draw.

    console = Console(stderr=True)
    hidden = not console.is_terminal
    with Progress(console=console, transient=True, redirect_stdout=False, disable=hidden) as bars:
        task = bars.add_task(escape(label), total=total)
        yield lambda done, total=None: bars.update(task, completed=done, total=total)
