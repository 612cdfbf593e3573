"""Writes output files atomically.

A file is written to a draft beside it and then moved into place, so Ctrl-C or a full disk leaves
the old one as it was. A pipe, a device or an open descriptor is written to, and never replaced.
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
    """Returns the open descriptor that a path stands for, such as 1 for /dev/stdout, or None."""
    absolute = Path(os.path.abspath(path))
    if absolute.name.isdigit() and os.path.realpath(absolute.parent) == os.path.realpath("/dev/fd"):
        return int(absolute.name)
    for descriptor in 1, 2:
        with suppress(OSError):
            status = os.fstat(descriptor)
            if status.st_ino and os.path.samestat(os.stat(path), status):
                return descriptor
    return None


def is_stream(path: FilePath) -> bool:
    """Whether the path is a pipe, a device or an open descriptor."""
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return is_special or _descriptor(path) is not None


@contextmanager
def _errors_naming(path: FilePath) -> Iterator[None]:
    """Rewords an `OSError` to name the user's path, and not the draft."""
    try:
        yield
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def _draft_beside(path: FilePath) -> Iterator[tuple[Path, Path]]:
    """Yields an empty draft and the file that it will replace, whose owner and mode it copies."""
    target = Path(os.path.realpath(path))  # Write through a link, not over it.
    draft = target.parent / f".knowwhen-{secrets.token_hex(4)}.tmp"
    with _errors_naming(path):
        if target.is_dir():
            raise IsADirectoryError(0, "it is a folder; name a file")
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(0, "it is read-only")
        draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
    try:
        if target.exists():
            with suppress(OSError, AttributeError):  # Only root can do this, and only on Unix.
                os.chown(draft, target.stat().st_uid, target.stat().st_gid)
            with suppress(OSError):  # Some file systems have no permissions.
                shutil.copymode(target, draft)
        yield draft, target
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: FilePath) -> None:
    """Raises the error that writing would raise, so that it comes before the work and not after."""
    if (descriptor := _descriptor(path)) is not None:
        with _errors_naming(path):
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
    # A broken pipe is no error: the reader, such as `head`, has all that it wants.
    with (
        _errors_naming(path),
        suppress(BrokenPipeError),
        open(path if descriptor is None else os.dup(descriptor), "wb") as file,
    ):
        file.write(content)


def write_together(contents: Mapping[FilePath, bytes | Iterable[bytes]]) -> None:
    """Writes several files, and replaces none of the old ones until all the new ones are whole."""
    chunks = {path: [data] if isinstance(data, bytes) else data for path, data in contents.items()}
    streams = [path for path in contents if is_stream(path)]
    files = [path for path in contents if path not in streams]
    with ExitStack() as stack:
        drafts = {path: stack.enter_context(_draft_beside(path)) for path in files}
        for path, (draft, _) in drafts.items():
            with _errors_naming(path), draft.open("wb") as file:
                file.writelines(chunks[path])
                file.flush()
                os.fsync(file.fileno())
        for path, (draft, target) in drafts.items():
            with _errors_naming(path):
                draft.replace(target)
    for path in streams:
        _write_to_stream(path, b"".join(chunks[path]))


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Yields a buffer, whose contents replace `path` if the block ends without an error."""
    yield (buffer := io.BytesIO())
    write_together({path: buffer.getvalue()})


def write_lines(path: FilePath, lines: Iterable[str]) -> None:
    """Writes a file line by line, for text that is too large to hold in memory."""
    write_together({path: map(encoded, lines)})


def encoded(text: str) -> bytes:
    """Encodes text as UTF-8. A name that the locale could not decode keeps the bytes as typed."""
    return text.encode(errors="surrogateescape")


def write_text(path: FilePath, text: str) -> None:
    write_together({path: encoded(text)})
