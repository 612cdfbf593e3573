"""The cache's key holds all that compiled code can inline or freeze, and nothing else."""

import sys
from types import ModuleType

import pytest

from knowwhen.core.engine import jit, registers
from knowwhen.core.engine.batch_loops import step_all
from knowwhen.core.engine.cache import fingerprint

SOURCES = {
    "cached_constants": """
import numpy as np
FIRST, SECOND = range(2)
WEIGHTS = np.array([1, 2])
BONUS = 100
DEFAULT = 3
UNUSED = 0
""",
    "cached_parts": '''
from math import floor as rounded
from typing import NamedTuple
import cached_constants
from cached_constants import DEFAULT, FIRST, UNUSED, WEIGHTS
from knowwhen.core.engine.jit import compiled, compiled_estimate, jit_struct

@compiled
def weigh(row, factor=DEFAULT):
    """A docstring."""
    return row[FIRST] * WEIGHTS[1] * factor + cached_constants.BONUS + rounded(0.5)

def bystander():
    return UNUSED + 1000

class Pair(NamedTuple):
    left: int
    right: int

@jit_struct
class Base(NamedTuple):
    pair: Pair

    def cached_score(self, row):
        return weigh(row) + 7 * self.pair.left

@jit_struct
class Derived(Base):
    pass
''',
    "cached_loop": """
def loop(struct, row):
    return struct.cached_score(row)
""",
}
CHANGES = {
    "a state's layout": ("FIRST, SECOND =", "SECOND, FIRST ="),
    "a frozen array": ("[1, 2]", "[1, 5]"),
    "a module's attribute": ("BONUS = 100", "BONUS = 200"),
    "a default": ("DEFAULT = 3", "DEFAULT = 4"),
    "a callee's callee": ("* factor +", "* factor -"),
    "an inherited method": ("7 *", "8 *"),
    "a library's function": ("floor as", "ceil as"),
    "the order of fields": ("left: int\n    right: int", "right: int\n    left: int"),
    "the compiler's options": ("@compiled\n", "@compiled_estimate\n"),
}
NO_CHANGES = {
    "a docstring": ("A docstring.", "Another\n    docstring."),
    "line numbers": ("\n@compiled\n", "\n# A comment.\n\n@compiled\n"),
    "uncompiled code": ("+ 1000", "+ 2000"),
    "an unused constant": ("UNUSED = 0", "UNUSED = 1"),
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports the sources afresh with one edit, and returns their loop and its struct."""

    def edited(old="", new=""):
        assert any(old in source for source in SOURCES.values())
        for name, source in SOURCES.items():
            file, module = tmp_path / f"{name}.py", ModuleType(name)
            file.write_text(source.replace(old, new))
            monkeypatch.setitem(sys.modules, name, module)
            exec(compile(file.read_text(), file, "exec"), vars(module))
        parts = sys.modules["cached_parts"]
        return sys.modules["cached_loop"].loop, parts.Derived(parts.Pair(1, 2))

    return edited


@pytest.mark.parametrize("edit", CHANGES | NO_CHANGES)
def test_an_edit_recompiles_a_loop_only_if_it_can_change_it(load, edit):
    def compiles(loop, struct):
        compiled = jit.kernel(loop, struct)
        assert compiled((10, 20)) == loop(struct, (10, 20))
        return bool(compiled.func.stats.cache_misses)

    assert compiles(*load())
    assert compiles(*load(*(CHANGES | NO_CHANGES)[edit])) == (edit in CHANGES)


def test_the_key_reaches_the_constants_of_intrinsics(monkeypatch):
    before = fingerprint(step_all)
    monkeypatch.setattr(registers, "MOST_SLOTS", 33)
    assert fingerprint(step_all) != before
