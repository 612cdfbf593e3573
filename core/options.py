"""A game's options, as the fields of a frozen dataclass."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self, TypeVar

from .checks import known_names

Value = TypeVar("Value")


def option(default: Value, meaning: str) -> Value:
    """Returns a dataclass field with the description that `knowwhen list` shows for it."""
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True)
class Options:
    """The options of a game with hand-written rules. Its model and formulas need only these."""

    id = ""

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """Builds the options, and raises `TypeError` for a name that is not one of them."""
        known_names("option", cls.id, options, [entry.name for entry in fields(cls)])
        return cls(**options)

    def _keep(self, **checked: object) -> None:
        """Replaces options by their checked values, while the frozen instance is being built."""
        vars(self).update(checked)

    @property
    def options(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def changed_options(self) -> dict[str, Any]:
        defaults = type(self)().options
        return {name: value for name, value in self.options.items() if value != defaults[name]}
