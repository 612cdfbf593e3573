"""Trains a user's `train(make_env, steps, seed)` on any game."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym

from ..agents.global_generators import borrowed_generators
from ..agents.seed_uses import SeedUse, seed_for
from ..core.copying import copy_with_views
from ..core.signatures import signature_of
from ..interop.envs.resolved import ResolvedEnv
from ..interop.runs.budget import Budget, trained_policy
from .learned import Key, Learned, read_learned

USUAL_STEPS = 100_000


def is_learner(function: Any) -> bool:
    """Whether it has a learner's signature. A policy needs at most an observation and a mask."""
    if isinstance(function, type) or (signature := signature_of(function)) is None:
        return False
    required = sum(
        parameter.default is parameter.empty and parameter.kind < parameter.VAR_POSITIONAL
        for parameter in signature.parameters.values()
    )
    return required >= 3 or next(iter(signature.parameters), None) == "make_env"


class _EnvCopies:
    """Makes copies of an env for a learner, so that it cannot change the one that grades it."""

    def __init__(self, resolved: ResolvedEnv) -> None:
        self._resolved = resolved

    def single(self) -> gym.Env[Any, Any]:
        if self._resolved.env is None:
            return self._resolved.playable_env()
        try:
            return copy_with_views(self._resolved.env)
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
    """Runs a user's learner, and returns what it learned and its budget with the steps used."""
    env_seed = seed_for(SeedUse.USER_LEARNER_ENV, seed)
    global_seed = seed_for(SeedUse.USER_LEARNER_GENERATORS, seed)
    budget = Budget(_EnvCopies(resolved), steps, env_seed)
    with borrowed_generators():
        returned = trained_policy(learner, budget, seed, global_seed % 2**32, **settings)
    return read_learned(returned, resolved, budget.used > 0, budget.has_made_env, key), budget
