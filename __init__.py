"""Gymnasium environments whose right answer is known. Importing this registers their ids."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .agents.loading import load as load
    from .agents.sb3.vec_env import make_sb3_vec_env as make_sb3_vec_env
    from .agents.text_agent import text_policy as text_policy
    from .classroom.gradebook.assignment import Assignment as Assignment
    from .classroom.kwik.audit import audit as audit
    from .classroom.kwik.solver import solve_kwik as solve_kwik
    from .core.from_table import from_table as from_table
    from .core.problem import Problem as Problem
    from .core.registry import register as register
    from .core.text.env import text_env as text_env
    from .evaluation.callback import GradingCallback as GradingCallback
    from .evaluation.compare import compare as compare
    from .evaluation.evaluate import evaluate as evaluate
    from .evaluation.explain import explain as explain
    from .evaluation.optimum import optimal_value as optimal_value
    from .evaluation.solve import solve as solve
    from .evaluation.sweep import sweep as sweep
    from .evaluation.training import train as train
    from .evaluation.true_values import true_values as true_values
    from .interop.envs.any_env import from_env as from_env
    from .interop.policies.adapting import make_agent as make_agent
    from .interop.policies.declared import as_policy as as_policy
    from .testbed.diagnosis.diagnose import diagnose as diagnose
    from .testbed.quiz.training import score_answer as score_answer
    from .testbed.scorecard.scoring import scorecard as scorecard

# Exported on first use, so that importing the package loads no numba, torch or matplotlib.
_HOMES = {
    "Assignment": ".classroom.gradebook.assignment",
    "GradingCallback": ".evaluation.callback",
    "Problem": ".core.problem",
    "as_policy": ".interop.policies.declared",
    "audit": ".classroom.kwik.audit",
    "compare": ".evaluation.compare",
    "diagnose": ".testbed.diagnosis.diagnose",
    "evaluate": ".evaluation.evaluate",
    "explain": ".evaluation.explain",
    "from_env": ".interop.envs.any_env",
    "from_table": ".core.from_table",
    "load": ".agents.loading",
    "make_agent": ".interop.policies.adapting",
    "make_sb3_vec_env": ".agents.sb3.vec_env",
    "optimal_value": ".evaluation.optimum",
    "register": ".core.registry",
    "score_answer": ".testbed.quiz.training",
    "scorecard": ".testbed.scorecard.scoring",
    "solve": ".evaluation.solve",
    "solve_kwik": ".classroom.kwik.solver",
    "sweep": ".evaluation.sweep",
    "text_env": ".core.text.env",
    "text_policy": ".agents.text_agent",
    "train": ".evaluation.training",
    "true_values": ".evaluation.true_values",
}
_NEED_SB3 = ("GradingCallback", "make_sb3_vec_env")

__version__ = "0.4.0"
# Without the sb3 extra, `from knowwhen import *` leaves out the names that need it.
__all__ = [name for name in _HOMES if name not in _NEED_SB3 or find_spec("sb3_contrib")]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])


if __package__:  # Test runners import this file on its own, as it sits in the repository's root.
    from ._released import keep_old_modules_importable
    from .core import registry
    from .envs import GAMES

    keep_old_modules_importable()
    for _game in GAMES:
        registry.add(_game)
