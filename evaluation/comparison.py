"""Who takes part in `knowwhen compare`, and their training."""

from collections.abc import Callable, Mapping
from typing import Any

from ..agents.catalogue import strategies_of
from ..agents.extras import install_hint, is_installed
from ..agents.presets.defaults import LEARNERS
from ..core.game import UnfitForTableError
from .evaluate import known_optimum
from .intake.policies import agent_for
from .intake.resolved import ResolvedEnv
from .training import train


def default_lineup(resolved: ResolvedEnv, tell: Callable[[str], None]) -> list[str]:
    strategies = strategies_of(resolved.game)
    names = strategies.lineup(resolved.game)
    if known_optimum(resolved) is not None and not strategies.known_optimal:
        names.append("optimal")
    names.append("q-learning")
    if is_installed("sb3"):
        names.append("ppo")
    else:
        tell(install_hint("sb3", "ppo is left out: it"))
    return names


def ready_to_play(
    policies: Mapping[str, Any],
    resolved: ResolvedEnv,
    seed: int,
    steps: int | None,
    tell: Callable[[str], None],
) -> dict[str, Any]:
    """The same policies, with each learner's name replaced by that learner, trained."""
    ready = dict(policies)
    learners = [name for name in policies if name in LEARNERS]
    for name in policies.keys() - learners:  # Refuse a bad one before time goes into training.
        agent_for(policies[name], resolved)
    for name in learners:
        tell(f"training {name} on {resolved}")
        try:
            ready[name] = train(name, resolved, seed=seed, steps=steps, record=False, progress=True)
        except UnfitForTableError as refusal:
            if len(ready) == 1:
                raise
            tell(f"{name} is left out: {refusal}")
            del ready[name]
    return ready
