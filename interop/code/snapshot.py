"""Sends users' modules to another process as they are in memory.

Pickle would send only their names. The other process would then import their files, and so miss a
setting that was changed at run time, pick up an edit that was never reloaded, and find nothing
for a notebook. Installed libraries are still sent by name.
"""

import functools
import io
import multiprocessing
import os
import pickle
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from multiprocessing.context import get_spawning_popen, set_spawning_popen
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, NoReturn

import cloudpickle

from .libraries import is_users_module

FILE_MODULE = "knowwhen_user_"  # How the name begins of a module that was loaded by its path.
_USE_A_FILE = 'pass the algorithm as "file.py:function", which is loaded afresh in each run'
_LOCK_MAKERS = {type(make()): make for make in (threading.Lock, threading.RLock)}
_CACHED_FUNCTION = type(functools.cache(len))


class Snapshot(NamedTuple):
    """One stream of pickles, so that what two modules share is still shared afterwards."""

    used: bytes  # The function, and the modules that it refers to.
    others: bytes  # These are unpickled only as far as an import needs them.
    modules: tuple[str, ...]

    @classmethod
    def of(cls, function: object, names: Sequence[str] | None = None) -> "Snapshot":
        """With the modules of these names, or all of the user's that are loaded."""
        names = [*filter(_is_users_source, [*sys.modules])] if names is None else names
        pickler = _Pickler(file := io.BytesIO(), {name: sys.modules[name] for name in names})
        with ExitStack() as stack:
            for name in set(names) - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            try:
                pickler.dump(function)
                pickler.dump_modules()
            except Exception as error:
                raise ValueError(
                    f"{getattr(function, '__name__', 'the algorithm')} uses something that cannot "
                    f"be sent to another process ({error}); make that inside the function, or "
                    f"{_USE_A_FILE}"
                ) from None
            end = file.tell()
            for name in reversed(names):  # Those of a debugger or a test runner come last.
                pickler.reach(name)
                pickler.dump_modules()
        return cls(file.getvalue()[:end], file.getvalue()[end:], tuple(names))

    def without_other_modules(self) -> "Snapshot":
        """Only the function and the modules that it refers to. Other imports go to their files."""
        return Snapshot(self.used, b"", ())

    def restore(self) -> Any:
        """The function. This replaces modules, so it is for a process that does nothing else."""
        for name in self.modules:
            sys.modules.pop(name, None)
        sys.meta_path.insert(0, importer := _Importer(self))
        function = importer.unpickler.load()
        importer.fill_modules()
        return function


def hand_down(key: str, take_snapshot: Callable[[], Snapshot]) -> None:
    """Have each process that `multiprocessing` spawns from now on restore a snapshot first.

    A pool's worker that cannot import its task dies, and the pool then waits for ever.
    """
    inherited_settings()[f"knowwhen {key}"] = _Heirloom(take_snapshot)


def inherited_settings() -> dict[str, Any]:
    """What `multiprocessing` copies to each new process, ahead of that process's target."""
    settings: dict[str, Any] = vars(multiprocessing.current_process())["_config"]
    return settings


class _Heirloom:
    def __init__(self, take_snapshot: Callable[[], Snapshot]) -> None:
        self._take_snapshot = take_snapshot

    def __reduce__(self) -> Any:
        spawning = get_spawning_popen()
        set_spawning_popen(None)  # Or a global queue would register its pipes a second time.
        try:
            return _inherit, (self._take_snapshot(),)
        finally:
            set_spawning_popen(spawning)


def _inherit(snapshot: Snapshot) -> _Heirloom:
    snapshot.restore()
    return _Heirloom(lambda: snapshot)


def _is_users_source(name: str) -> bool:
    """`__main__` is left to cloudpickle, and a compiled module can only be imported."""
    module = sys.modules.get(name)
    if name == "__main__" or not isinstance(module, ModuleType) or not is_users_module(module):
        return False
    file = vars(module).get("__file__") or ".py"
    return module.__name__ == name and file.lower().endswith((".py", ".ipynb"))


class _Unsent:
    """Stands for a member that cannot be pickled, which is no obstacle until it is used."""

    def __init__(self, name: str, cause: str) -> None:
        self.facts = name, cause

    def __reduce__(self) -> Any:
        return _Unsent, self.facts

    def refuse(self, *_: object, **__: object) -> NoReturn:
        raise RuntimeError(
            "{} could not be sent to another process ({}); make it inside the function that "
            "uses it".format(*self.facts)
        )

    __getattr__ = __call__ = __bool__ = __getitem__ = __next__ = __enter__ = __exit__ = refuse


class _Namespace(NamedTuple):
    """Stands for a module's globals, so that its functions share them with the rebuilt module."""

    module: ModuleType


