"""Loads a student's code in a temporary copy of their files, with all randomness seeded."""

import copy
import os
import random
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from ...agents.global_generators import borrowed_generators
from ...agents.seed_uses import SeedUse, seed_for
from ...interop.code.user_file import Announce, UserFile
from ...interop.runs.job import SLOW_LIBRARIES
from ...interop.runs.sent_code import Code
from .student_files import StudentFile
from .submissions import Student

_IN_A_RUN = "KNOWWHEN_GRADING"
_BEYOND_THE_SEED = re.compile(r"\b(import|from)\b.{0,200}\b(time|datetime|uuid)\b|\bgetpid\b")


class StudentCode(Code):
    """One of a student's files, which loads as a module.

    Attributes:
        may_be_unrepeatable: Whether the code may use what no seed fixes, such as the clock.
    """

    _file: UserFile | None = None
    _announce: Announce | None = None
    _fatal_cells: tuple[str, ...] = ()

    def __init__(self, student: Student, main: StudentFile, seed: int) -> None:
        self._main, self._seed, self.place = main, seed, main.label
        self._files = [
            file for file in [main, *student.files, *student.extra_files] if not file.problem
        ]
        texts = [file.text() for file in self._files if file.is_code]
        self.may_be_unrepeatable = any(map(_BEYOND_THE_SEED.search, texts))
        # The runner imports the slow libraries that `content` names before it starts the clock.
        self.content = " ".join(name for name in SLOW_LIBRARIES if name in texts[0]).encode()

    def without(self, fatal_cell: str) -> "StudentCode":
        """Returns the notebook without a cell that kills its process, as to restart Colab."""
        code = copy.copy(self)
        code._fatal_cells += (fatal_cell,)
        return code

    @property
    def notes(self) -> list[str]:
        skipped = [f"{cell} killed its own process, and was left out" for cell in self._fatal_cells]
        return skipped + (self._file.notes if self._file else [])

    def warm_up(self) -> None:
        if self._main.is_notebook:
            import_module("nbformat")
            import_module("knowwhen.interop.code.notebook_shell")

    def enter_run(self, scratch: Path, announce: Announce) -> None:
        folder, temporary = scratch / "submission", scratch / "temporary"
        for file in self._files:
            # Of two files with the same path, the first is kept. The main file comes first.
            with suppress(FileExistsError, NotADirectoryError):
                _copy(file.source, folder / file.rel_path)
        temporary.mkdir()
        os.environ[_IN_A_RUN] = "1"
        tempfile.tempdir = os.environ["TMPDIR"] = str(temporary)
        self._file, self._announce = UserFile(folder / self._main.rel_path), announce
        os.chdir(self._file.path.parent)

    @contextmanager
    def importable(self) -> Iterator[None]:
        assert self._file
        with self._file.modules.active(), _seeded_randomness(self._seed):
            yield

    def load(self) -> ModuleType:
        assert self._file
        module: ModuleType = self._file.load(None, self._announce, self._fatal_cells)
        return module


def is_being_graded() -> bool:
    """Whether this process is running a student's code for a grade."""
    return _IN_A_RUN in os.environ


def _copy(source: Path, target: Path) -> None:
    if source.is_dir():
        target.mkdir(parents=True)
    elif not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)


@contextmanager
def _seeded_randomness(seed: int) -> Iterator[None]:
    """Seeds the global generators, and the entropy from which a new generator seeds itself.

    That reaches `default_rng()`, `random.Random()`, and an env or a space that is given no seed.
    """
    global_seed = seed_for(SeedUse.STUDENT_GENERATORS, seed)
    entropy_seed = seed_for(SeedUse.STUDENT_ENTROPY, seed)
    entropy, original_seed = random.Random(entropy_seed), random.Random.seed

    def seed_from_entropy(self: random.Random, a: Any = None, version: int = 2) -> None:
        original_seed(self, entropy.getrandbits(128) if a is None else a, version)

    replacements = [
        (os, "urandom", entropy.randbytes),
        (random, "_urandom", entropy.randbytes),  # Behind `secrets`, on which NumPy draws.
        (random.Random, "seed", seed_from_entropy),
        (random, "seed", seed_from_entropy.__get__(vars(random)["_inst"])),
    ]
    with borrowed_generators(global_seed), ExitStack() as restoring:
        for owner, name, replacement in replacements:
            restoring.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, replacement)
        yield


@contextmanager
def fixed_hash_seed() -> Iterator[None]:
    """Makes new Python processes iterate over sets of strings in the same order."""
    was_set = "PYTHONHASHSEED" in os.environ
    os.environ.setdefault("PYTHONHASHSEED", "0")
    try:
        yield
    finally:
        if not was_set:
            del os.environ["PYTHONHASHSEED"]
