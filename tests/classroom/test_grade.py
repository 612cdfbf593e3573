"""`knowwhen grade`, and users' files in the other commands."""

import csv
import json
from pathlib import Path

import pytest
import sample_class
from sample_class import write

import knowwhen
from knowwhen.classroom.gradebook.feedback import page_names
from knowwhen.interop.policies.named import NamedPolicy

ENUMERATION = """
from itertools import permutations

class strategy:
    def __init__(self, patrons):
        self.pairs = list(permutations(range(patrons), 2))

    def predict(self, crowd):
        answers = {int(crowd[i] > crowd[p]) for i, p in self.pairs}
        return answers.pop() if len(answers) == 1 else -1

    def learn(self, crowd, fight):
        self.pairs = [(i, p) for i, p in self.pairs if (crowd[i] > crowd[p]) == fight]
"""


@pytest.mark.slow
@pytest.mark.lengthy
def test_a_class_with_every_accident_gets_the_right_gradebook(command):
    sample_class.write_into(Path("class"))
    ran = command("grade MontyHall-v0 class --timeout 8 --seed 0 --json --csv g.csv --out pages")
    rows = json.loads(ran.out)
    sample_class.check(rows)
    assert (ran.status, "chatter" in ran.err) == (0, False)
    with open("g.csv", encoding="utf-8", newline="") as file:
        assert [row["agent"] for row in csv.DictReader(file)] == [row["agent"] for row in rows]
    pages = {path.stem: path.read_text("utf-8") for path in Path("pages").iterdir()}
    assert len(pages) == len(rows)
    assert "keeps door 1, should switch to door 3 (return 2, not 0)" in pages["keeps-hw"]
    assert "&lt;script&gt; (helpers.py, line 2)" in pages["raises-hw"]
    assert not any("<script>" in page for page in pages.values())


@pytest.mark.slow
@pytest.mark.lengthy
def test_kwik_learners_are_graded_and_audited(command):
    bold = ENUMERATION.replace("else -1", "else 0")
    write({"good.py": ENUMERATION, "bold.py": bold, "two.py": ENUMERATION.replace("-1", "2")})
    ran = command("grade BarBrawl-v0 good.py bold.py two.py --episodes 200 --seed 0 --json")
    good, bold, two = json.loads(ran.out)
    assert (good["audit"]["passed"], bold["audit"]["passed"]) == (True, False)
    assert (
        good["value"] == knowwhen.evaluate("enumeration", "BarBrawl-v0", episodes=200, seed=0).value
    )
    assert "predict returned 2" in two["error"]
    table = command("grade BarBrawl-v0 good.py gone.py --episodes 20").out
    assert "the KWIK audit passed" in table
    assert "gone.py: No such file" in table


@pytest.mark.parametrize("instance", [False, True])
def test_a_kwik_learner_starts_afresh_in_each_bar(command, instance):
    write({"mine.py": ENUMERATION + "strategy = strategy(2)\n" * instance})
    ran = command("kwik - --agent mine.py:strategy", "[[1,1],[1,0],[0,1],[1,0]] [0,1,0,1]")
    assert (ran.status, ran.out) == (0, "0, -1, 0, 1\n")
    line = "evaluate BarBrawl-v0 --set patrons=2 --agent mine.py:strategy --audit --episodes 50"
    audit = json.loads(command(f"{line} --seed 0 --json").out)["audit"]
    assert (audit["passed"], audit["needless"], audit["dont_knows"]) == (True, 0, 50)


def test_no_two_pages_share_a_name():
    paths = ["c/a/hw.py", "c/a/hw.ipynb", "c/A/hw.py", "c/a-hw.py", "c/../d/<b>.py"]
    paths += ["c/zo\xeb.py", "c/zoe\u0308.py", *(f"c/{'long' * 20}{n}/hw.py" for n in "12")]
    names = page_names(paths)
    assert len({name.casefold() for name in names}) == len(paths)
    assert all(Path(name).name == name and "<" not in name for name in names)
    assert page_names(["ada/hw.py"]) != page_names(["bo/hw.py"])
    assert page_names(["con.py", "index.py"], ["Index.html"]) == ["_con.html", "index-2.html"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_may_be_saved_as_windows_does(tmp_path, encoding):
    (tmp_path / "HW.PY").write_text("# Zo\xeb\nNAME = 'Zo\xeb'\n", encoding, newline="\r\n")
    assert NamedPolicy.named(f"{tmp_path}/HW.PY:NAME").policy == "Zo\xeb"


@pytest.mark.parametrize("name", ["hw.py", "hw.ipynb"])
def test_utf16_with_no_byte_order_mark_is_refused(tmp_path, name):
    (tmp_path / name).write_text("{}", "utf-16-le")
    with pytest.raises(ValueError, match="save it as UTF-8"):
        NamedPolicy.named(f"{tmp_path}/{name}:NAME")


@pytest.mark.parametrize(
    "homework",
    [
        "from helpers import choose\n",
        "def choose(obs):\n    import helpers\n    return helpers.choose(obs)\n",
    ],
)
def test_helpers_of_one_name_are_kept_apart(command, homework):
    for student, choice in ("a", "int(obs.argmin())"), ("b", "0"):
        helper = f"print('hello')\ndef choose(obs):\n    print(obs)\n    return {choice}\n"
        write({f"{student}/helpers.py": helper, f"{student}/hw.py": homework})
    agents = "--agent a/hw.py:choose --agent b/hw.py:choose --json"
    for line in (
        "compare MontyHall-v0 --exact",
        "sweep MontyHall-v0 --over doors=3 --episodes 9 --memoryless",
    ):
        rows = json.loads(command(f"{line} {agents}").out)
        assert [row["value"] for row in rows] == pytest.approx([2 / 3, 1 / 3])


@pytest.mark.parametrize("name", ["compare", "evaluate", "explain"])
def test_an_error_names_the_agent_by_its_path(command, name):
    write({"a/hw.py": "import sys\ndef leaves(obs): sys.exit()\ndef wrong(obs): return 7\n"})
    for function, cause in ("leaves", "SystemExit (hw.py, line 2)"), ("wrong", "action must be"):
        ran = command(f"{name} MontyHall-v0 --agent a/hw.py:{function} --json")
        assert (ran.status, ran.out) == (2, "")
        assert f"error: a/hw.py:{function}: {cause}" in ran.err


def test_compare_is_exact_or_fails(command):
    write({"hw.py": "import random\ndef strategy(obs): return random.randrange(3)\n"})
    ran = command("compare MontyHall-v0 --agent keep --agent hw.py:strategy --exact")
    assert (ran.status, "hw.py:strategy: no exact value" in ran.err) == (2, True)
    assert "takes no episodes" in command("compare MontyHall-v0 --exact --episodes 9").err
