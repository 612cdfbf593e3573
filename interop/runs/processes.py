"""Stops a process together with everything that it started."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress

import psutil

_MARK = "KNOWWHEN_RUN"  # A variable that programs inherit, even those that leave the process group.


def lead_own_group(mark: str) -> None:
    """Make this process, and those that it starts, easy to find."""
    os.environ[_MARK] = mark
    if sys.platform != "win32":
        os.setsid()


def stop_descendants(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        for child in process.children(recursive=True):
            with suppress(psutil.Error):
                child.kill()


def stop_all_of(process: psutil.Process, started: float, mark: str) -> None:
    """After a crash its children are orphans, and only their group or their mark tells them."""
    stop_descendants(process)
    with suppress(psutil.Error):
        process.kill()
    _stop_group(process.pid)
    for other in psutil.process_iter():
        with suppress(psutil.Error):
            if other.create_time() >= started and other.environ().get(_MARK) == mark:
                other.kill()
    with suppress(psutil.Error):
        process.wait()


def _stop_group(leader: int) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):  # The group is empty.
            os.killpg(leader, signal.SIGKILL)


def exit_with(parent_id: int) -> None:
    """End this process and its own when its parent has gone, so that a kill leaves nothing."""

    def watch() -> None:
        with suppress(psutil.Error):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        stop_descendants(psutil.Process())
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
