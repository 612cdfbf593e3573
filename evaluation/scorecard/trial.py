"""One run: an algorithm trains on one task with one seed, and its policy is graded."""

import random
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Any

import numpy as np

from ...agents.presets.defaults import LEARNERS
from ...agents.sb3.network import ALGORITHMS, algorithm_class
from ...core.exact.model import NotExactError
from ...core.seeds import spawn_seeds
from ..evaluate import evaluate
from ..explain import explain
from ..intake.user_code import describe_error, load_reference
from ..runs.fingerprint import reference_fingerprint
from ..runs.isolation import in_own_process
from ..training import train
from .budget import Budget
from .tasks import Task, scale_of

Algorithm = str | Callable[..., Any]  # A learner's name, "file.py:function", or the function.
Run = dict[str, Any]
_MISTAKES_KEPT = 3


@dataclass(frozen=True)
class Trial:
    key: str  # Names its result, and changes with anything that could change the result.
    algorithm: Algorithm
    fingerprint: str
    task: Task
    seed: int
    memoryless: bool


def slow_imports() -> list[str]:
    """Those that this process has needed, so the runs probably will."""
    return [name for name in ("torch", "stable_baselines3") if name in sys.modules]


def attempt(trial: Trial, timeout: float, imports: list[str]) -> tuple[str, Run]:
    """Whatever the algorithm does, this returns: a failed run has an `error` and no score."""
    try:
        _load_what_runs_share(trial, imports)
        outcome = in_own_process(_play_or_fail, trial, timeout)
    except Exception as error:
        outcome = {"error": describe_error(error)}
    return trial.key, {"seed": trial.seed, "score": None, "error": None, **outcome}


def _load_what_runs_share(trial: Trial, imports: list[str]) -> None:
    """Imports and compiled code, which every run forked from this worker would else load again."""
    for name in imports:
        with suppress(ImportError):  # Another node may lack it, and may not need it.
            import_module(name)
    if trial.algorithm in ALGORITHMS:
        algorithm_class(str(trial.algorithm))
    if "torch" in sys.modules:
        import_module("torch._dynamo")  # Every optimizer imports it, which takes seconds.
    scale_of(trial.task.game, trial.task.baseline)
    budget = Budget(trial.task.game, trial.task.steps, 0)
    budget.make_env()
    budget.make_env(2).step(np.zeros(2, np.int64))


def _play_or_fail(trial: Trial) -> Run:
    try:
        return _play(trial)
    except (Exception, SystemExit) as error:
        return {"error": describe_error(error)}


def _play(trial: Trial) -> Run:
    env_seed, grading_seed, global_seed = spawn_seeds(trial.seed, 5)[2:]
    game, started = trial.task.game, time.monotonic()
    budget = Budget(game, trial.task.steps, env_seed)
    policy = _trained(trial, budget, global_seed % 2**32)
    budget.spend(0)  # In case the algorithm caught the error.
    seconds = time.monotonic() - started

    result = None
    if trial.memoryless:
        with suppress(NotExactError):
            result = evaluate(policy, game, exact=True)
    result = result or evaluate(policy, game, seed=grading_seed % 2**32)
    mistakes = explain(policy, game, limit=_MISTAKES_KEPT) if result.exact else []
    zero, one = scale_of(game, trial.task.baseline)
    return {
        "score": (result.value - zero) / (one - zero),
        "steps": budget.used,
        "seconds": seconds,
        "result": asdict(result),
        "mistakes": [
            {"text": str(one), "cost": one.cost, "frequency": one.frequency} for one in mistakes
        ],
    }


def _trained(trial: Trial, budget: Budget, global_seed: int) -> Any:
    algorithm = trial.algorithm
    if isinstance(algorithm, str) and algorithm in LEARNERS:
        agent = train(
            algorithm, trial.task.game, seed=trial.seed, steps=trial.task.steps, record=False
        )
        assert agent.training
        budget.spend(agent.training.steps)
        return agent
    if isinstance(algorithm, str):
        if reference_fingerprint(algorithm) != trial.fingerprint:
            raise RuntimeError("the code changed while the scorecard ran; run it again")
        function = load_reference(algorithm)
    else:
        function = algorithm
    random.seed(global_seed)
    np.random.seed(global_seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(global_seed)
    policy = function(budget.make_env, trial.task.steps, trial.seed)
    if policy is None:
        raise TypeError("the training function returned None; it must return the policy")
    return policy