class _ModulePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles users' modules empty, and their functions without the globals that they use."""

    def __init__(self, file: io.BytesIO, modules: dict[str, ModuleType]) -> None:
        super().__init__(file)
        self.modules, self.reached = modules, list[str]()
        self.globals_ref = {id(vars(one)): _Namespace(one) for one in modules.values()}

    def reach(self, name: str) -> None:
        if name in self.modules and name not in self.reached:
            self.reach(name.rpartition(".")[0])
            self.reached.append(name)

    def globals_to_send(self, module: str, used: dict[str, Any]) -> dict[str, Any]:
        return {}

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, _Namespace):
            return vars, (thing.module,)
        if isinstance(thing, ModuleType) and self.modules.get(thing.__name__) is thing:
            self.reach(thing.__name__)
            return _rebuilt_module, (thing.__name__,)
        if isinstance(thing, CodeType) and os.path.isfile(file := thing.co_filename):
            # cloudpickle drops the file's name, which an error needs to say where it arose.
            make, parts = self.dispatch_table[CodeType](thing)
            return make, tuple(file if part == "<dynamic-code>" else part for part in parts)
        try:
            reduced = _made_afresh(thing) or super().reducer_override(thing)
        except (NameError, AttributeError, TypeError):
            if not isinstance(thing, FunctionType):
                raise
            reduced = super().reducer_override(_without_annotations(thing))
        if not isinstance(thing, FunctionType | type) or reduced is NotImplemented:
            return reduced
        self.reach(thing.__module__)
        if isinstance(thing, FunctionType):
            if isinstance(home := self.globals_ref.get(id(thing.__globals__)), _Namespace):
                state = reduced[2][1]
                used = state["__globals__"]
                state["__globals__"] = self.globals_to_send(home.module.__name__, used)
        elif len(reduced) > 2:
            # cloudpickle gives each class a random id, with which no two pickles would be equal.
            make, (*arguments, _, extra), *rest = reduced
            return make, (*arguments, None, extra), *rest
        return reduced


class _Pickler(_ModulePickler):
    def __init__(self, file: io.BytesIO, modules: dict[str, ModuleType]) -> None:
        super().__init__(file, modules)
        self._members = functools.cache(self._sendable_members)
        self._from_main: dict[str, Any] = {}
        self._dumped = 0
        self._is_strict = True  # What the function itself uses must all be sent.

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, FunctionType | type):
            name, main = thing.__name__, vars(sys.modules["__main__"])
            if thing.__module__ == "__main__" and main.get(name) is thing:
                self._from_main[name] = thing  # Where the run's own pickles will look for it.
        return super().reducer_override(thing)

    def globals_to_send(self, module: str, used: dict[str, Any]) -> dict[str, Any]:
        return used if self._is_strict else {n: self._members(module).get(n, used[n]) for n in used}

    def dump_modules(self) -> None:
        """The members of each module that was reached, and of each that those reach in turn."""
        self._is_strict = False
        while self._dumped < len(self.reached):
            name = self.reached[self._dumped]
            self.dump((name, self._members(name)))
            self._dumped += 1
        self.dump(("__main__", self._from_main))
        self.dump(None)

    def _sendable_members(self, module: str) -> dict[str, Any]:
        members = dict(vars(self.modules[module]))
        for name in "__builtins__", "__loader__", "__spec__", "__annotate__", "__warningregistry__":
            members.pop(name, None)
        if "__path__" in members:
            members["__path__"] = list(members["__path__"])
        trial = _ModulePickler(io.BytesIO(), self.modules)
        for name, member in members.items():
            try:
                trial.dump(member)
            except Exception as error:
                shown = name if module.startswith(FILE_MODULE) else f"{module}.{name}"
                members[name] = _Unsent(shown, str(error))
                trial.clear_memo()
        return members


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


def _without_annotations(old: FunctionType) -> FunctionType:
    """From Python 3.14 on they are evaluated only when read, as cloudpickle does, and may fail."""
    new = FunctionType(old.__code__, old.__globals__, None, old.__defaults__, old.__closure__)
    for name in "__name__", "__qualname__", "__module__", "__doc__", "__kwdefaults__", "__dict__":
        setattr(new, name, getattr(old, name))
    return new


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _rebuilt_module(name: str) -> ModuleType:
    """It is empty until its members arrive."""
    if name not in sys.modules:
        sys.modules[name] = ModuleType(name)
    return sys.modules[name]


class _Importer(MetaPathFinder, Loader):
    """Answers imports from the snapshot, as a file need not hold what the caller has in memory."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.unpickler = pickle.Unpickler(io.BytesIO(snapshot.used + snapshot.others))
        self._unfilled = set(snapshot.modules)

    def fill_modules(self) -> None:
        for name, members in iter(self.unpickler.load, None):
            vars(_rebuilt_module(name)).update(members)
            self._unfilled.discard(name)

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._unfilled else None

    def exec_module(self, module: ModuleType) -> None:
        while module.__name__ in self._unfilled:
            self.fill_modules()
