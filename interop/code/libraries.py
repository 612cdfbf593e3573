"""Tells whether a file or a module is a user's own."""

from ...core.libraries import is_installed


def is_users_file(file: object) -> bool:
    """Tells whether a file is a user's own. A made-up name such as "<string>" is not."""
    return isinstance(file, str) and not file.startswith("<") and not is_installed(file)


def is_users_module(module: object) -> bool:
    members = getattr(module, "__dict__", {})  # Not by attribute, which would wake a lazy module.
    places = [members["__file__"]] if members.get("__file__") else list(members.get("__path__", []))
    return bool(places) and all(map(is_users_file, places))
