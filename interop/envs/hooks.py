"""Temporary hooks on an env's `reset` and `step`, which record play or detect other threads."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import partial, wraps
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

_THREAD_PLAYING: dict[int, int] = {}  # By the id of each innermost env that knowwhen is playing.


@contextmanager
def attributes_set(thing: Any, attributes: Mapping[str, Any]) -> Iterator[None]:
    """Sets these attributes within a `with` block, and leaves other changes as they are."""
    state = vars(thing)
    before = {name: state[name] for name in attributes if name in state}
    state.update(attributes)
    try:
        yield
    finally:
        for name in attributes.keys() - before.keys():
            state.pop(name, None)
        state.update(before)


@contextmanager
def _hooked(env: Any, hooks: Mapping[str, Callable[..., Any]]) -> Iterator[None]:
    """Calls each hook in place of a method, with that method as its first argument.

    A copy of the env, such as a policy makes to look ahead, gets none of them.
    """

    def state_to_copy(own_method: Callable[[], Any]) -> Any:
        state = own_method()
        return without_hooks(state) if isinstance(state, dict) else state

    installed = {}
    for name, hook in {**hooks, "__getstate__": state_to_copy}.items():
        method = getattr(env, name)
        # `wraps` keeps the signature, which Gymnasium's checker looks at.
        installed[name] = wraps(method, updated=())(_Hook(hook, method))
        installed[name].hides = vars(env).get(name)  # type: ignore[attr-defined]
    with attributes_set(env, installed):
        yield


class _Hook(partial[Any]):
    hides: Any  # What the env itself had under this name, if anything.


def without_hooks(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Returns an env's attributes as they would be if no hook were installed."""
    own = dict(attributes)
    for name in attributes:
        while isinstance(own.get(name), _Hook):
            if (hidden := own.pop(name).hides) is not None:
                own[name] = hidden
    return own


def copy_of(obs: Any) -> Any:
    """Returns a deep copy of an observation, with quick paths for arrays and integers."""
    if isinstance(obs, np.ndarray):
        return obs.copy()
    return obs if type(obs) is int else deepcopy(obs)


class Event(NamedTuple):
    """The record of a step, or of a reset if `action` is None."""

    action: Any
    obs: Any
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False


@contextmanager
def spying_on(core: gym.Env[Any, Any]) -> Iterator[list[Event]]:
    """Yields a list to which each reset and step of the innermost env is appended."""
    events: list[Event] = []

    def recorded_reset(reset: Callable[..., Any], **keywords: Any) -> Any:
        result = reset(**keywords)
        events.append(Event(None, copy_of(result[0])))
        return result

    def recorded_step(step: Callable[..., Any], action: Any) -> Any:
        obs, reward, terminated, truncated, _ = result = step(action)
        events.append(Event(action, copy_of(obs), float(reward), bool(terminated), bool(truncated)))
        return result

    with _hooked(core, {"reset": recorded_reset, "step": recorded_step}):
        yield events


@contextmanager
def reserved(core: gym.Env[Any, Any]) -> Iterator[None]:
    """Reserves an innermost env for this thread. Raises `ValueError` if another thread has it."""
    own_thread, is_outermost = threading.get_ident(), id(core) not in _THREAD_PLAYING
    if _THREAD_PLAYING.setdefault(id(core), own_thread) != own_thread:
        raise _shared_with_a_thread(core)
    try:
        yield
    finally:
        if is_outermost:
            del _THREAD_PLAYING[id(core)]


@contextmanager
def watched_for_other_threads(core: gym.Env[Any, Any]) -> Iterator[None]:
    """Raises `ValueError`, in this thread, if another one resets or steps the env meanwhile."""
    own_thread, is_disturbed = threading.get_ident(), False

    def watched(method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        nonlocal is_disturbed
        if threading.get_ident() != own_thread:
            is_disturbed = True
        elif is_disturbed:
            raise _shared_with_a_thread(core)
        return method(*arguments, **keywords)

    with _hooked(core, {"reset": watched, "step": watched}):
        try:
            yield
        finally:
            if is_disturbed:  # Whatever else went wrong may have come from that.
                raise _shared_with_a_thread(core) from None


def _shared_with_a_thread(core: gym.Env[Any, Any]) -> ValueError:
    return ValueError(
        f"another thread is playing this {type(core).__name__}; give each thread an env of its own"
    )
