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

from ...core.copying import view_recipe
from ...core.libraries import is_users_module

FILE_MODULE = "knowwhen_user_"  # The prefix in the name of a module that was loaded by its path.
_USE_A_FILE = 'pass the algorithm as "file.py:function", which is loaded afresh in each run'
_LOCK_MAKERS = {type(make()): make for make in (threading.Lock, threading.RLock)}
_CACHED_FUNCTION = type(functools.cache(len))


class CodeSnapshot(NamedTuple):
    """A function and users' modules, pickled by value.

    The two parts form one stream, so that what two modules share is still shared afterwards.
    """

    used: bytes  # The function, and the modules that it refers to.
    others: bytes  # These are unpickled only as far as an import needs them.
    modules: tuple[str, ...]

    @classmethod
    def of(
        cls, function: object, names: Sequence[str] | None = None, with_others: bool = True
    ) -> "CodeSnapshot":
        """Pickles a function with the named modules, or by default with all of the user's.

        Unless `with_others`, modules that the function does not refer to will load from files.
        """
        names = [*filter(_is_users_source, [*sys.modules])] if names is None else names
        pickler = _SnapshotPickler(
            file := io.BytesIO(), {name: sys.modules[name] for name in names}
        )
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
            if not with_others:
                return cls(file.getvalue(), b"", ())
            end = file.tell()
            for name in reversed(names):  # Those of a debugger or a test runner come last.
                pickler.reach(name)
                pickler.dump_modules()
        return cls(file.getvalue()[:end], file.getvalue()[end:], tuple(names))

    def restore(self) -> Any:
        """Returns the function. This replaces modules, so call it only in a run's own process."""
        for name in self.modules:
            sys.modules.pop(name, None)
        sys.meta_path.insert(0, importer := _Importer(self))
        function = importer.unpickler.load()
        importer.fill_modules()
        return function


def restore_in_children(key: str, take_snapshot: Callable[[], CodeSnapshot]) -> None:
    """Makes each process that `multiprocessing` spawns from now on restore a snapshot first.

    A pool's worker that cannot import its task dies, and the pool then waits for ever.
    """
    inherited_settings()[f"knowwhen {key}"] = _InheritedSnapshot(take_snapshot)


def inherited_settings() -> dict[str, Any]:
    """Returns the dict that `multiprocessing` unpickles in each new process before its target."""
    settings: dict[str, Any] = vars(multiprocessing.current_process())["_config"]
    return settings


class _InheritedSnapshot:
    """Takes a snapshot when it is pickled, and restores that when it is unpickled."""

    def __init__(self, take_snapshot: Callable[[], CodeSnapshot]) -> None:
        self._take_snapshot = take_snapshot

    def __reduce__(self) -> Any:
        spawning = get_spawning_popen()
        set_spawning_popen(None)  # Or a global queue would register its pipes a second time.
        try:
            return _inherit, (self._take_snapshot(),)
        finally:
            set_spawning_popen(spawning)


def _inherit(snapshot: CodeSnapshot) -> _InheritedSnapshot:
    snapshot.restore()
    return _InheritedSnapshot(lambda: snapshot)


def _is_users_source(name: str) -> bool:
    """Tells whether a module is a user's Python source. `__main__` is left to cloudpickle."""
    module = sys.modules.get(name)
    if name == "__main__" or not isinstance(module, ModuleType) or not is_users_module(module):
        return False
    file = vars(module).get("__file__") or ".py"
    return module.__name__ == name and file.lower().endswith((".py", ".ipynb"))


class _Unsent:
    """Stands for a member that cannot be pickled, which is no obstacle until it is used."""

    def __init__(self, name: str, cause: str) -> None:
        self._name, self._cause = name, cause

    def __reduce__(self) -> Any:
        return _Unsent, (self._name, self._cause)

    def refuse(self, *_: object, **__: object) -> NoReturn:
        raise RuntimeError(
            f"{self._name} could not be sent to another process ({self._cause}); "
            "make it inside the function that uses it"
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
        self.globals_ref = {id(vars(module)): _Namespace(module) for module in modules.values()}

    def reach(self, name: str) -> None:
        """Records that a module is needed, after the packages that contain it."""
        if name in self.modules and name not in self.reached:
            self.reach(name.rpartition(".")[0])
            self.reached.append(name)

    def globals_to_send(self, module: str, used: dict[str, Any]) -> dict[str, Any]:
        return {}

    def reducer_override(self, thing: Any) -> Any:
        if recipe := view_recipe(thing):
            return recipe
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
            reduced = _recipe_to_remake(thing) or super().reducer_override(thing)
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


class _SnapshotPickler(_ModulePickler):
    """Pickles a function in full, and then the members of the modules that it needs."""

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
        if self._is_strict:
            return used
        return {name: self._members(module).get(name, value) for name, value in used.items()}

    def dump_modules(self) -> None:
        """Pickles the members of each module that was reached, and of those that they reach."""
        self._is_strict = False
        while self._dumped < len(self.reached):
            name = self.reached[self._dumped]
            self.dump((name, self._members(name)))
            self._dumped += 1
        self.dump(("__main__", self._from_main))
        self.dump(None)

    def _sendable_members(self, module: str) -> dict[str, Any]:
        """Returns a module's members, with an `_Unsent` for each that cannot be pickled."""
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


def _recipe_to_remake(thing: Any) -> Any:
    """Returns a recipe for a new lock, cache or log file, whose contents no result depends on."""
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
    """Copies a function without annotations, which from Python 3.14 on may fail when read."""
    new = FunctionType(old.__code__, old.__globals__, None, old.__defaults__, old.__closure__)
    for name in "__name__", "__qualname__", "__module__", "__doc__", "__kwdefaults__", "__dict__":
        setattr(new, name, getattr(old, name))
    return new


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _rebuilt_module(name: str) -> ModuleType:
    """Returns the module of this name. A new one is empty until its members are unpickled."""
    if name not in sys.modules:
        sys.modules[name] = ModuleType(name)
    return sys.modules[name]


class _Importer(MetaPathFinder, Loader):
    """Answers imports from the snapshot, as a file need not hold what the caller has in memory."""

    def __init__(self, snapshot: CodeSnapshot) -> None:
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
