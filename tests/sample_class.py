"""A class's homework on Monty Hall, with every usual accident, and the gradebook that it earns."""

from pathlib import Path

import nbformat

SWITCH = "def strategy(obs):\n    return int(obs.argmin())\n"
USES_HELPER = "from helpers import choose\n\nstrategy = choose\n"


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def notebook(*cells):
    code = map(nbformat.v4.new_code_cell, cells)
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("# Homework"), *code])


# Each student's hw.py or notebook, their helpers.py, and what they earn: an exact value, a
# simulated one in a list, or an error.
STUDENTS = {
    "switches": (USES_HELPER, SWITCH.replace("strategy", "choose"), 2 / 3),
    "keeps": (USES_HELPER, "def choose(obs):\n    return 0\n", 1 / 3),
    "raises": (
        USES_HELPER,
        "def choose(obs):\n    raise OSError('<script>')\n",
        "OSError: <script> (helpers.py, line 2)",
    ),
    "prints": (
        "import os\nos.write(1, b'chatter')\n"
        + SWITCH.replace("return", "print('chatter'); return"),
        None,
        2 / 3,
    ),
    "caches": (
        "seen = {}\ndef strategy(obs):\n    return seen.setdefault(str(obs), obs.argmin())\n",
        None,
        2 / 3,
    ),
    "notebook": (notebook("%matplotlib inline\n!echo chatter", SWITCH), None, 2 / 3),
    "notebook-error": (notebook(SWITCH, "\n1 / 0"), None, 2 / 3),
    "restarts": (notebook("import os\nos.kill(os.getpid(), 9)", SWITCH), None, 2 / 3),
    "half-an-emoji": (
        'raise ValueError("\\ud83d\\r\\0")\n',
        None,
        "ValueError: ?   (hw.py, line 1)",
    ),
    "tosses": (
        "import random\ndef strategy(obs):\n    return random.choice([0, obs.argmin()])\n",
        None,
        [1 / 2],
    ),
    # Only after more calls than 1,400 games make. It has tired by the time that it is simulated.
    "tires": (
        "calls = 0\ndef strategy(obs):\n    global calls\n    calls += 1\n"
        "    return obs.argmin() if calls < 10_400 else 0\n",
        None,
        [1 / 3],
    ),
    "syntax": ("x = 1\ndef strategy(obs)\n    return 0\n", None, "expected ':' (hw.py, line 2)"),
    "misnamed": (SWITCH.replace("strategy", "play"), None, "defines no 'strategy'; it has play"),
    "loops": (
        "def strategy(obs):\n    while True: pass\n",
        None,
        "timed out after 8 s, at hw.py, line 2; --timeout SECONDS raises the limit",
    ),
    "loops-at-top": ("while True: pass\n", None, "timed out after 8 s, while its code was loading"),
    "asks": (
        "name = input('Name? ')\n" + SWITCH,
        None,
        "(hw.py, line 1); nobody can answer input()",
    ),
    "exits": ("import sys\n" + SWITCH + "sys.exit(0)\n", None, "SystemExit: 0 (hw.py, line 4)"),
    "dies": ("import os\ndef strategy(obs):\n    os._exit(0)\n", None, "died with status 0"),
    "from-one": (
        SWITCH.replace("argmin()", "argmin() + 1"),
        None,
        "doors seem to be counted from 1",
    ),
    "no-return": ("def strategy(obs):\n    obs.argmin()\n", None, "returned None"),
    "says-true": ("def strategy(obs):\n    return True\n", None, "returned True for a door"),
    "keeps-from-one": (
        "def strategy(obs):\n    return obs.tolist().index(1) + 1 if obs.any() else 1\n",
        None,
        1 / 3,
    ),
}


def write_into(folder):
    for student, (homework, helpers, _) in STUDENTS.items():
        (own := folder / student).mkdir(parents=True)
        if isinstance(homework, str):
            (own / "hw.py").write_text(homework)
        else:
            nbformat.write(homework, own / "hw.ipynb")
        if helpers:
            (own / "helpers.py").write_text(helpers)


def check(gradebook):
    """Holds what `grade --timeout 8 --json` printed to what each student has earned."""
    rows = {Path(row["agent"]).parent.name: row for row in gradebook}
    assert (rows.keys(), len(gradebook)) == (STUDENTS.keys(), len(STUDENTS))
    for student, (*_, earned) in STUDENTS.items():
        row = rows[student]
        if isinstance(earned, str):
            assert earned in row["error"], row
            assert row["value"] is None, row
        elif isinstance(earned, list):
            standard_error = (0.25 / row["episodes"]) ** 0.5
            assert abs(row["value"] - earned[0]) < 4 * standard_error, row
        else:
            assert (row["exact"], row["error"]) == (True, None), row
            assert abs(row["value"] - earned) < 1e-12, row
    assert "counted from 1" in rows["keeps-from-one"]["note"]
    assert "(hw.ipynb, cell 3, line 2)" in rows["notebook-error"]["note"]
    assert "cell 2 killed its own process" in rows["restarts"]["note"]
