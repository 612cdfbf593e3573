"""Runs a job in a process of its own, so that a crash or a hang costs only that run.

Linux forks the worker, which has done the slow imports once and never runs users' code. Other
systems cannot fork safely, and start a new interpreter. Messages go through files, as a pipe
would stay open for as long as any process that the job started.
"""

import faulthandler
import multiprocessing
import os
import pickle
import re
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType

import psutil

from ...core.libraries import is_users_file
from ..code.printing import detach_streams
from ..code.snapshot import inherited_settings
from .job import Job, JobOutcome

# The files in a run's folder.
_JOB, _STARTED, _LOADED, _STACK, _OUTCOME = "job", "started", "loaded", "stack", "outcome"
_CELL, _SCRATCH = "cell", "scratch"
_LONGEST_WARM_UP = 600  # Seconds for knowwhen's own imports and compiling, which are not timed.
_GRACE = 0.1  # Seconds past the limit, in which the run writes down where it is stuck.
_MARK = "KNOWWHEN_RUN"  # A variable that programs inherit, even those that leave the process group.
# On macOS, psutil raises the last two for some processes that it may not read.
_PROCESS_ERRORS = psutil.Error, OSError, SystemError


def run_isolated(job: Job, call_id: str = "") -> JobOutcome:
    """Runs a job in a new process. It always returns, and leaves no process or file behind."""
    with temporary_folder(call_id) as name:
        folder, can_fork = Path(name), sys.platform == "linux" and hasattr(os, "fork")
        process = _forked(job, folder) if can_fork else _spawned(job, folder)
        try:
            status = _wait(process, folder, job.timeout)
        finally:
            _stop(process)
            _stop_marked(folder.name)
        if (folder / _OUTCOME).exists():
            outcome: JobOutcome = pickle.loads((folder / _OUTCOME).read_bytes())
            return outcome
        return _failure(folder, status, job.timeout)


def temporary_folder(call_id: str) -> tempfile.TemporaryDirectory[str]:
    """Returns a temporary folder that `clear_up` can find, if its owner is killed."""
    return tempfile.TemporaryDirectory(prefix=f"knowwhen-{call_id}", ignore_cleanup_errors=True)


def _forked(job: Job, folder: Path) -> psutil.Process:
    job.warm_up()
    parent = os.getpid()
    if child := os.fork():
        return psutil.Process(child)
    try:
        _run_and_exit(job, folder, parent)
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
    """Waits for the warm-up and then the run. Returns the exit status, or None on a timeout."""
    for _ in range(_LONGEST_WARM_UP * 50):
        if (folder / _STARTED).exists():
            break
        with suppress(psutil.TimeoutExpired):
            return process.wait(1 / 50)
    with suppress(psutil.TimeoutExpired):
        return process.wait(timeout + _GRACE)
    return None


def _failure(folder: Path, status: int | None, timeout: float) -> JobOutcome:
    """Describes a run that timed out or died, from the files that it left."""
    loaded = (folder / _LOADED).exists()
    stack = (folder / _STACK).read_text() if (folder / _STACK).exists() else ""
    cell = (folder / _CELL).read_text() if not loaded and (folder / _CELL).exists() else None
    fatal_cell = None
    if status is None or stack.startswith("Timeout"):
        error = f"the run timed out after {timeout:g} s"
    else:
        cause = signal.strsignal(-status) if status < 0 else "as after os._exit() or a crash"
        error = f"the run's process died with status {status:d} ({cause})"
        fatal_cell = cell
    places = [
        f", at {Path(file).name}, line {line}"
        for file, line in re.findall(r'File "(.*)", line (\d+)', stack)
        if is_users_file(file)
    ]
    if cell:  # A process that is killed writes no stack.
        places.append(f", at {cell}")
    stage = "" if loaded else ", while its code was loading"
    error += stage + (places[0] if places else "")
    return JobOutcome(error=error, loaded=loaded, fatal_cell=fatal_cell)


