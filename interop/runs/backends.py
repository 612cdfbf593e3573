"""The two backends that run jobs: a pool of local processes, and a Ray cluster."""

import os
from concurrent.futures import Future
from typing import Any, Protocol

import loky

from ...agents.extras import require
from ...core.checks import one_of
from .isolation import clear_up, run_isolated, set_up_worker
from .job import Job, JobOutcome

_THREAD_POOLS = "OMP", "MKL", "OPENBLAS", "NUMBA", "NUMEXPR"
# A run has one core, and no screen on which a plot could wait to be closed.
_ENVIRONMENT = {f"{name}_NUM_THREADS": "1" for name in _THREAD_POOLS} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "MPLBACKEND": "Agg",
}


class Backend(Protocol):
    cores: int

    def submit(self, job: Job, workers: int) -> Future[JobOutcome]:
        """Starts a job. `workers` is how many are to run at a time."""

    def close(self) -> None:
        """Stops the jobs that are still running."""


def backend_named(name: str, call_id: str) -> Backend:
    """Returns the "local" or "ray" backend. `call_id` tags its processes and folders."""
    is_ray = one_of("backend", name, ("local", "ray")) == "ray"
    return _RayBackend() if is_ray else _LocalBackend(call_id)


class _LocalBackend:
    """A new pool for each call, so that it has the caller's current libraries and environment."""

    def __init__(self, call_id: str) -> None:
        self.cores = loky.cpu_count()
        self._pool: Any = None
        self._workers, self._call_id = 0, call_id

    def submit(self, job: Job, workers: int) -> Future[JobOutcome]:
        if workers > self._workers:
            if self._pool:
                self._pool.shutdown(kill_workers=True)
            self._workers = workers
            arguments = os.getpid(), self._call_id
            self._pool = loky.ProcessPoolExecutor(
                workers, initializer=set_up_worker, initargs=arguments, env=_ENVIRONMENT
            )
        future: Future[JobOutcome] = self._pool.submit(run_isolated, job, self._call_id)
        return future

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
            clear_up(self._call_id)


class _RayBackend:
    """Joins a cluster and never starts one, which would open ports and ask cloud services."""

    def __init__(self) -> None:
        require("ray", "the ray backend")
        import ray

        if not ray.is_initialized():
            _join_cluster(os.environ.get("RAY_ADDRESS", "").strip() or "auto")
        self.cores = max(1, int(ray.cluster_resources().get("CPU", 1)))
        self._task = ray.remote(num_cpus=1, max_retries=0)(run_isolated)
        self._started: list[Any] = []

    def submit(self, job: Job, workers: int) -> Future[JobOutcome]:
        self._started.append(self._task.remote(job))
        future: Future[JobOutcome] = self._started[-1].future()
        return future

    def close(self) -> None:
        import ray

        for task in self._started:
            ray.cancel(task)


def _join_cluster(address: str) -> None:
    import ray

    advice = "set RAY_ADDRESS to a running cluster, or start one with `ray start --head`"
    if address.lower().partition(":")[0] == "local":
        raise ValueError(f"RAY_ADDRESS={address} would start a new Ray cluster; {advice}")
    try:
        ray.init(address, logging_level="warning")
    except ConnectionError:
        raise ValueError(f"no Ray cluster was found; {advice}") from None
