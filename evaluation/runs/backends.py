"""Where the runs happen: on this machine's cores or on a Ray cluster, both through joblib."""

import os
from typing import Any

import joblib

from ...agents.extras import require
from ...core.checks import one_of
from .isolation import exit_with

BACKENDS = ("local", "ray")


def parallel_map(backend: str, jobs: int | None) -> Any:
    """A `joblib.Parallel` that yields each result as soon as it is ready."""
    options = {"return_as": "generator_unordered", "batch_size": 1}
    if one_of("backend", backend, BACKENDS) == "ray":
        return joblib.Parallel(jobs or -1, _ray_backend(), **options)
    jobs = jobs or joblib.cpu_count()
    # With one worker joblib would use this process, which may have threads and is unsafe to fork.
    with joblib.parallel_config(
        "loky", inner_max_num_threads=1, initializer=exit_with, initargs=(os.getpid(),)
    ):
        return joblib.Parallel(max(2, jobs), pre_dispatch=jobs, **options)


def _ray_backend() -> Any:
    require("ray", "the ray backend")
    import ray
    from ray.util.joblib.ray_backend import RayBackend

    # Join a cluster, and never start one: that opens ports and asks cloud metadata services.
    if not ray.is_initialized():
        try:
            ray.init(os.environ.get("RAY_ADDRESS", "auto"), logging_level="warning")
        except ConnectionError:
            raise ValueError(
                "no Ray cluster was found; set RAY_ADDRESS, or start one with `ray start --head`"
            ) from None

    class StreamingRayBackend(RayBackend):  # type: ignore[misc]
        supports_return_generator = True

    return StreamingRayBackend(nesting_level=0)
