"""Writing files so that Ctrl-C or a full disk leaves the old one as it was."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO


@contextmanager
def _draft_beside(path: str | PathLike[str]) -> Iterator[tuple[Path, Path]]:
    target = Path(os.path.realpath(path))  # Write through a link, not over it.
    draft = target.parent / f".knowwhen-{secrets.token_hex(4)}.tmp"
    try:
        if target.exists() and not target.is_file():
            raise OSError(0, "it is not a regular file")
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(0, "it is read-only")
        draft.touch(exist_ok=False)
        try:
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror or error}") from None


def check_writable(path: str | PathLike[str]) -> None:
    """Raise now what writing would raise after the work is done."""
    with _draft_beside(path):
        pass


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole."""
    with _draft_beside(path) as (draft, target):
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


def write_text(path: str | PathLike[str], text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
