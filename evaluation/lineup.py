"""Who takes part in a comparison, their training and their grades."""

import sys
from collections.abc import Sequence

from ..agents.catalogue import strategies_of
from ..agents.extras import install_hint, is_installed
from ..agents.presets.defaults import LEARNERS
from ..core.exact.model import NotExactError
from ..core.game import UnfitForTableError
from ..interop.code.printing import prints_to_stderr
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.adapting import agent_for
from ..interop.policies.named import GivenAgent
from .evaluate import evaluate, known_optimum
from .result import Result
from .training import train


def _tell(message: str) -> None:
    print(message, file=sys.stderr)


def default_lineup(resolved: ResolvedEnv) -> list[str]:
    strategies = strategies_of(resolved.game)
    names = strategies.lineup(resolved.game)
    if known_optimum(resolved) is not None and not strategies.known_optimal:
        names.append("optimal")
    names.append("q-learning")
    if is_installed("sb3"):
        names.append("ppo")
    else:
        _tell(install_hint("sb3", "ppo is left out: it"))
    return names


def ready_to_play(
    agents: Sequence[GivenAgent],
    resolved: ResolvedEnv,
    seed: int,
    steps: int | None,
    progress: bool,
) -> list[GivenAgent]:
    """The same agents, with each learner's name replaced by that learner, trained."""
    ready = {one.name: one for one in agents}
    learners = [
        one.name for one in agents if isinstance(one.policy, str) and one.policy in LEARNERS
    ]
    for name in ready.keys() - learners:  # Refuse a bad one before time goes into training.
        with ready[name].running():
            agent_for(ready[name].policy, resolved)
    for name in learners:
        learner = ready[name].policy
        if progress:
            _tell(f"training {learner} on {resolved}")
        try:
            with prints_to_stderr():
                agent = train(
                    learner, resolved, seed=seed, steps=steps, record=False, progress=progress
                )
            ready[name] = GivenAgent(name, agent)
        except UnfitForTableError as refusal:
            if len(ready) == 1:
                raise
            _tell(f"{name} is left out: {refusal}")
            del ready[name]
    return list(ready.values())


def graded(
    agents: Sequence[GivenAgent],
    resolved: ResolvedEnv,
    episodes: int | None,
    seed: int,
    exact: bool,
    progress: bool,
) -> dict[str, Result]:
    results = {}
    for agent in agents:
        with agent.running():
            results[agent.name] = evaluate(
                agent.policy,
                resolved,
                episodes=episodes,
                seed=seed,
                exact=exact or None,
                progress=progress,
            )
    return results


def exactly_gradable(names: Sequence[str], resolved: ResolvedEnv) -> list[str]:
    """Those of a default lineup that can be graded exactly."""
    kept = []
    for name in names:
        try:
            if name not in LEARNERS:
                evaluate(name, resolved, exact=True)
            kept.append(name)
        except NotExactError as refusal:
            if name == names[0]:  # Random play, so it is the game that has no exact values.
                raise
            _tell(f"{name} is left out: {refusal}")
    return kept
