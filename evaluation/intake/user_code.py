"""Loads `file.py:name`, and says where users' code went wrong."""

import hashlib
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

_MODULE_PREFIX = "knowwhen_user_"


def names_code(text: str) -> bool:
    return text.endswith(".py") or text.rpartition(":")[0].endswith(".py")


def split_reference(text: str) -> tuple[Path, str]:
    file, _, name = text.rpartition(":")
    if not (file.endswith(".py") and name):
        raise ValueError(f"name what to use from the file, as in {text.rstrip(':')}:NAME")
    if not Path(file).is_file():
        raise FileNotFoundError(f"there is no file {file}")
    return Path(file).resolve(), name


def load_reference(text: str) -> Any:
    """Run the file as a module, with its folder importable as for a script, and take the name."""
    path, name = split_reference(text)
    source = path.read_bytes()
    module_name = _MODULE_PREFIX + hashlib.sha256(bytes(path) + source).hexdigest()[:12]
    if module_name not in sys.modules:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        module = sys.modules[module_name] = ModuleType(module_name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[module_name]
            raise ValueError(f"{path.name} failed to load: {describe_error(error)}") from None
    if not hasattr(sys.modules[module_name], name):
        raise ValueError(f"{path.name} defines no {name!r}")
    return getattr(sys.modules[module_name], name)


def place_in_user_code(error: BaseException) -> str | None:
    """The last line of a loaded file that the error passed through."""
    places = [
        f"{Path(frame.f_code.co_filename).name}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith(_MODULE_PREFIX)
    ]
    return places[-1] if places else None


def describe_error(error: BaseException) -> str:
    place = place_in_user_code(error)
    return f"{type(error).__name__}: {error}" + (f" ({place})" if place else "")
