"""Describes states and options without Python's notation, where a game has no words for them."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any


def state_in_words(state: Any) -> str:
    """Returns "2, dry" for `(2, "dry")`, and "row=2, column=0" for `Cell(row=2, column=0)`."""
    parts = _parts_of(state)
    if parts is None:
        return state.name if isinstance(state, Enum) else str(state)
    return _joined(parts) or "none"


def named_in_words(values: Mapping[str, Any]) -> str:
    """Returns "name=value" for each of a game's options, with the values in words."""
    return _joined([f"{name}={state_in_words(value)}" for name, value in values.items()])


def distinguishing_words(states: Sequence[Any]) -> list[str]:
    """Returns words for each of these states, without the parts that all of them share."""
    parts = [_parts_of(state) or [state_in_words(state)] for state in states]
    if len({(type(state), len(words)) for state, words in zip(states, parts, strict=True)}) == 1:
        differing = [column for column in zip(*parts, strict=True) if len(set(column)) > 1]
        parts = [list(words) for words in zip(*differing, strict=True)] or parts
    return [" and ".join(words) for words in parts]


def _joined(parts: list[str]) -> str:
    return ("; " if any(", " in part for part in parts) else ", ").join(parts)


def _parts_of(state: Any) -> list[str] | None:
    """Returns the words for each field or item of a compound state, or None for a simple one."""
    if not isinstance(state, type) and (is_dataclass(state) or hasattr(state, "_fields")):
        names = [field.name for field in fields(state)] if is_dataclass(state) else state._fields
        return [f"{name}={state_in_words(getattr(state, name))}" for name in names]
    if isinstance(state, frozenset):
        return [", ".join(sorted(map(state_in_words, state))) or "none"]
    return [*map(state_in_words, state)] if isinstance(state, tuple | list) else None
