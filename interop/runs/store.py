"""Writes the output folder: its reports, and the runs saved in case the call is cut off."""

import hashlib
import json
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...agents.files import check_writable, encoded, write_text, write_together
from ...core.libraries import OWN_FOLDERS
from ...reports.export import to_json
from ..code.modules import file_stamp
from .job import JobOutcome, Work
from .sent_code import Code

FORMAT_VERSION = 3  # It is part of each file's name, so runs of other formats are never touched.
_REPORTS = "report.json", "report.html"
_SETTINGS = ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg"


def prepare_folder(out: Path) -> None:
    """Makes the folder, and checks before any work that the reports can be written to it."""
    if out.is_file():
        raise NotADirectoryError(f"cannot write the report into {out}: it is a file, not a folder")
    out.mkdir(parents=True, exist_ok=True)
    for name in _REPORTS:
        check_writable(out / name)


def write_report(out: Path, data: object, page: str) -> None:
    texts = dict(zip(_REPORTS, (to_json(data), page), strict=True))
    write_together({out / name: encoded(text) for name, text in texts.items()})


def digest(*parts: object) -> str:
    """Returns a hash of some bytes, and of the `repr` of any other objects."""
    hashed = hashlib.sha256()
    for part in parts:
        content = part if isinstance(part, bytes) else repr(part).encode(errors="backslashreplace")
        hashed.update(hashlib.sha256(content).digest())
    return hashed.hexdigest()[:32]


class RunStore:
    """Saves each run that succeeded in a file, so that the next call need not repeat it.

    A file's name is a hash of the code, the work, knowwhen's source and the installed libraries.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        own = sorted(path for layer in OWN_FOLDERS for path in layer.rglob("*.py"))
        libraries = {info.name for path in sys.path for info in Path(path).glob("*.dist-info")}
        self._environment = digest(
            sys.version, os.getcwd(), sorted(libraries), *map(file_stamp, own)
        )
        self._folder, self._paths = folder, set[Path]()
        self._stamp_of = cache(_stamp_of_code)  # Cached, as a run may write files of settings.

    def _path(self, code: Code, work: Work) -> Path:
        key = digest(FORMAT_VERSION, self._environment, self._stamp_of(code), work)
        self._paths.add(path := self._folder / f"{key}.json")
        return path

    def read(self, code: Code, work: Work) -> JobOutcome | None:
        path = self._path(code, work)
        try:
            saved = json.loads(path.read_bytes())
            is_whole = saved.pop("checksum") == digest(path.name, to_json(saved))
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return None
        if is_whole and all(file_stamp(file) == stamp for file, stamp in saved["files"].items()):
            return JobOutcome(saved["run"], files=saved["files"])
        return None

    def write(self, code: Code, work: Work, outcome: JobOutcome) -> None:
        if outcome.error is None:
            path = self._path(code, work)
            saved = {"format": FORMAT_VERSION, "run": outcome.result, "files": outcome.files}
            write_text(path, to_json(saved | {"checksum": digest(path.name, to_json(saved))}))

    def clear(self) -> None:
        """Removes this call's runs, and the folder too unless it holds something else."""
        for path in self._paths:
            path.unlink(missing_ok=True)
        with suppress(OSError):
            self._folder.rmdir()


def _stamp_of_code(code: Code) -> str:
    """Hashes the code with the files of settings that lie beside it or in the working folder."""
    files = {file for folder in (Path.cwd(), code.folder) if folder for file in folder.glob("*")}
    settings = [file for file in files if file.suffix in _SETTINGS and file.name not in _REPORTS]
    return digest(*code.identity, [(str(file), file_stamp(file)) for file in sorted(settings)])
