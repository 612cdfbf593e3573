import gc
import io
import os
import sys
from typing import NamedTuple

import pytest
from chat_server import ChatServer
from hypothesis import HealthCheck, settings

from knowwhen.scripts.cli import main

# Torch's threads would wait on each other while the other test process has their core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")  # A plot opens no window.
gc.set_threshold(
    50_000
)  # Compiling makes many objects, and each full collection walks all of torch.

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def chat_server(monkeypatch):
    """A stand-in for a language model. The developer's own address and key are out of reach."""
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ChatServer() as server:
        yield server


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs `knowwhen` in this process, in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(line, typed=""):
        monkeypatch.setattr(sys, "argv", ["knowwhen", *line.split()])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code, *capsys.readouterr())

    return run
