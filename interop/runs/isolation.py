"""Does a job in a process of its own, so that a crash or a hang costs only that run.

Linux forks the worker, which has done the slow imports once and never runs users' code. Other
systems cannot fork safely, and start a new interpreter. Messages go through files, as a pipe
would stay open for as long as any process that the job started.
"""

import faulthandler
import multiprocessing
import os
import pickle
import re
import signal
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

import psutil

from ..code.libraries import is_users_file
from .job import Job, Outcome
from .processes import exit_with, lead_own_group, stop_all_of, stop_descendants

_JOB, _STARTED, _LOADED, _STACK, _OUTCOME = "job", "started", "loaded", "stack", "outcome"
_LONGEST_WARM_UP = 600  # Seconds for knowwhen's own imports and compiling, which are not timed.
_GRACE = 0.1  # Seconds past the limit, in which the run writes down where it is stuck.


def run_isolated(job: Job) -> Outcome:
    """Whatever the user's code does, this returns, and leaves nothing of the run behind."""
    with tempfile.TemporaryDirectory(prefix="knowwhen-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        process = (_forked if _can_fork() else _spawned)(job, folder)
        started = process.create_time()
        try:
            status = _wait(process, folder, job.timeout)
        finally:
            stop_all_of(process, started, folder.name)
        if (folder / _OUTCOME).exists():
            outcome: Outcome = pickle.loads((folder / _OUTCOME).read_bytes())
            return outcome
        return _failure(folder, status, job.timeout)


def _can_fork() -> bool:
    return sys.platform == "linux" and hasattr(os, "fork")


def _forked(job: Job, folder: Path) -> psutil.Process:
    job.warm_up()
    parent = os.getpid()
    if child := os.fork():
        return psutil.Process(child)
    try:
        _serve(job, folder, parent)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _spawned(job: Job, folder: Path) -> psutil.Process:
    (folder / _JOB).write_bytes(pickle.dumps(job))
    search_path = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, "-P", "-m", __name__, str(folder), str(os.getpid())]
    return psutil.Popen(command, env=os.environ | search_path)


def _wait(process: psutil.Process, folder: Path, timeout: float) -> int | None:
    """The exit status, or None if time ran out."""
    for _ in range(_LONGEST_WARM_UP * 50):
        if (folder / _STARTED).exists():
            break
        with suppress(psutil.TimeoutExpired):
            return process.wait(1 / 50)
    with suppress(psutil.TimeoutExpired):
        return process.wait(timeout + _GRACE)
    return None


def _failure(folder: Path, status: int | None, timeout: float) -> Outcome:
    loaded = (folder / _LOADED).exists()
    if status is None:
        error = f"the run timed out after {timeout:g} s"
    else:
        cause = signal.strsignal(-status) if status < 0 else "as after os._exit() or a crash"
        error = f"the run's process died with status {status:d} ({cause})"
    stack = (folder / _STACK).read_text() if (folder / _STACK).exists() else ""
    places = [
        f", at {Path(file).name}, line {line}"
        for file, line in re.findall(r'File "(.*)", line (\d+)', stack)
        if is_users_file(file)
    ]
    stage = "" if loaded else ", while its code was loading"
    return Outcome(error=f"{error}{stage}{places[0] if places else ''}", loaded=loaded)


def _serve(job: Job, folder: Path, parent: int) -> None:
    """Runs in the job's own process, and ends it."""
    lead_own_group(folder.name)
    exit_with(parent)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    multiprocessing.set_start_method(None, force=True)  # The worker's own is not for users' code.
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    if job.work.is_silent:
        os.dup2(nowhere, 2)
    os.dup2(2, 1)  # Standard output is for the report.
    stack = os.open(folder / _STACK, os.O_WRONLY | os.O_CREAT)
    faulthandler.enable(stack, all_threads=False)
    faulthandler.dump_traceback_later(job.timeout, file=stack)
    (folder / _STARTED).touch()
    with open(os.devnull) as sys.stdin:
        outcome = job.do(on_loaded=(folder / _LOADED).touch)
    faulthandler.cancel_dump_traceback_later()
    (draft := folder / "draft").write_bytes(pickle.dumps(outcome))
    draft.replace(folder / _OUTCOME)
    for stream in sys.stdout, sys.stderr:
        with suppress(Exception):  # The user's code may have closed or replaced it.
            stream.flush()
    stop_descendants(psutil.Process())
    os._exit(0)  # Without waiting for threads that the user's code left running.


if __name__ == "__main__":
    _job: Job = pickle.loads(Path(sys.argv[1], _JOB).read_bytes())
    _job.warm_up()
    _serve(_job, Path(sys.argv[1]), int(sys.argv[2]))
