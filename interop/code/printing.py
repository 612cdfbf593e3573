"""Keeps what users' code prints out of a command's results."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Also for compiled code and child processes, which write to the descriptor itself."""
    with ExitStack() as stack:
        _flush()
        with suppress(OSError):  # A program without a console, as IDLE is, has no descriptors.
            results = os.dup(1)
            stack.callback(os.close, results)
            os.dup2(2, 1)
            stack.callback(os.dup2, results, 1)
        stack.callback(_flush)
        with redirect_stdout(sys.stderr):
            yield


@contextmanager
def prints_to_file(path: Path) -> Iterator[None]:
    """Both streams, and both descriptors. The file is removed again if nothing was printed."""
    with ExitStack() as stack:
        stack.callback(lambda: None if path.stat().st_size else path.unlink())
        file = stack.enter_context(path.open("w", 1, "utf-8", "backslashreplace"))
        for descriptor in 1, 2:
            usual = os.dup(descriptor)
            stack.callback(os.close, usual)
            os.dup2(file.fileno(), descriptor)
            stack.callback(os.dup2, usual, descriptor)
        with redirect_stdout(file), redirect_stderr(file):
            yield


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.__stdout__)):
        stream.flush()


def detach_streams(is_silent: bool) -> None:
    """For good: there is no input, and what is printed goes to standard error or nowhere."""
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
