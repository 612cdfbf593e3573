"""A student's file as it is run: with all chance seeded, and with a record of what it did."""

import json
import os
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from ...agents.global_generators import borrowed_generators
from ...core.seeds import spawn_seeds
from ...interop.code.libraries import is_users_file
from ...interop.runs.sent_code import FileCode
from .submissions import Submission


class Trace(NamedTuple):
    """What a file was seen to do."""

    imported: set[Path]  # Users' other files that it ran, or tried to.
    computes_as_it_loads: bool  # Whether it did more than import and define things.


class StudentCode(FileCode):
    """It writes to `log` as it goes, so that its trace outlasts a crash or a time-out."""

    def __init__(self, submission: Submission, name: str | None, seed: int, log: Path) -> None:
        super().__init__(submission.path.resolve(), name)
        self._seed, self._log, self._neighbours = seed, log, submission.neighbours

    def trace(self) -> Trace:
        lines = self._log.read_text("ascii").splitlines() if self._log.exists() else []
        events = [json.loads(line) for line in lines]
        imported = {Path(one["ran"]) for one in events if "ran" in one} - {self.file.path}
        return Trace(imported, any("computes" in one for one in events))

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Only for a process of its own, as an audit hook cannot be taken off again."""
        sys.addaudithook(self._note_import)
        with super().importable(), _seeded_chance(self._seed):
            if self._neighbours:
                sys.path.append(str(self._neighbours))
            yield

    def load(self) -> Any:
        sys.setprofile(self._note_first_call)
        try:
            loaded = super().load()
        finally:
            sys.setprofile(None)
        if isinstance(loaded, type):  # It may train as it is made into an object.
            self._write(computes=True)
        return loaded

    def _note_import(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Users' modules are compiled from their source each time that they are imported."""
        if event == "compile" and is_users_file(file := arguments[1]):
            self._write(ran=os.path.realpath(file))

    def _note_first_call(self, frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call" and getattr(called, "__name__", "") != "__build_class__":
            caller: FrameType | None = frame
        elif event == "call" and not frame.f_code.co_filename.startswith("<frozen importlib"):
            caller = frame.f_back
        else:
            return
        if caller and is_users_file(caller.f_code.co_filename):
            sys.setprofile(None)  # So that training is not slowed.
            self._write(computes=True)

    def _write(self, **event: object) -> None:
        with self._log.open("a", encoding="ascii") as log:
            log.write(json.dumps(event) + "\n")


@contextmanager
def _seeded_chance(seed: int) -> Iterator[None]:
    """Seeds the global generators, and the entropy from which a new generator seeds itself.

    That reaches `default_rng()`, `random.Random()`, and an env or a space that is given no seed.
    """
    *_, of_globals, of_entropy = spawn_seeds(seed, 8)  # The first six are in use.
    entropy, usual_seed = random.Random(of_entropy), random.Random.seed

    def seed_from_entropy(self: random.Random, a: Any = None, version: int = 2) -> None:
        usual_seed(self, entropy.getrandbits(128) if a is None else a, version)

    replacements = [
        (os, "urandom", entropy.randbytes),
        (random, "_urandom", entropy.randbytes),  # Behind `secrets`, on which NumPy draws.
        (random.Random, "seed", seed_from_entropy),
        (random, "seed", seed_from_entropy.__get__(vars(random)["_inst"])),
    ]
    with borrowed_generators(of_globals), ExitStack() as restoring:
        for owner, name, replacement in replacements:
            restoring.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, replacement)
        yield


@contextmanager
def fixed_order_of_sets() -> Iterator[None]:
    """Each new Python process would else go through a set of strings in another order."""
    is_chosen = "PYTHONHASHSEED" in os.environ
    os.environ.setdefault("PYTHONHASHSEED", "0")
    try:
        yield
    finally:
        if not is_chosen:
            del os.environ["PYTHONHASHSEED"]
