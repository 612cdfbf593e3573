"""Rebuilds a function, and the user's modules that it uses, from a snapshot."""

import functools
import io
import pickle
import sys
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from types import ModuleType
from typing import Any, NamedTuple

# For a module and each package above it: its name, its file and the like, and its members' names.
Outlines = list[tuple[str, dict[str, Any], list[str]]]
USE_A_FILE = 'pass the algorithm as "file.py:function", which is loaded afresh in each run'


class Snapshot(NamedTuple):
    pickles: bytes  # The function, and then (module, members) until a None.
    unsent_modules: frozenset[str]


def rebuilt_module(outlines: Outlines) -> ModuleType:
    for name, facts, names in outlines:
        if not getattr(sys.modules.get(name), "__rebuilt__", False):
            module = sys.modules[name] = ModuleType(name)
            refuse = functools.partial(_refuse_member, name, names)
            vars(module).update(facts, __rebuilt__=True, __getattr__=refuse)
            package, _, last = name.rpartition(".")
            if package in sys.modules:
                setattr(sys.modules[package], last, module)
    return sys.modules[name]


def _refuse_member(module: str, names: list[str], name: str) -> Any:
    if name in names:
        raise RuntimeError(f"{module}.{name} could not be sent to the run; {USE_A_FILE}")
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _UnsentModules(MetaPathFinder):
    """Their files need not hold what the caller has in memory."""

    def __init__(self, names: frozenset[str]) -> None:
        self._names = names

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name in self._names:
            raise RuntimeError(
                f"the module {name} is imported in a way that could not be foreseen, so it was "
                f"not sent to the run; import it at the top of your file, or {USE_A_FILE}"
            )


def restore(snapshot: Snapshot) -> Any:
    """The function. This replaces modules, so it is for a process that does nothing else."""
    for name in snapshot.unsent_modules:
        sys.modules.pop(name, None)
    sys.meta_path.insert(0, _UnsentModules(snapshot.unsent_modules))
    unpickler = pickle.Unpickler(io.BytesIO(snapshot.pickles))
    function = unpickler.load()
    for module, members in iter(unpickler.load, None):
        vars(module).update(members)
    return function
