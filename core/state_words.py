"""Words for the states of a game whose author wrote none, in place of Python's own notation."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any


def state_in_words(state: Any) -> str:
    """`(2, "dry")` becomes "2, dry", and `Cell(row=2, column=0)` "row=2, column=0"."""
    parts = _parts_of(state)
    if parts is None:
        return state.name if isinstance(state, Enum) else str(state)
    return _joined(parts) or "none"


def named_in_words(values: Mapping[str, Any]) -> str:
    """The same for a game's options."""
    return _joined([f"{name}={state_in_words(value)}" for name, value in values.items()])


def told_apart(states: Sequence[Any]) -> list[str]:
    """Words for each of these states, without the parts that all of them share."""
    parts = [_parts_of(state) or [state_in_words(state)] for state in states]
    if len({(type(state), len(own)) for state, own in zip(states, parts, strict=True)}) == 1:
        differing = [column for column in zip(*parts, strict=True) if len(set(column)) > 1]
        parts = [list(own) for own in zip(*differing, strict=True)] or parts
    return [" and ".join(own) for own in parts]


def _joined(parts: list[str]) -> str:
    return ("; " if any(", " in part for part in parts) else ", ").join(parts)


def _parts_of(state: Any) -> list[str] | None:
    if not isinstance(state, type) and (is_dataclass(state) or hasattr(state, "_fields")):
        names = [one.name for one in fields(state)] if is_dataclass(state) else state._fields
        return [f"{name}={state_in_words(getattr(state, name))}" for name in names]
    if isinstance(state, frozenset):
        return [", ".join(sorted(map(state_in_words, state))) or "none"]
    return [*map(state_in_words, state)] if isinstance(state, tuple | list) else None
