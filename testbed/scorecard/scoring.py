"""`scorecard`: plans the runs, trains and grades an algorithm in each, and writes the report."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ...core.checks import count_up_to, one_of, whole_number
from ...core.progress import progress_bar
from ...core.seeds import MOST_SEEDS, spawn_seeds
from ...evaluation.evaluate import assess
from ...evaluation.learned import read_learned
from ...evaluation.training import train
from ...interop.envs.resolving import resolve_env
from ...interop.policies.adapting import agent_and_env
from ...interop.policies.policy_table import Trust
from ...interop.policies.wrapped_model import WrappedModel
from ...interop.runs.budget import Budget, describe_training_error, trained_policy
from ...interop.runs.job import Work
from ...interop.runs.runner import Request, Runner
from ...interop.runs.sent_code import Algorithm, LearnerName, code_of
from ...interop.runs.store import prepare_folder, write_report
from .card import Scorecard, TaskScore
from .tasks import QUICK_SHARE, TASKS, Task, scale_of

_MISTAKES_KEPT = 3
_STEPS_THROUGH_WRAPPERS = 40_000  # Each is a call of the network, so this takes seconds.


def scorecard(
    algorithms: Algorithm | Sequence[Algorithm] | Mapping[str, Algorithm],
    *,
    seeds: int = 3,
    out: str | PathLike[str] | None = None,
    seed: int = 0,
    tasks: Sequence[str] | None = None,
    quick: bool = False,
    memoryless: bool = False,
    timeout: float = 1800,
    backend: str = "local",
    jobs: int | None = None,
    progress: bool = False,
) -> Scorecard:
    """Train and grade algorithms on the fixed tasks, with the seeds from `seed` on.

    Args:
        algorithms: One, a list, or a dict by name. Each is a learner's name, a "file.py:function"
            or a function `train(make_env, steps, seed)` that returns a policy.
        seeds: How many runs each task gets.
        out: A folder for report.json and report.html. If the call is cut off or has errors, its
            finished runs are kept there, and the next call does only what is missing.
        seed: The first run's seed.
        tasks: The names of the tasks to run. By default, all.
        quick: Use a quarter of each step budget.
        memoryless: Vouch that the policies have no memory, so that they are graded exactly.
        timeout: The seconds that one run may take.
        backend: "local", or "ray" to use a running Ray cluster.
        jobs: How many runs go on at a time. By default, one per core.
        progress: Show a progress bar on a terminal.

    Returns:
        A `Scorecard`, whose `scores` has each algorithm's overall score from 0 to 1.

    Example:
        >>> card = scorecard("q-learning", tasks=["switch"], seeds=1, quick=True)
        >>> round(card.scores["q-learning"], 2)
        1.0
    """
    first = whole_number("seed", seed, 0)
    run_seeds = list(range(first, first + count_up_to("seeds", seeds, MOST_SEEDS)))
    chosen = _chosen_tasks(tasks, quick)
    with Runner(timeout, backend, jobs) as runner:
        codes = {name: code_of(algorithm) for name, algorithm in _by_name(algorithms).items()}
        if out is not None:
            prepare_folder(Path(out))
            runner.keep_runs_in(Path(out, "runs"))
        plan = [
            (name, ScorecardRun(task, run_seed, memoryless))
            for task in sorted(chosen, key=lambda task: -task.steps)  # The longest go first.
            for name in codes
            for run_seed in run_seeds
        ]
        with progress_bar("scorecard runs", len(plan), progress) as show:
            outcomes = runner.run([Request(codes[name], trial) for name, trial in plan], show)

    results = {name: {task.name: TaskScore([]) for task in chosen} for name in codes}
    for (name, trial), outcome in zip(plan, outcomes, strict=True):
        run = {"seed": trial.seed, "score": None, "error": outcome.error, **outcome.result}
        results[name][trial.task.name].runs.append(run)
    card = Scorecard(chosen, run_seeds, quick, results)
    if out is not None:
        from .report_page import page_of

        write_report(Path(out), card.as_dict(), page_of(card))
    runner.finish(bool(card.errors))
    return card


def _chosen_tasks(names: Sequence[str] | None, quick: bool) -> list[Task]:
    known = [task.name for task in TASKS]
    names = [names] if isinstance(names, str) else names or known
    wanted = [one_of("task", name, known) for name in names]
    share = QUICK_SHARE if quick else 1
    return [task._replace(steps=task.steps // share) for task in TASKS if task.name in wanted]


def _by_name(
    algorithms: Algorithm | Sequence[Algorithm] | Mapping[str, Algorithm],
) -> Mapping[str, Algorithm]:
    if not isinstance(algorithms, Mapping):
        items: Sequence[Any] = algorithms if isinstance(algorithms, list | tuple) else [algorithms]
        names = [
            item if isinstance(item, str) else getattr(item, "__name__", "algorithm")
            for item in items
        ]
        if len(set(names)) < len(names):
            raise ValueError(f"two algorithms share a name in {names}; pass a dict to name them")
        algorithms = dict(zip(names, items, strict=True))
    if not algorithms:
        raise ValueError("a scorecard needs at least one algorithm")
    return algorithms


@dataclass(frozen=True)
class ScorecardRun(Work):
    """Trains and grades one algorithm on one task with one seed, in a process of its own."""

    task: Task
    seed: int
    memoryless: bool

    def warm_up(self) -> None:
        scale_of(self.task.game, self.task.baseline)
        budget = Budget(self.task, self.task.steps, 0)
        budget.make_env()
        budget.make_env(2).step(np.zeros(2, np.int64))

    def describe(self, error: BaseException) -> str:
        return describe_training_error(error)

    def do(self, loaded: Any) -> dict[str, Any]:
        env_seed, grading_seed, global_seed = spawn_seeds(self.seed, 5)[2:]
        game, started = self.task.game, time.monotonic()
        budget = Budget(self.task, self.task.steps, env_seed)
        policy = self._train(loaded, budget, global_seed % 2**32)
        seconds = time.monotonic() - started

        is_slow = isinstance(policy, WrappedModel) and not policy.memoryless
        assessment = assess(
            *agent_and_env(policy, game),
            trust=Trust.VOUCHED if self.memoryless else Trust.NONE,
            episodes=_STEPS_THROUGH_WRAPPERS // (game.longest_episode or 1) if is_slow else None,
            seed=grading_seed % 2**32,
        )
        result = assessment.result
        mistakes = assessment.mistakes(_MISTAKES_KEPT) if result.exact else ()
        baseline, optimum = scale_of(game, self.task.baseline)
        return {
            "score": (result.value - baseline) / (optimum - baseline),
            "steps": budget.used,
            "seconds": seconds,
            "result": asdict(result),
            "mistakes": [
                {"text": str(mistake), "cost": mistake.cost, "frequency": mistake.frequency}
                for mistake in mistakes
            ],
        }

    def _train(self, algorithm: Any, budget: Budget, global_seed: int) -> Any:
        game = self.task.game
        if isinstance(algorithm, LearnerName):
            agent = train(algorithm.name, game, seed=self.seed, steps=budget.steps, record=False)
            assert agent.training
            budget.spend(agent.training.steps)
            return agent
        returned = trained_policy(algorithm, budget, self.seed, global_seed)
        return read_learned(returned, resolve_env(game), from_play=True).policy
