"""The one way in which users' code is run: isolated, several at a time, and resumable."""

import os
import secrets
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

from ...core.checks import count_up_to, number
from .backends import backend_named
from .job import SLOW_LIBRARIES, Job, Outcome, Work
from .sent_code import Code
from .store import Store, digest

_MOST_JOBS = 10_000


class Request(NamedTuple):
    code: Code
    work: Work


class Runner:
    """Make it at the moment of the call, and use it in a `with` block.

    Args:
        timeout: The seconds that one run may take, the loading of its code included.
        backend: "local" or "ray".
        jobs: How many runs go on at a time. By default, one per core.
    """

    deadline: float | None = None  # By `time.monotonic`, for all that it runs.

    def __init__(self, timeout: float, backend: str = "local", jobs: int | None = None) -> None:
        self._folder = os.getcwd()
        self._timeout = number("timeout", timeout, 0.001, 1e6)
        asked = None if jobs is None else count_up_to("jobs", jobs, _MOST_JOBS)
        self._call = secrets.token_hex(4)
        self._backend = backend_named(backend, self._call)
        self._jobs = asked or self._backend.cores
        self._store: Store | None = None
        self._done, self._resumed = set[str](), set[str]()
        self._files: dict[tuple[Code, str], str | None] = {}
        self._unloadable: dict[Code, Outcome] = {}
        self._libraries_used: dict[Code, set[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._backend.close()

    def scratch_folder(self) -> TemporaryDirectory[str]:
        """A temporary folder that the workers remove if the caller is killed."""
        return TemporaryDirectory(prefix=f"knowwhen-{self._call}", ignore_cleanup_errors=True)

    def keep_runs_in(self, folder: Path) -> None:
        """Save each finished run there until `finish`, and take up those of a call before."""
        self._store = Store(folder)

    def finish(self, had_errors: bool) -> None:
        """The report is written. Without errors there is nothing to resume, and the runs go."""
        if count := len(self._resumed):
            runs = "1 run" if count == 1 else f"{count:,} runs"
            print(f"Kept {runs} of a call that was cut off or had errors.", file=sys.stderr)
        if self._store and not had_errors:
            self._store.clear()

    def run(
        self,
        requests: Sequence[Request],
        show: Callable[[int], None],
        receive: Callable[[int, Outcome], None] = lambda at, outcome: None,
    ) -> list[Outcome]:
        """An outcome for each request, in order. `show` is told how many are done.

        `receive` is given each request's place and outcome as soon as there is one, so that it has
        them even if the call is cut off, by Ctrl-C or by a `TimeoutError` at the deadline.
        """
        stamp_of = cache(lambda code: digest(*code.identity))
        keys = [digest(stamp_of(request.code), request.work) for request in requests]
        by_key, outcomes = dict(zip(keys, requests, strict=True)), dict[str, Outcome]()
        for key, request in by_key.items():
            if self._store and (kept := self._store.read(request.code, request.work)):
                outcomes[key] = self._unless_edited(request.code, kept)
                if key not in self._done:
                    self._resumed.add(key)
        waiting = [key for key in by_key if key not in outcomes][::-1]
        workers, going = min(self._jobs, len(waiting)), dict[Future[Outcome], str]()
        awaited = dict(enumerate(keys))
        while True:
            for at in [at for at, key in awaited.items() if key in outcomes]:
                receive(at, outcomes[awaited.pop(at)])
            show(len(keys) - len(awaited))
            if not awaited:
                return [outcomes[key] for key in keys]
            if waiting and len(going) < workers:
                request = by_key[key := waiting.pop()]
                if failure := self._unloadable.get(request.code):  # It would only fail again.
                    outcomes[key] = failure
                else:
                    going[self._backend.submit(self._job(request), workers)] = key
                continue
            left = self.deadline and self.deadline - time.monotonic()
            if not (done := wait(going, left, FIRST_COMPLETED).done):
                raise TimeoutError("the time limit has passed")
            for future in done:
                key = going.pop(future)
                outcomes[key] = self._unless_edited(by_key[key].code, future.result())
                self._keep(by_key[key], outcomes[key])
                self._done.add(key)

    def _job(self, request: Request) -> Job:
        code, used = request.code, self._libraries_used.get(request.code, set())
        slow = tuple(one for one in SLOW_LIBRARIES if one in used or one.encode() in code.content)
        return Job(code, request.work, self._timeout, self._folder, slow)

    def _unless_edited(self, code: Code, outcome: Outcome) -> Outcome:
        """All runs of one code must have imported the same files."""
        for file, stamp in outcome.files.items():
            if self._files.setdefault((code, file), stamp) != stamp:
                return Outcome(error=f"{file} changed after the call was made; run it again")
        return outcome

    def _keep(self, request: Request, outcome: Outcome) -> None:
        if not outcome.loaded:
            self._unloadable[request.code] = outcome
        self._libraries_used.setdefault(request.code, set()).update(outcome.slow_libraries)
        if self._store:
            self._store.write(request.code, request.work, outcome)
