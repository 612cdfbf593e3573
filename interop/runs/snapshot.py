"""Pickles a function with the user's modules that it uses, as they are in memory.

Pickle would send only their names. The other process would then import their files, and so miss a
setting that was changed at run time, and pick up an edit that was never reloaded. Here users' code
and data are sent by value, into modules that are rebuilt from the pickle alone. Installed
libraries are still sent by name.
"""

import functools
import io
import sys
import threading
from contextlib import ExitStack, suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from ..code.libraries import is_users_file, is_users_module
from .bytecode import imported_names, looks_up_names
from .restoring import USE_A_FILE, Outlines, Snapshot, rebuilt_module

_OUTLINE = "__file__", "__package__", "__path__"
_LOCK_MAKERS = {type(make()): make for make in (threading.Lock, threading.RLock)}
_CACHED_FUNCTION = type(functools.cache(len))


def snapshot_of(function: object) -> Snapshot:
    """Raises `ValueError` if something that the function uses cannot be sent."""
    modules = {name: one for name, one in list(sys.modules.items()) if _is_sent_by_value(name, one)}
    pickler = _Pickler(file := io.BytesIO(), modules)
    with ExitStack() as stack:
        for name in modules.keys() - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, modules[name])
        try:
            pickler.dump(function)
            pickler.dump_members()
        except Exception as error:
            raise ValueError(
                f"{getattr(function, '__name__', 'the algorithm')} uses something that cannot be "
                f"sent to another process ({error}); make that inside the function, or {USE_A_FILE}"
            ) from None
    return Snapshot(file.getvalue(), frozenset(modules.keys() - pickler.outlined))


def _is_sent_by_value(name: str, module: object) -> bool:
    """`__main__` is left to cloudpickle, and a compiled module can only be imported."""
    if name == "__main__" or not isinstance(module, ModuleType) or not is_users_module(module):
        return False
    file = vars(module).get("__file__") or ".py"
    return module.__name__ == name and file.endswith((".py", ".ipynb"))


class _Namespace(NamedTuple):
    """Stands for a module's globals, so that its functions share them with the rebuilt module."""

    module: str


class _Outline(NamedTuple):
    """Stands for a rebuilt module, without asking for all of its members."""

    module: str


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, modules: dict[str, ModuleType]) -> None:
        super().__init__(file)
        self._modules = modules
        self.globals_ref = {id(vars(one)): _Namespace(name) for name, one in modules.items()}
        self.outlined: set[str] = set()
        self._wanted: list[tuple[str, str | None]] = []  # None asks for all of a module.
        self._scanned: set[str] = set()

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, _Namespace):
            return vars, (_Outline(thing.module),)
        if isinstance(thing, _Outline):
            return rebuilt_module, (self._outlines(thing.module),)
        if isinstance(thing, ModuleType) and self._modules.get(thing.__name__) is thing:
            self._wanted.append((thing.__name__, None))
            return rebuilt_module, (self._outlines(thing.__name__),)
        if isinstance(thing, CodeType):
            self._want_imports_of(thing)
        elif isinstance(thing, FunctionType | type) and thing.__module__ in self._modules:
            needs_all = isinstance(thing, FunctionType) and looks_up_names(thing.__code__)
            self._wanted.append((thing.__module__, None if needs_all else thing.__name__))
        reduced = _made_afresh(thing) or super().reducer_override(thing)
        if isinstance(thing, type) and reduced is not NotImplemented and len(reduced) > 2:
            # cloudpickle gives each class a random id, with which no two pickles would be equal.
            make, (*arguments, _, extra), *rest = reduced
            return make, (*arguments, None, extra), *rest
        return reduced

    def _outlines(self, name: str) -> Outlines:
        """Of a module and the packages above it: where it is from, and the names that it has."""
        found = []
        while name in self._modules:
            self.outlined.add(name)
            members = vars(self._modules[name])
            facts = {key: members[key] for key in _OUTLINE if key in members}
            if "__path__" in facts:
                facts["__path__"] = list(facts["__path__"])
            found.append((name, facts, _own_names(self._modules[name])))
            name = name.rpartition(".")[0]
        return found[::-1]

    def _want_imports_of(self, code: CodeType) -> None:
        """A function may import a module only as it runs, even by way of one not yet loaded."""
        names = set(imported_names(code))
        for module in self._modules:
            if module in names or module.rpartition(".")[2] in names:
                self._wanted.append((module, None))
        for name in sorted(names - sys.modules.keys() - self._scanned):
            self._scanned.add(name)
            spec = PathFinder.find_spec(name) if name.isidentifier() else None
            if spec and spec.origin and is_users_file(spec.origin):
                with suppress(SyntaxError, ValueError):  # The run reports it, if it gets there.
                    self._want_imports_of(compile(Path(spec.origin).read_bytes(), name, "exec"))

    def dump_members(self) -> None:
        sent = set()
        for wanted in self._wanted:  # It grows as it is read.
            if wanted in sent:
                continue
            sent.add(wanted)
            module, name = wanted
            members = vars(self._modules[module])
            names = [name] if name else self._sendable_names(module)
            self.dump((_Outline(module), {one: members[one] for one in names if one in members}))
        self.dump(None)

    def _sendable_names(self, module: str) -> list[str]:
        """A member that cannot be sent is no obstacle, unless a run asks for it."""

        def can_send(thing: object) -> bool:
            try:
                _Pickler(io.BytesIO(), self._modules).dump(thing)
            except Exception:
                return False
            return True

        members = {
            name: vars(self._modules[module])[name] for name in _own_names(self._modules[module])
        }
        return (
            [*members] if can_send(members) else [one for one in members if can_send(members[one])]
        )


def _own_names(module: ModuleType) -> list[str]:
    kept = "__all__", "__version__", "__getattr__"
    return [name for name in vars(module) if name in kept or not name.startswith("__")]


def _made_afresh(thing: Any) -> Any:
    """Things that cannot be pickled, but hold nothing that a run's result may depend on."""
    if type(thing) in _LOCK_MAKERS:
        return _LOCK_MAKERS[type(thing)], ()
    if isinstance(thing, _CACHED_FUNCTION) and (
        thing.__module__ == "__main__" or is_users_module(sys.modules.get(thing.__module__))
    ):
        return _cached, (thing.__wrapped__, thing.cache_parameters())
    is_log = isinstance(thing, io.TextIOWrapper) and getattr(thing, "mode", "r") in ("a", "w")
    if is_log and Path(str(thing.name)).is_file():
        return open, (str(Path(thing.name).absolute()), "a", 1, thing.encoding)
    return None


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
