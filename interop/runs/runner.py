"""The one way in which users' code is run: isolated, several at a time, and resumable."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import NamedTuple, Self

from ...core.checks import count_up_to, number
from .backends import backend_named
from .fingerprint import digest, own_fingerprint
from .job import SLOW_LIBRARIES, Job, Outcome, Work
from .sent_code import Code
from .store import Store

_MOST_JOBS = 10_000


class Request(NamedTuple):
    code: Code
    work: Work
    folder: Path | None = None  # The working folder. By default it is the caller's.


class Runner:
    """Make it at the moment of the call, and use it in a `with` block.

    Args:
        timeout: The seconds that one run may take, the loading of its code included.
        backend: "local" or "ray".
        jobs: How many runs go on at a time. By default, one per core.
    """

    def __init__(self, timeout: float, backend: str = "local", jobs: int | None = None) -> None:
        self._called_at, self._folder = time.time_ns(), os.getcwd()
        self._timeout = number("timeout", timeout, 0.001, 1e6)
        asked = None if jobs is None else count_up_to("jobs", jobs, _MOST_JOBS)
        self._backend = backend_named(backend)
        self._jobs = asked or self._backend.cores
        self._setting = own_fingerprint(), sys.version, self._folder
        self._store: Store | None = None
        self._unloadable: dict[Code, Outcome] = {}
        self._libraries_used: dict[Code, set[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._backend.close()

    def keep_runs_in(self, folder: Path) -> None:
        """Save each finished run there, and reuse those that are certain to be the same."""
        self._store = Store(folder, self._called_at)

    def run(self, requests: Sequence[Request], show: Callable[[int], None]) -> list[Outcome]:
        """An outcome for each request, in order. `show` is told how many are done."""
        keys = [digest(self._setting, one.code.fingerprint, one.work) for one in requests]
        by_key, outcomes = dict(zip(keys, requests, strict=True)), dict[str, Outcome]()
        for key, request in by_key.items():
            if self._store and (result := self._store.read(key, request.code)):
                outcomes[key] = Outcome(result)
        waiting = [key for key in by_key if key not in outcomes][::-1]
        workers, going = min(self._jobs, len(waiting)), dict[Future[Outcome], str]()
        while waiting or going:
            show(sum(key in outcomes for key in keys))
            if waiting and len(going) < workers:
                request = by_key[key := waiting.pop()]
                if failure := self._unloadable.get(request.code):  # It would only fail again.
                    outcomes[key] = failure
                else:
                    going[self._backend.submit(self._job(request), workers)] = key
                continue
            for future in wait(going, return_when=FIRST_COMPLETED).done:
                key = going.pop(future)
                outcomes[key] = future.result()
                self._keep(key, by_key[key].code, outcomes[key])
        show(len(keys))
        return [outcomes[key] for key in keys]

    def _job(self, request: Request) -> Job:
        code, used = request.code, self._libraries_used.get(request.code, set())
        slow = tuple(one for one in SLOW_LIBRARIES if one in used or one.encode() in code.content)
        folder = str(request.folder or self._folder)
        return Job(code, request.work, self._timeout, self._called_at, folder, slow)

    def _keep(self, key: str, code: Code, outcome: Outcome) -> None:
        if not outcome.loaded:
            self._unloadable[code] = outcome
        self._libraries_used.setdefault(code, set()).update(outcome.inputs.modules)
        if self._store:
            self._store.write(key, code, outcome)
