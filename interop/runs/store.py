"""Finished runs, a file each, which are reused only while all that they read is unchanged."""

import json
import os
import secrets
import sys
from collections.abc import Iterable
from functools import cache
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from ...agents.files import check_writable, encoded, write_text, write_together
from ...reports.export import to_json
from ..code.libraries import is_users_file
from .fingerprint import digest
from .inputs import changed_since, file_stamp
from .job import Outcome
from .sent_code import Code

_REPORTS = "report.json", "report.html"
FORMAT_VERSION = 2  # Runs of format 1 do not say what they read, so they are left and done again.


def prepare_folder(out: Path, reports: Iterable[str] = _REPORTS) -> None:
    """Raise now what writing these reports would raise after the work is done."""
    if out.is_file():
        raise NotADirectoryError(f"cannot write the report into {out}: it is a file, not a folder")
    out.mkdir(parents=True, exist_ok=True)
    for name in reports:
        check_writable(out / name)


def write_report(out: Path, data: object, page: str) -> None:
    texts = dict(zip(_REPORTS, (to_json(data), page), strict=True))
    write_together({out / name: encoded(text) for name, text in texts.items()})


class Store:
    """Failed runs are not kept, so the next call tries them again."""

    def __init__(self, folder: Path, called_at: int) -> None:
        self._folder, self._called_at = folder, called_at
        self._file_stamp, self._module_stamp = cache(file_stamp), cache(self._stamp_module)
        folder.mkdir(parents=True, exist_ok=True)
        invalidate_caches()

    def read(self, key: str, code: Code) -> dict[str, Any] | None:
        try:
            saved = json.loads((self._folder / f"{key}.json").read_bytes())
            is_whole = saved.pop("checksum") == digest(key, to_json(saved))
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return None
        if not is_whole or saved["format"] != FORMAT_VERSION:
            return None
        now = {
            "files": {path: self._file_stamp(path) for path in saved["files"]},
            "variables": {name: digest(os.environ.get(name)) for name in saved["variables"]},
            "modules": self._module_stamps(saved["modules"], code),
        }
        return saved["run"] if all(saved[kind] == now[kind] for kind in now) else None

    def write(self, key: str, code: Code, outcome: Outcome) -> None:
        inputs = outcome.inputs
        if outcome.error is None and inputs.is_complete:
            saved = {
                "format": FORMAT_VERSION,
                "run": outcome.result,
                "files": inputs.files,
                "variables": inputs.variables,
                "modules": self._module_stamps(inputs.modules, code),
            }
            checksum = digest(key, to_json(saved))
            write_text(self._folder / f"{key}.json", to_json(saved | {"checksum": checksum}))

    def _module_stamps(self, names: Iterable[str], code: Code) -> dict[str, str | None]:
        return {
            name: "loaded" if name in code.unsent_modules else self._module_stamp(name, code.folder)
            for name in names
        }

    def _stamp_module(self, name: str, first_folder: Path | None) -> str | None:
        """Where an import would find it, and for a library the size and date of each file."""
        spec = PathFinder.find_spec(name, [*map(str, filter(None, [first_folder])), *sys.path])
        if spec is None:
            return None
        places = list(spec.submodule_search_locations or [spec.origin or ""])
        if all(map(is_users_file, places)):  # Its files are among the run's own.
            return spec.origin
        files = [str(file) for one in places for file in sorted(Path(one).rglob("*.py"))]
        files += [spec.origin] if spec.origin and os.path.isfile(spec.origin) else []
        if any(changed_since(file, self._called_at) for file in files):
            return secrets.token_hex()  # The run may have had the library as it was before.
        return digest([(file, (one := os.stat(file)).st_size, one.st_mtime_ns) for file in files])
