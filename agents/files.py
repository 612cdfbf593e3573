"""Writing outputs so that none is lost or spoiled.

A file is written beside its place and then moved there, so Ctrl-C or a full disk leaves the old one
as it was. A pipe, a device or an open descriptor is written to, and never replaced.
"""

import io
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import BinaryIO

FilePath = str | PathLike[str]


def _descriptor(path: FilePath) -> int | None:
    """The open descriptor that a path stands for, such as 1 for /dev/stdout."""
    given = Path(os.path.abspath(path))
    if given.name.isdigit() and os.path.realpath(given.parent) == os.path.realpath("/dev/fd"):
        return int(given.name)
    for descriptor in 1, 2:
        with suppress(OSError):
            own = os.fstat(descriptor)
            if own.st_ino and os.path.samestat(os.stat(path), own):
                return descriptor
    return None


def is_stream(path: FilePath) -> bool:
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return is_special or _descriptor(path) is not None


@contextmanager
def _naming(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def _draft_beside(path: FilePath) -> Iterator[tuple[Path, Path]]:
    """An empty file with the permissions of the one that it is to replace, and that one."""
    target = Path(os.path.realpath(path))  # Write through a link, not over it.
    draft = target.parent / f".knowwhen-{secrets.token_hex(4)}.tmp"
    with _naming(path):
        if target.is_dir():
            raise IsADirectoryError(0, "it is a folder; name a file")
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(0, "it is read-only")
        draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
    try:
        if target.exists():
            with suppress(
                OSError, AttributeError
            ):  # Only root may give a file away, and only on Unix.
                os.chown(draft, target.stat().st_uid, target.stat().st_gid)
            with suppress(OSError):  # Some file systems have no permissions.
                shutil.copymode(target, draft)
        yield draft, target
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: FilePath) -> None:
    """Raise now what writing would raise after the work is done."""
    if (descriptor := _descriptor(path)) is not None:
        with _naming(path):
            os.fstat(descriptor)
    elif not is_stream(path):
        with _draft_beside(path):
            pass
    elif not os.access(path, os.W_OK):
        raise PermissionError(f"cannot write {path}: it is read-only")


def _write_to_stream(path: FilePath, content: bytes) -> None:
    descriptor = _descriptor(path)
    for stream in sys.stdout, sys.stderr:  # What was printed comes first.
        stream.flush()
    # A reader that has left, as `head` does, has had all that it wants.
    with (
        _naming(path),
        suppress(BrokenPipeError),
        open(path if descriptor is None else os.dup(descriptor), "wb") as file,
    ):
        file.write(content)


def write_together(contents: Mapping[FilePath, bytes]) -> None:
    """Replace no file until all are whole, so that new and old ones never stand side by side."""
    streams = [path for path in contents if is_stream(path)]
    with ExitStack() as stack:
        drafts = {
            path: stack.enter_context(_draft_beside(path))
            for path in contents
            if path not in streams
        }
        for path, (draft, _) in drafts.items():
            with _naming(path), draft.open("wb") as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, (draft, target) in drafts.items():
            with _naming(path):
                draft.replace(target)
    for path in streams:
        _write_to_stream(path, contents[path])


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole."""
    yield (buffer := io.BytesIO())
    write_together({path: buffer.getvalue()})


def write_lines(path: FilePath, lines: Iterable[str]) -> None:
    """For more text than should be held in memory."""
    if is_stream(path):
        return write_text(path, "".join(lines))
    with _draft_beside(path) as (draft, target), _naming(path):
        with draft.open("wb") as file:
            file.writelines(map(encoded, lines))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


def encoded(text: str) -> bytes:
    """UTF-8. A name that the locale could not decode is written as the bytes that were typed."""
    return text.encode(errors="surrogateescape")


def write_text(path: FilePath, text: str) -> None:
    write_together({path: encoded(text)})
