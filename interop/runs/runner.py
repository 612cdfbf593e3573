"""`Runner`, which runs users' code in isolated processes, several at a time, and can resume."""

import os
import secrets
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

from ...core.checks import count_up_to, number
from ...core.display.scene import counted
from .backends import backend_named
from .isolation import temporary_folder
from .job import SLOW_LIBRARIES, Job, JobOutcome, Work
from .sent_code import Code
from .store import RunStore, digest

_MOST_JOBS = 10_000


class Request(NamedTuple):
    code: Code
    work: Work


class Runner:
    """Runs the jobs of one call, such as a scorecard. Use it in a `with` block.

    Args:
        timeout: The seconds that one run may take, the loading of its code included.
        backend: "local" or "ray".
        jobs: How many runs go on at a time. By default, one per core.
    """

    deadline: float | None = None  # When to stop all runs, by `time.monotonic`.

    def __init__(self, timeout: float, backend: str = "local", jobs: int | None = None) -> None:
        self._folder = os.getcwd()
        self._timeout = number("timeout", timeout, 0.001, 1e6)
        asked = None if jobs is None else count_up_to("jobs", jobs, _MOST_JOBS)
        self._call_id = secrets.token_hex(4)
        self._backend = backend_named(backend, self._call_id)
        self._jobs = asked or self._backend.cores
        self._store: RunStore | None = None
        self._done, self._resumed = set[str](), set[str]()
        self._file_hashes: dict[tuple[Code, str], str | None] = {}
        self._unloadable: dict[Code, JobOutcome] = {}
        self._libraries_used: dict[Code, set[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._backend.close()

    def scratch_folder(self) -> TemporaryDirectory[str]:
        """Returns a temporary folder that the workers remove if the caller is killed."""
        return temporary_folder(self._call_id)

    def keep_runs_in(self, folder: Path) -> None:
        """Saves each finished run there until `finish`, and reuses those of an earlier call."""
        self._store = RunStore(folder)

    def finish(self, had_errors: bool) -> None:
        """Removes the saved runs, unless there were errors. Call it once the report is written."""
        if count := len(self._resumed):
            runs = counted(count, "run")
            print(f"Kept {runs} of a call that was cut off or had errors.", file=sys.stderr)
        if self._store and not had_errors:
            self._store.clear()

    def run(
        self,
        requests: Sequence[Request],
        show: Callable[[int], None],
        receive: Callable[[int, JobOutcome], None] = lambda index, outcome: None,
    ) -> list[JobOutcome]:
        """Returns an outcome for each request, in order. `show` is told how many are done.

        `receive` is given each request's index and outcome as soon as there is one, so that it has
        them even if the call is cut off, by Ctrl-C or by a `TimeoutError` at the deadline.
        """
        hash_of = cache(lambda code: digest(*code.identity))
        keys = [digest(hash_of(request.code), request.work) for request in requests]
        by_key = dict(zip(keys, requests, strict=True))  # Equal requests are run only once.
        outcomes: dict[str, JobOutcome] = {}
        for key, request in by_key.items():
            if self._store and (saved := self._store.read(request.code, request.work)):
                outcomes[key] = self._unless_edited(request.code, saved)
                if key not in self._done:
                    self._resumed.add(key)
        waiting = deque(key for key in by_key if key not in outcomes)
        workers, running = min(self._jobs, len(waiting)), dict[Future[JobOutcome], str]()
        awaited = dict(enumerate(keys))
        while True:
            for index in [index for index, key in awaited.items() if key in outcomes]:
                receive(index, outcomes[awaited.pop(index)])
            show(len(keys) - len(awaited))
            if not awaited:
                return [outcomes[key] for key in keys]
            if waiting and len(running) < workers:
                request = by_key[key := waiting.popleft()]
                if failure := self._unloadable.get(request.code):  # It would only fail again.
                    outcomes[key] = failure
                else:
                    running[self._backend.submit(self._job(request), workers)] = key
                continue
            seconds_left = self.deadline and self.deadline - time.monotonic()
            if not (done := wait(running, seconds_left, FIRST_COMPLETED).done):
                raise TimeoutError("the time limit has passed")
            for future in done:
                key = running.pop(future)
                outcomes[key] = self._unless_edited(by_key[key].code, future.result())
                self._record(by_key[key], outcomes[key])
                self._done.add(key)

    def _job(self, request: Request) -> Job:
        code, used = request.code, self._libraries_used.get(request.code, set())
        slow = tuple(
            name for name in SLOW_LIBRARIES if name in used or name.encode() in code.content
        )
        return Job(code, request.work, self._timeout, self._folder, slow)

    def _unless_edited(self, code: Code, outcome: JobOutcome) -> JobOutcome:
        """Returns the outcome, or an error if a file that it imported has changed between runs."""
        for file, stamp in outcome.files.items():
            if self._file_hashes.setdefault((code, file), stamp) != stamp:
                return JobOutcome(error=f"{file} changed after the call was made; run it again")
        return outcome

    def _record(self, request: Request, outcome: JobOutcome) -> None:
        if not outcome.loaded:
            self._unloadable[request.code] = outcome
        self._libraries_used.setdefault(request.code, set()).update(outcome.slow_libraries)
        if self._store:
            self._store.write(request.code, request.work, outcome)
