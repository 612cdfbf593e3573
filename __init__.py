"""Gymnasium environments whose right answer is known. Importing this registers their ids."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .agents.catalogue import make_agent as make_agent
    from .agents.sb3_env import make_sb3_vec_env as make_sb3_vec_env
    from .agents.storage import load as load
    from .evaluation.audit import audit as audit
    from .evaluation.callback import GradingCallback as GradingCallback
    from .evaluation.evaluate import evaluate as evaluate
    from .evaluation.evaluate import optimal_value as optimal_value
    from .evaluation.explain import explain as explain
    from .evaluation.kwik import solve_kwik as solve_kwik
    from .evaluation.scorecard.run import scorecard as scorecard
    from .evaluation.training import train as train

# Exported on first use, so that importing the package loads no numba, torch or matplotlib.
_HOMES = {
    "GradingCallback": ".evaluation.callback",
    "audit": ".evaluation.audit",
    "evaluate": ".evaluation.evaluate",
    "explain": ".evaluation.explain",
    "load": ".agents.storage",
    "make_agent": ".agents.catalogue",
    "make_sb3_vec_env": ".agents.sb3_env",
    "optimal_value": ".evaluation.evaluate",
    "scorecard": ".evaluation.scorecard.run",
    "solve_kwik": ".evaluation.kwik",
    "train": ".evaluation.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)


if __package__:  # Test runners import this file on its own, as it sits in the repository's root.
    from .envs.registry import register_games

    register_games()
