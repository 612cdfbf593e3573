"""Unpacks students' zips, within limits on their size and never outside the given folder."""

import re
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from itertools import chain, count, filterfalse
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

_MEGABYTE = 10**6
MOST_BYTES, MOST_FILES = 500 * _MEGABYTE, 20_000  # In one zip, once it is unpacked.
MOST_BYTES_IN_ALL, MOST_DEPTH = 2000 * _MEGABYTE, 4
_BLOCK = 4096  # The least room that a file takes on a disk.
_LONGEST_NAME, _MOST_FOLDERS = 200, 30  # Bytes of one name, and folders within each other.
_SAYS_UTF8, _ENCRYPTED = 0x800, 0x1  # Flags of a zip's member.
_UNFIT_FOR_WINDOWS = re.compile(r'[<>:"|?*\x00-\x1f]|[. ]$')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


class Unpacker:
    """Unpacks all the zips of one class.

    Attributes:
        problems: For each empty file that stands in for a member, why that was not unpacked.
    """

    def __init__(self) -> None:
        self.problems: dict[Path, str] = {}
        self._bytes_left = MOST_BYTES_IN_ALL

    def unpack(self, archive: Path, folder: Path, depth: int) -> None:
        """Unpacks a zip that is nested in `depth` others. Raises `ValueError` if it cannot."""
        if depth >= MOST_DEPTH:
            raise ValueError(f"this zip lies within {depth} others, which is too deep to be opened")
        try:
            with ZipFile(archive) as opened:
                self._reserve_space(opened.infolist())
                for member in opened.infolist():
                    self._unpack_member(opened, member, folder)
        except (BadZipFile, NotImplementedError, UnicodeDecodeError):
            raise ValueError("this is not a zip file, or it is damaged") from None

    def _reserve_space(self, members: list[ZipInfo]) -> None:
        """Checks the members' stated sizes, beyond which `zipfile` never reads, against limits."""
        size = sum(max(member.file_size, _BLOCK) for member in members)
        if len(members) > MOST_FILES:
            excess = f"it holds {len(members):,} files, and the limit is {MOST_FILES:,}"
        elif size > MOST_BYTES:
            excess = f"it unpacks to over the limit of {MOST_BYTES // _MEGABYTE:,} MB"
        elif size > self._bytes_left:
            excess = f"all zips together may unpack to {MOST_BYTES_IN_ALL // _MEGABYTE:,} MB"
        else:
            self._bytes_left -= size
            return
        raise ValueError(f"this zip was not opened, as {excess}; unpack it yourself")

    def _unpack_member(self, opened: ZipFile, member: ZipInfo, folder: Path) -> None:
        name = _name_of(member)
        parts = [part for part in name.split("/") if part not in ("", ".")]
        problem = _reason_to_refuse(member, parts)
        if not parts or (problem and name.endswith("/")):
            return
        if ".." in parts or len(parts) > _MOST_FOLDERS:
            parts = ["_".join(parts).lstrip("._") or "_"]
        target = folder.joinpath(*map(portable_name, parts))
        try:
            (target if name.endswith("/") else target.parent).mkdir(parents=True, exist_ok=True)
        except OSError:  # A file has the name of one of its folders, or the path is too long.
            target = folder / portable_name("_".join(parts))
        if name.endswith("/"):
            return
        (target := unused_path(target)).touch()
        if problem is None:
            try:
                with opened.open(member) as source, target.open("wb") as file:
                    shutil.copyfileobj(source, file)
            except Exception as error:  # Each method of compression has errors of its own.
                problem = f"it could not be read from the zip: {error}"
        if problem:
            self.problems[target] = problem


def _name_of(member: ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _SAYS_UTF8:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _reason_to_refuse(member: ZipInfo, parts: list[str]) -> str | None:
    if ".." in parts:
        return f"it was not unpacked, as its name {'/'.join(parts)} may lead out of the zip"
    if len(parts) > _MOST_FOLDERS:
        return f"it was not unpacked, as it lies over {_MOST_FOLDERS} folders deep"
    if stat.S_ISLNK(member.external_attr >> 16):
        return "it is a link in a zip, and not the file itself"
    return "it is locked with a password" if member.flag_bits & _ENCRYPTED else None


def portable_name(name: str) -> str:
    """Returns a file name that every operating system accepts. A long one loses its start."""
    name = name.encode(errors="replace")[-_LONGEST_NAME:].decode(errors="ignore")
    name = _UNFIT_FOR_WINDOWS.sub("_", name)
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name


def unused_path(path: Path, is_taken: Callable[[Path], bool] = Path.exists) -> Path:
    """Returns the path, or if that is taken, the first free one of name-2, name-3 and so on."""
    numbered = (path.with_name(f"{path.stem}-{number}{path.suffix}") for number in count(2))
    return next(filterfalse(is_taken, chain([path], numbered)))
