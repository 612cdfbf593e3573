"""Puts a user's env back as it was after knowwhen has played in it.

Play has to go through the very objects that the user holds, since a policy may read them. So they
are not copied. Their state is noted beforehand and restored in place afterwards.
"""

import random
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from functools import partial
from numbers import Number
from pathlib import PurePath
from types import ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

from ...core.game import Game

_UNCHANGING = (type(None), str, bytes, Number, np.generic, np.dtype, range, slice, Enum, PurePath)
_UNCHANGING += (frozenset, ModuleType, Game)  # type: ignore[assignment]
_LARGEST_ARRAY = 2**26  # Bytes. Anything larger is taken to be data that play does not write to.
_LINKS = "env", "venv", "envs"  # From a wrapper or a vector env to the envs inside it.


def layers_of(env: Any) -> list[Any]:
    """An env and all the envs inside it, outermost first."""
    inner: Any = next((vars(env)[link] for link in _LINKS if link in vars(env)), [])
    inner = inner if isinstance(inner, list) else [inner]
    return [env, *(layer for one in inner if hasattr(one, "step") for layer in layers_of(one))]


class _Snapshot:
    def __init__(self, layer: Any, layers: list[Any]) -> None:
        self.undo: list[Callable[[], object]] = []
        self.is_whole = True  # False if some state lives outside Python, as in a physics engine.
        self._seen = {id(one) for one in layers if one is not layer}
        self._seen.add(id(vars(layer).get("P")))  # A transition table is large and stays as it is.
        waiting = [layer]
        while waiting:
            waiting += self._note(waiting.pop())

    def _note(self, thing: Any) -> list[Any]:
        """Note how to restore one object, and return those that it holds."""
        is_code = callable(thing) and (isinstance(thing, type) or hasattr(thing, "__name__"))
        if isinstance(thing, _UNCHANGING) or is_code or id(thing) in self._seen:
            return []
        self._seen.add(id(thing))
        if isinstance(thing, np.ndarray):
            if thing.flags.writeable and thing.nbytes < _LARGEST_ARRAY:
                self.undo.append(partial(np.copyto, thing, thing.copy()))
        elif isinstance(thing, dict | list | deque | set):
            refill = thing.extend if isinstance(thing, list | deque) else thing.update
            self.undo += [thing.clear, partial(refill, thing.copy())]
            return list(thing.values() if isinstance(thing, dict) else thing)
        elif isinstance(thing, np.random.Generator):
            generator = thing.bit_generator
            self.undo.append(partial(setattr, generator, "state", generator.state))
        elif isinstance(thing, np.random.RandomState):
            self.undo.append(partial(thing.set_state, thing.get_state()))
        elif type(thing) is random.Random:
            self.undo.append(partial(thing.setstate, thing.getstate()))
        elif isinstance(thing, tuple):
            return list(thing)
        elif type(thing).__module__.partition(".")[0] in sys.stdlib_module_names:
            # A file or a logger is not an env's own state, but a pointer to native memory is.
            self.is_whole &= (
                type(thing).__module__ != "builtins" and "ctypes" not in type(thing).__module__
            )
        elif hasattr(thing, "__dict__"):
            return [vars(thing)]
        else:
            self.is_whole = False
        return []


@contextmanager
def preserved(env: Any) -> Iterator[None]:
    """Restore the env and its wrappers on leaving. Meanwhile nothing is drawn or logged.

    An innermost env with state outside Python is left as play leaves it, as restoring half of it
    could crash it.
    """
    layers = layers_of(env)
    snapshots = [_Snapshot(layer, layers) for layer in layers]
    muted = [(vars(one), "results_writer") for one in layers if vars(one).get("results_writer")]
    muted += [
        (vars(one), "render_mode") for one in layers if vars(one).get("render_mode") == "human"
    ]
    unmute = [partial(state.update, {name: state[name]}) for state, name in muted]
    for state, name in muted:
        state[name] = None
    try:
        yield
    finally:
        for layer, snapshot in zip(layers, snapshots, strict=True):
            is_innermost = isinstance(layer, gym.Env) and layer.unwrapped is layer
            for undo in snapshot.undo if snapshot.is_whole or not is_innermost else ():
                undo()
        for undo in unmute:
            undo()
