"""Trains a user's `train(make_env, steps, seed)` on any game."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import gymnasium as gym

from ..agents.global_generators import borrowed_generators
from ..core.seeds import spawn_seeds
from ..core.signatures import signature_of
from ..interop.envs.resolved import ResolvedEnv
from ..interop.runs.budget import Budget, trained_policy
from .learned import Key, Learned, read_learned

USUAL_STEPS = 100_000


def is_learner(thing: Any) -> bool:
    """Whether it is called as a learner is. A policy takes an observation, and perhaps a mask."""
    if isinstance(thing, type) or (signature := signature_of(thing)) is None:
        return False
    parameters = signature.parameters.values()
    needed = [
        one for one in parameters if one.default is one.empty and one.kind < one.VAR_POSITIONAL
    ]
    return len(needed) >= 3 or next(iter(signature.parameters), None) == "make_env"


class _Copies:
    """New envs that play as this one does. Nothing that is done to one reaches the grading."""

    def __init__(self, resolved: ResolvedEnv) -> None:
        self._resolved = resolved

    def single(self) -> gym.Env[Any, Any]:
        if self._resolved.env is None:
            return self._resolved.playable_env()
        try:
            return deepcopy(self._resolved.env)
        except Exception as error:
            raise ValueError(
                f"make_env must copy the env, which failed with {error!r}; give the game as an id"
            ) from None

    def vector(self, num_envs: int, **options: Any) -> gym.vector.VectorEnv[Any, Any, Any]:
        return gym.vector.SyncVectorEnv([self.single] * num_envs, **options)


def run_learner(
    learner: Callable[..., Any],
    resolved: ResolvedEnv,
    steps: int,
    seed: int,
    key: Key | None = None,
    /,
    **settings: Any,
) -> tuple[Learned, Budget]:
    """What it learned, and what it used of its budget."""
    env_seed, global_seed = spawn_seeds(seed, 5)[3:]  # Grading uses the first three.
    budget = Budget(_Copies(resolved), steps, env_seed)
    with borrowed_generators():
        returned = trained_policy(learner, budget, seed, global_seed % 2**32, **settings)
    return read_learned(returned, resolved, budget.used > 0, budget.has_made_env, key), budget