def _run_and_exit(job: Job, folder: Path, parent: int) -> None:
    """Does the job in its own process, writes the outcome to the folder, and exits."""
    os.environ[_MARK] = folder.name
    _start_process_group()
    _exit_with_parent(parent, lambda: shutil.rmtree(folder, ignore_errors=True))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The worker's start method and main module are not for the processes that users' code starts.
    multiprocessing.set_start_method(None, force=True)
    sys.modules["__main__"] = ModuleType("__main__")
    inherited_settings()["tempdir"] = str(folder)
    detach_streams(job.work.is_silent)
    stack = os.open(folder / _STACK, os.O_WRONLY | os.O_CREAT)
    faulthandler.enable(stack, all_threads=False)
    # This needs no interpreter lock, so it ends even a run in compiled code whose worker has died.
    faulthandler.dump_traceback_later(job.timeout, exit=True, file=stack)
    (folder / _STARTED).touch()
    (folder / _SCRATCH).mkdir()
    outcome = job.do(folder / _SCRATCH, (folder / _CELL).write_text, (folder / _LOADED).touch)
    faulthandler.cancel_dump_traceback_later()
    (draft := folder / "draft").write_bytes(pickle.dumps(outcome))
    draft.replace(folder / _OUTCOME)
    for stream in sys.stdout, sys.stderr:
        with suppress(Exception):  # The user's code may have closed or replaced it.
            stream.flush()
    _stop_descendants(psutil.Process())
    os._exit(0)  # Without waiting for threads that the user's code left running.


def set_up_worker(caller: int, call_id: str) -> None:
    """Makes this worker outlast its caller just long enough to clear up.

    A run cannot do that itself while it is stuck in compiled code.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # After Ctrl-C the caller stops it, and its run.
    _start_process_group()
    _exit_with_parent(caller, lambda: clear_up(call_id))


def clear_up(call_id: str) -> None:
    """Removes the processes and folders that are left of a call's runs."""
    _stop_marked(f"knowwhen-{call_id}")
    for folder in Path(tempfile.gettempdir()).glob(f"knowwhen-{call_id}*"):
        shutil.rmtree(folder, ignore_errors=True)


def _start_process_group() -> None:
    """Starts a process group, which signals to the caller's, such as a hang-up, do not reach."""
    if sys.platform != "win32":
        os.setsid()


def _exit_with_parent(parent_id: int, clean_up: Callable[[], None]) -> None:
    """Starts a thread that stops this process and its children once the parent has gone."""

    def watch() -> None:
        with suppress(psutil.Error):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        try:
            for child in psutil.Process().children():
                _stop(child)
            clean_up()
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _stop(process: psutil.Process) -> None:
    """Kills a process with its descendants and its group, and waits for it."""
    _stop_descendants(process)
    with suppress(*_PROCESS_ERRORS):
        process.kill()
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):  # The group is empty.
            os.killpg(process.pid, signal.SIGKILL)
    with suppress(*_PROCESS_ERRORS):
        process.wait()


def _stop_descendants(process: psutil.Process) -> None:
    with suppress(*_PROCESS_ERRORS):
        for child in process.children(recursive=True):
            with suppress(*_PROCESS_ERRORS):
                child.kill()


def _stop_marked(prefix: str) -> None:
    """Kills the processes that carry a run's mark, as a crash leaves its children as orphans."""
    since = psutil.Process().create_time()
    for other in psutil.process_iter():
        with suppress(*_PROCESS_ERRORS):
            if other.create_time() >= since and other.environ().get(_MARK, "").startswith(prefix):
                other.kill()


if __name__ == "__main__":
    _job: Job = pickle.loads(Path(sys.argv[1], _JOB).read_bytes())
    _job.warm_up()
    _run_and_exit(_job, Path(sys.argv[1]), int(sys.argv[2]))
