"""Runs a function in a process of its own, so that a crash or a hang costs only that run."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle


def in_own_process(function: Callable[[Any], Any], argument: Any, timeout: float) -> Any:
    # A fork starts with the worker's imports, but is safe only on Linux.
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    receiver, sender = context.Pipe(duplex=False)
    job = cloudpickle.dumps((function, argument))
    process = context.Process(target=_serve, args=(job, sender, os.getpid()))
    process.start()
    sender.close()
    try:
        if not receiver.poll(timeout):
            raise TimeoutError(f"the run timed out after {timeout:g} s")
        return receiver.recv()
    except EOFError:
        process.join()
        raise ChildProcessError(f"the run's process died with status {process.exitcode}") from None
    finally:
        process.kill()
        process.join()
        receiver.close()


def _serve(job: bytes, sender: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback.
    os.dup2(2, 1)  # Standard output is for the report.
    exit_with(parent)
    function, argument = cloudpickle.loads(job)
    answer = function(argument)
    sys.stdout.flush()
    sender.send(answer)


def exit_with(parent: int) -> None:
    """End this process when its parent has gone, so that a kill leaves nothing running."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
