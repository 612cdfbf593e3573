"""A hash of an algorithm's code and settings, so that results of other code are never reused."""

import ast
import hashlib
import secrets
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib

from ..intake.user_code import split_reference

_PACKAGE = Path(__file__).parents[2]
_OWN_FOLDERS = ("core", "envs", "agents", "evaluation")
_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def own_fingerprint() -> str:
    paths = sorted(path for folder in _OWN_FOLDERS for path in (_PACKAGE / folder).rglob("*.py"))
    libraries = ["gymnasium", "numpy", "sb3_contrib", "stable_baselines3", "torch"]
    stamps = [list(_module_parts(name, _PACKAGE / "envs", set())) for name in libraries]
    return digest([path.read_bytes() for path in paths], stamps)


def reference_fingerprint(reference: str) -> str:
    path, name = split_reference(reference)
    return digest(name, *_file_parts(path, set()))


def callable_fingerprint(function: object) -> str:
    return digest(*_object_parts(function, set()))


def _file_parts(path: Path, seen: set[Any]) -> Iterator[object]:
    """A file, and all that it imports, at the top or inside a function."""
    if path in seen or not path.is_file():
        return
    seen.add(path)
    yield (source := path.read_bytes())
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    names |= {
        one.module or "" for one in nodes if isinstance(one, ast.ImportFrom) and not one.level
    }
    for name in sorted(names):
        yield from _module_parts(name, path.parent, seen)


def _module_parts(name: str, beside: Path, seen: set[Any]) -> Iterator[object]:
    """The sources of a user's own package; for an installed one, when it was installed."""
    top = name.partition(".")[0]
    if top in ("knowwhen", "__main__") or top in sys.stdlib_module_names:
        return
    try:
        spec = PathFinder.find_spec(top, [str(beside)]) or find_spec(top)
    except ValueError:  # A module made at run time.
        return
    if spec is None:
        return
    for root in map(Path, spec.submodule_search_locations or [spec.origin or ""]):
        if _is_installed(root):
            yield top, Path(spec.origin or root).stat().st_mtime_ns
        else:
            for path in sorted(root.rglob("*.py")) if root.is_dir() else [root]:
                yield from _file_parts(path, seen)


def _is_installed(path: Path) -> bool:
    return "site-packages" in path.parts or any(map(path.is_relative_to, _INSTALLED))


def _is_users(thing: Any) -> bool:
    home = getattr(thing, "__module__", None) or "builtins"
    file = getattr(sys.modules.get(home), "__file__", None)
    ours_or_standard = home.partition(".")[0] in {"knowwhen", *sys.stdlib_module_names}
    return not ours_or_standard and not (file and _is_installed(Path(file)))


def _object_parts(thing: Any, seen: set[Any]) -> Iterator[object]:
    """What a function can reach, which covers closures and code that has no file."""
    reached: list[Any] = []
    if isinstance(thing, FunctionType | type):
        yield thing.__qualname__
        if thing in seen or not _is_users(thing):
            return
        seen.add(thing)
    if isinstance(thing, FunctionType):
        codes = list(_code_objects(thing.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        yield [code.co_code for code in codes], [code.co_names for code in codes]
        yield from _file_parts(Path(thing.__code__.co_filename), seen)
        reached += [
            one for code in codes for one in code.co_consts if not isinstance(one, CodeType)
        ]
        reached += [thing.__defaults__, thing.__kwdefaults__]
        reached += [cell.cell_contents for cell in thing.__closure__ or ()]
        reached += [thing.__globals__[name] for name in names if name in thing.__globals__]
    elif isinstance(thing, type):
        members = vars(thing).items()
        reached += [one for name, one in members if name[0] != "_" or isinstance(one, FunctionType)]
        reached += thing.__bases__
    elif isinstance(thing, partial):
        reached += [thing.func, thing.args, thing.keywords]
    elif isinstance(thing, MethodType):
        reached += [thing.__func__, thing.__self__]
    elif isinstance(thing, property | staticmethod | classmethod):
        reached.append(thing.fget if isinstance(thing, property) else thing.__func__)
    elif isinstance(thing, ModuleType):
        yield from _module_parts(thing.__name__, Path.cwd(), seen)
    elif isinstance(thing, list | tuple | dict) or (
        _is_users(type(thing)) and hasattr(thing, "__dict__")
    ):
        if id(thing) not in seen:
            seen.add(id(thing))
            contents = thing if isinstance(thing, list | tuple | dict) else vars(thing)
            reached += [
                type(thing),
                *contents,
                *(contents.values() if isinstance(contents, dict) else ()),
            ]
    else:
        try:
            yield joblib.hash(sorted(map(repr, thing)) if isinstance(thing, frozenset) else thing)
        except Exception:  # It cannot be compared with an earlier run's, so nothing is reused.
            yield secrets.token_hex()
    for one in reached:
        yield from _object_parts(one, seen)


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)
