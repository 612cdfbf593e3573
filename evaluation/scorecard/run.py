"""Plans a scorecard's runs, does those not yet on disk, and writes the report."""

import json
import math
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import joblib

from ...agents.extras import require
from ...agents.files import check_writable, encoded, write_text, write_together
from ...agents.presets.defaults import LEARNERS
from ...agents.progress import progress_bar
from ...agents.sb3.network import ALGORITHMS
from ...core.checks import count_up_to, number, one_of, whole_number
from ...core.seeds import MOST_SEEDS
from ..intake.user_code import load_reference, names_code, split_reference
from ..reports.export import to_json
from ..runs.backends import parallel_map
from ..runs.fingerprint import callable_fingerprint, digest, own_fingerprint, reference_fingerprint
from .card import FORMAT_VERSION, Scorecard, TaskScore
from .tasks import QUICK_SHARE, TASKS, VERSION, Task
from .trial import Algorithm, Run, Trial, attempt, slow_imports

_REPORTS = "report.json", "report.html"
_MOST_JOBS = 10_000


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
        out: A folder for report.json, report.html and each finished run. A second call then does
            only what is missing.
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
    """
    first = whole_number("seed", seed, 0)
    run_seeds = list(range(first, first + count_up_to("seeds", seeds, MOST_SEEDS)))
    timeout = number("timeout", timeout, 0.001, 1e6)
    jobs = None if jobs is None else count_up_to("jobs", jobs, _MOST_JOBS)
    chosen, library = _chosen_tasks(tasks, quick), own_fingerprint()
    plan: dict[str, dict[str, list[Trial]]] = {}
    for name, given in _named(algorithms).items():
        algorithm, code = _checked(given)
        plan[name] = {
            task.name: [
                Trial(
                    digest(VERSION, library, code, task, one, memoryless),
                    algorithm,
                    code,
                    task,
                    one,
                    memoryless,
                )
                for one in run_seeds
            ]
            for task in chosen
        }
    trials = {trial.key: trial for row in plan.values() for cell in row.values() for trial in cell}
    parallel = parallel_map(backend, jobs)
    store = _Store(None if out is None else Path(out))
    runs = {key: run for key in trials if (run := store.read(key))}
    missing = sorted(
        (trials[key] for key in trials if key not in runs), key=lambda one: -one.task.steps
    )
    with progress_bar("scorecard runs", len(trials), progress) as show:
        show(len(runs))
        calls = [joblib.delayed(attempt)(trial, timeout, slow_imports()) for trial in missing]
        for key, run in parallel(calls):
            runs[key] = run
            store.write(key, run)
            show(len(runs))

    results = {
        name: {task: TaskScore([runs[trial.key] for trial in cell]) for task, cell in row.items()}
        for name, row in plan.items()
    }
    card = Scorecard(chosen, run_seeds, quick, results)
    if out is not None:
        from .page import page_of

        texts = to_json(card.as_dict()), page_of(card)
        write_together(
            {Path(out, name): encoded(text) for name, text in zip(_REPORTS, texts, strict=True)}
        )
    return card


def _chosen_tasks(names: Sequence[str] | None, quick: bool) -> list[Task]:
    known = [task.name for task in TASKS]
    wanted = [
        one_of("task", name, known)
        for name in ([names] if isinstance(names, str) else names or known)
    ]
    share = QUICK_SHARE if quick else 1
    return [task._replace(steps=task.steps // share) for task in TASKS if task.name in wanted]


def _named(
    given: Algorithm | Sequence[Algorithm] | Mapping[str, Algorithm],
) -> Mapping[str, Algorithm]:
    if not isinstance(given, Mapping):
        listed: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
        names = [
            one if isinstance(one, str) else getattr(one, "__name__", "algorithm") for one in listed
        ]
        if len(set(names)) < len(names):
            raise ValueError(f"two algorithms share a name in {names}; pass a dict to name them")
        given = dict(zip(names, listed, strict=True))
    if not given:
        raise ValueError("a scorecard needs at least one algorithm")
    return given


def _checked(algorithm: Algorithm) -> tuple[Algorithm, str]:
    """The algorithm as workers get it, and its fingerprint."""
    if callable(algorithm):
        return algorithm, callable_fingerprint(algorithm)
    if isinstance(algorithm, str) and algorithm in LEARNERS:
        if algorithm in ALGORITHMS:
            require("sb3", algorithm)
        return algorithm, algorithm
    if not (isinstance(algorithm, str) and names_code(algorithm)):
        raise ValueError(
            f"an algorithm is a function, file.py:function or one of {', '.join(LEARNERS)}, "
            f"not {algorithm!r}"
        )
    if not callable(load_reference(algorithm)):
        raise ValueError(f"{algorithm} is not a function")
    return "{}:{}".format(*split_reference(algorithm)), reference_fingerprint(algorithm)


class _Store:
    """Finished runs, a file each. Failed runs are not kept, so the next call tries them again."""

    def __init__(self, out: Path | None) -> None:
        self._folder = out and out / "runs"
        if self._folder:
            if self._folder.parent.is_file():
                raise NotADirectoryError(
                    f"cannot write the report into {out}: it is a file, not a folder"
                )
            self._folder.mkdir(parents=True, exist_ok=True)
            for name in _REPORTS:
                check_writable(self._folder.with_name(name))

    def read(self, key: str) -> Run | None:
        if not self._folder:
            return None
        try:
            saved = json.loads((self._folder / f"{key}.json").read_bytes())
            run: Run = saved["run"]
            return (
                run if saved["format"] == FORMAT_VERSION and math.isfinite(run["score"]) else None
            )
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def write(self, key: str, run: Run) -> None:
        if self._folder and run["error"] is None:
            write_text(
                self._folder / f"{key}.json", to_json({"format": FORMAT_VERSION, "run": run})
            )
