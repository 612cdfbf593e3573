"""Keeps what users' code prints out of a command's results."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Sends standard output to standard error, also from compiled code and child processes."""
    with ExitStack() as stack:
        _flush()
        with suppress(OSError):  # A program without a console, as IDLE is, has no descriptors.
            _redirect_descriptor(1, 2, stack)
        stack.callback(_flush)
        with redirect_stdout(sys.stderr):
            yield


@contextmanager
def prints_to_file(path: Path) -> Iterator[None]:
    """Sends standard output and error to a file, which is removed if nothing was printed."""
    with ExitStack() as stack:
        stack.callback(lambda: None if path.stat().st_size else path.unlink())
        file = stack.enter_context(path.open("w", 1, "utf-8", "backslashreplace"))
        for descriptor in 1, 2:
            _redirect_descriptor(descriptor, file.fileno(), stack)
        with redirect_stdout(file), redirect_stderr(file):
            yield


@contextmanager
def prints_discarded() -> Iterator[None]:
    """Drops what Python code prints, as an env that prints at each step would fill the screen."""
    with open(os.devnull, "w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
        yield


def _redirect_descriptor(descriptor: int, target: int, until_closed: ExitStack) -> None:
    original = os.dup(descriptor)
    until_closed.callback(os.close, original)
    os.dup2(target, descriptor)
    until_closed.callback(os.dup2, original, descriptor)


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.__stdout__)):
        stream.flush()


def detach_streams(is_silent: bool) -> None:
    """Ends input for good, and sends all output to standard error or, if silent, nowhere."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    if is_silent or sys.__stderr__ is None:
        os.dup2(nowhere, 2)
    os.dup2(2, 1)
    # On Windows, a stream that was opened on a console fails once its descriptor is anything else.
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        mode = "w" if number else "r"
        stream = os.fdopen(number, mode, 1, "utf-8", "backslashreplace", closefd=False)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
