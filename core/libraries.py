"""Tells installed code, which is the same in every process, from users' own."""

import os
import sys
import sysconfig
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# Not the whole package, as in a clone that also holds the tests and the docs' example.
_LAYERS = "core envs agents reports interop evaluation classroom testbed scripts"
OWN_FOLDERS = [_PACKAGE / name for name in _LAYERS.split()]
_OWN_FILES = [_PACKAGE / "__init__.py", _PACKAGE / "_released.py"]
_STANDARD_FOLDERS = [
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    os.path.dirname(os.path.realpath(sysconfig.__file__)).removesuffix(f"{os.sep}sysconfig"),
    os.path.join(sys.base_exec_prefix, "DLLs"),  # Windows keeps the compiled modules apart.
]


def _as_text(path: str, resolve: Callable[[str], str]) -> str:
    """Returns a path as text that ends in a separator. `Path` is slow for thousands of modules."""
    return os.path.normcase(resolve(path)) + os.sep


# Homebrew names the standard library by way of a link, and imports it from where that leads.
_KNOWN_PLACES = tuple(
    _as_text(place, resolve)
    for place in [*_STANDARD_FOLDERS, *map(str, OWN_FOLDERS + _OWN_FILES)]
    for resolve in (os.path.abspath, os.path.realpath)
)
_PIPS_FOLDERS = [f"{os.sep}{name}{os.sep}" for name in ("site-packages", "dist-packages")]


@lru_cache(maxsize=10_000)
def is_installed(file: str) -> bool:
    """Tells whether a file belongs to Python, to knowwhen, or to a library that pip installed."""
    for resolve in os.path.abspath, os.path.realpath:
        text = _as_text(file, resolve)
        if text.startswith(_KNOWN_PLACES) or any(part in text for part in _PIPS_FOLDERS):
            return True
    path = Path(os.path.abspath(file))
    return any(part.name in _installed_in(part.parent) for part in [path, *path.parents])


def _installed_in(folder: Path) -> set[str]:
    """Returns the files and packages that `pip install --target` has put in a folder."""
    try:
        return _recorded_names(folder, folder.stat().st_mtime_ns)
    except OSError:
        return set()


@lru_cache(maxsize=1000)
def _recorded_names(folder: Path, last_change: int) -> set[str]:
    """Reads pip's RECORD files. `last_change` is only there to expire the cache."""
    return {
        line.partition(",")[0].partition("/")[0]
        for record in folder.glob("*.dist-info/RECORD")
        for line in record.read_text("utf-8").splitlines()
    } - {"__pycache__"}


def is_library(module: str) -> bool:
    """Tells whether the module of this name is Python's, knowwhen's or an installed library's."""
    if str(module).partition(".")[0] in sys.stdlib_module_names:
        return True
    # Not by attribute, which would wake a lazy module.
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    return module != "__main__" and isinstance(file, str) and is_installed(file)


def is_users_file(file: object) -> bool:
    """Tells whether a file is a user's own. A made-up name such as "<string>" is not."""
    return isinstance(file, str) and not file.startswith("<") and not is_installed(file)


def is_users_module(module: object) -> bool:
    members = getattr(module, "__dict__", {})  # Not by attribute, which would wake a lazy module.
    places = [members["__file__"]] if members.get("__file__") else list(members.get("__path__", []))
    return bool(places) and all(map(is_users_file, places))
