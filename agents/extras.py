"""The optional dependencies, and what to say when one is missing."""

from importlib.util import find_spec

_MODULES = {"sb3": ("stable_baselines3", "sb3_contrib"), "ray": ("ray",), "openai": ("openai",)}


def is_installed(extra: str) -> bool:
    return all(find_spec(module) for module in _MODULES[extra])


def install_hint(extra: str, purpose: str) -> str:
    packages = " ".join(_MODULES[extra]).replace("_", "-")
    return (
        f"{purpose} needs the {extra} extra. Run: pip install {packages} "
        f'(or in a clone: pip install ".[{extra}]")'
    )


def require(extra: str, purpose: str) -> None:
    """Raises `ImportError`, with the command to run, if the extra is missing."""
    if not is_installed(extra):
        raise ImportError(install_hint(extra, purpose))
