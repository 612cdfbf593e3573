import gc
import io
import os
import random
import sys
from typing import NamedTuple

import pytest
from chat_server import ChatServer
from hypothesis import HealthCheck, settings

from knowwhen.agents.global_generators import borrowed_generators
from knowwhen.interop.envs.resolved import Play
from knowwhen.scripts.cli import main

# Torch's threads would wait on each other while the other test process has their core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")  # A plot opens no window.
# Compiling makes many objects, and each full collection walks all of torch.
gc.set_threshold(50_000)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _repeatable_chance(request, monkeypatch):
    """Whatever a test leaves unseeded in this process still draws the same numbers each time."""
    entropy = random.Random(f"{os.environ.get('KNOWWHEN_TEST_SEED', '0')} {request.node.nodeid}")
    monkeypatch.setattr("secrets.randbelow", entropy.randrange)  # Our own fresh seeds.
    monkeypatch.setattr("numpy.random.bit_generator.randbits", entropy.getrandbits)
    with borrowed_generators(entropy.getrandbits(32)):
        yield


@pytest.fixture
def brief_checks(monkeypatch):
    """Shortens the checks for rare departures from a model, in tests whose games have none."""
    for module in "envs.play_check", "policies.policy_table":
        monkeypatch.setattr(f"knowwhen.interop.{module}.FULL_CHECK", Play(games=100, steps=5000))
    monkeypatch.setattr("knowwhen.core.problems.repetition._MOST_TIMES", 5)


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
