"""Every student gets a row, whatever was handed in and however the course site packed it."""

import io
import json
import stat
import zipfile
from pathlib import Path

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_class import SWITCH, USES_HELPER, notebook, write

from knowwhen.classroom.gradebook import archives
from knowwhen.classroom.gradebook.choosing import defining_files, stated_file
from knowwhen.classroom.gradebook.submissions import ClassReader

CHOOSE = SWITCH.replace("strategy", "choose")
BEST = pytest.approx(2 / 3)


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def graded(command, paths="class"):
    """Each row's value or error, and the last line."""
    ran = command(f"grade MontyHall-v0 {paths} --seed 0 --jobs 1 --json")
    rows = {Path(row["agent"]).as_posix(): row for row in json.loads(ran.out)}
    return {path: row["error"] or row["value"] for path, row in rows.items()}, ran.err.splitlines()


@pytest.fixture
def students(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (scratch := tmp_path / "scratch").mkdir()
    return lambda *paths: ClassReader(scratch, asked_for="hw.py").read_class(paths)


@pytest.fixture
def found(students):
    """Each student's problem, which is None if they have code."""
    return lambda *paths: {
        Path(student.label).as_posix(): student.problem for student in students(*paths)
    }


def places(files):
    return sorted(file.rel_path.as_posix() for file in files if file.is_listed)


def roster(students):
    """Each person's name, id and lateness, with their files as a run has them."""
    return {
        tuple(person): places(student.files) for student in students for person in student.people
    }


@pytest.mark.slow
def test_each_run_has_its_own_copy_and_leaves_the_class_folder_as_it_was(command):
    caches = (
        "import os, tempfile\n"
        "for folder in '.', '..', os.path.dirname(__file__), tempfile.gettempdir():\n"
        "    assert not os.path.exists(f'{folder}/saved')\n"
        "for folder in '.', '..', tempfile.gettempdir():\n"
        "    open(f'{folder}/saved', 'w').close()\n"
    )
    files = {
        "class/ada.py": caches + "import statistics\nstatistics.mean([1])\n" + SWITCH,
        "class/bo.py": caches + "from ada_helpers import strategy\n",
        "class/ada_helpers.py": "open(__file__ + '.log', 'w')\n" + SWITCH,
        "class/statistics.py": "def strategy(obs):\n    return 0\n",
        "class/gus/hw.py": "from lib.more import choose\nstrategy = choose\n",
        "class/gus/lib/__init__.py": CHOOSE,
        "class/gus/lib/more.py": "from . import choose\n",
        "class/gus/test_hw.py": "from hw import strategy\n",
        "class/gus/report.pdf": "",
        "class/gus/.DS_Store": "",
    }
    write(files)
    rows, said = graded(command)
    assert rows == {
        **dict.fromkeys(["class/ada.py", "class/ada_helpers.py", "class/bo.py"], BEST),
        "class/gus/hw.py": BEST,
        "class/statistics.py": pytest.approx(1 / 3),
    }
    assert said[-1] == "5 graded, 0 failed, 3 ignored"
    assert {path.as_posix() for path in Path().rglob("*") if path.is_file()} == files.keys()


def test_what_is_not_code_is_named(found):
    write({"c/ada.py": "", "c/cy.py.txt": "", "c/di.pdf": "", "c/fay/hw.docx": "", "c/.git/x": ""})
    assert found("c") == {
        "c/ada.py": None,
        "c/cy.py.txt": "its name ends in .txt; if it is code, rename it to cy.py",
        "c/di.pdf": "this is a .pdf file, and not a .py or .ipynb file",
        "c/fay": "this folder has only hw.docx: this is a .docx file, and not a .py or .ipynb file",
    }
    with pytest.raises(FileNotFoundError, match=r"no \.py or \.ipynb file at c/di.pdf"):
        found("c/di.pdf")


def test_a_download_from_canvas(students):
    download = {
        "lovelaceada_1001_50001_hw-2.py": "import course",
        "lovelaceada_1001_50002_helpers-1.py": "",
        "bo_LATE_7_12_hw.zip": zipped({"work/hw.py": "", "work/helpers.py": ""}),
        "cy_3_text.html": "",
        "anon_aB3xZ_50008_hw_1_2_final.py": "",
        "LATE_anon_12345_50009_hw.py": "",
        "course.py": "",
    }
    write({"all.zip": zipped(download)})
    assert roster(found := students("all.zip")) == {
        ("lovelaceada", "1001", False): ["helpers-1.py", "hw-2.py"],
        ("bo", "7", True): ["hw/work/helpers.py", "hw/work/hw.py"],
        ("cy", "3", False): ["text.html"],
        ("anon_aB3xZ", "aB3xZ", False): ["hw_1_2_final.py"],
        ("anon_12345", "12345", True): ["hw.py"],
        ("course", None, None): ["course.py"],
    }
    assert places(found[-1].extra_files) == ["course.py", "helpers.py", "hw.py"]
    assert stated_file(found[-1], "hw.py").rel_path.name == "hw-2.py"


def test_entries_of_one_name_are_told_apart_by_their_paths(students):
    write({"c/ada/hw.py": "", "c/bo/hw.py": ""})
    assert [name for name, *_ in roster(students("c/ada/hw.py", "c/bo/hw.py"))] == [
        "c/ada/hw.py",
        "c/bo/hw.py",
    ]


def test_names_that_only_look_like_canvas_stay_apart(students):
    write({"c/hw_1_2_ada.py": "", "c/hw_1_2_bo.py": ""})
    assert [name for name, *_ in roster(students("c"))] == ["hw_1_2_ada", "hw_1_2_bo"]


@pytest.mark.parametrize("separator", ["/", "_/", "_\\", "_"])
def test_a_download_from_moodle_with_or_without_folders(students, separator):
    from_a_mac = zipped({"ZoXX/hw.py": SWITCH, "__MACOSX/ZoXX/._hw.py": "\0"})
    moodle = {
        "虎_1_assignsubmission_file|a.ZIP": from_a_mac.replace(b"ZoXX", "Zoë".encode()),
        "Bo B._2_assignsubmission_file|my_hw.py": SWITCH,
        "Bo B._2_assignsubmission_onlinetext|onlinetext.html": "",
        "Bo B._3_assignsubmission_onlinetext|onlinetext.html": "",
    }
    write({"m.zip": zipped({name.replace("|", separator): text for name, text in moodle.items()})})
    assert roster(students("m.zip")) == {
        ("虎", "1", None): ["a/Zoë/hw.py"],
        ("Bo B.", "2", None): ["my_hw.py", "onlinetext.html"],
        ("Bo B.", "3", None): ["onlinetext.html"],
    }


def test_a_download_from_blackboard_gives_the_last_attempt(students):
    early, last = (f"b/HW_1_a_love_attempt_2026-10-0{day}-12-30-00" for day in (1, 2))
    receipt = "Name: Ada Lovelace (a_love)\r\nAssignment: HW_1\r\n"
    write({f"{early}.txt": receipt, f"{early}_old.py": "", f"{last}.txt": receipt})
    write({f"{last}_hw.py": "", "b/HW_1_bo_attempt_2026-10-01-12-30-00_hw.pdf": ""})
    assert roster(found := students("b")) == {
        ("Ada Lovelace", "a_love", None): ["hw.py", "receipt.txt"],
        ("bo", "bo", None): ["hw.pdf"],
    }
    assert found[0].notes == ["this is the last of 2 attempts"]


def test_an_export_from_gradescope_has_each_member_of_a_team(students):
    metadata = (
        "---\nsubmission_1:\n  :submitters:\n  - :name: Ada L\n    :sid: '007'\n"
        "  - :name: No\n    :sid: \n  :created_at: 2026-10-01 12:00:00.000000000 Z\n"
        "  :results: !ruby/hash:ActiveSupport::HashWithIndifferentAccess\n    score: 1\n"
    )
    export = {"submission_1/hw.py": "", "submission_metadata.yml": metadata}
    write({"in/g.zip": zipped({f"export/{name}": text for name, text in export.items()})})
    assert roster(students("in")) == {
        ("Ada L", "007", None): ["hw.py"],
        ("No", None, None): ["hw.py"],
    }
    write({"bad/1/hw.py": "", "bad/submission_metadata.yml": "- [:"})
    with pytest.raises(ValueError, match="does not list the submitters"):
        students("bad")


def test_clones_from_github_classroom(students):
    write(
        {
            f"hw-1-submissions/hw-1-{user}/{name}": ""
            for user in ("ada-l", "bo")
            for name in ("hw.py", ".git/x.py")
        }
    )
    assert roster(students("hw-1-submissions")) == {
        (user, None, None): ["hw.py"] for user in ("ada-l", "bo")
    }


def test_a_folder_that_only_wraps_the_class_is_opened(students):
    write({"m/HW1/Ada/hw.py": "", "m/HW1/Bo/hw.pdf": ""})
    write({"lone.zip": zipped({"Ada/hw.py": "", "Ada/helpers.py": ""})})
    assert [name for name, *_ in roster(students("m"))] == ["Ada", "Bo"]
    assert roster(students("lone.zip")) == {("Ada", None, None): ["helpers.py", "hw.py"]}


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (["Homework 1 (2).ipynb", "report.pdf"], "Homework 1 (2).ipynb"),
        (["HW.ipynb", "plots.py"], "HW.ipynb"),
        (["hw.ipynb", "hw.py", "old/hw.py"], "hw.py"),
        (["a.py", "b.py"], "there is no hw.py among a.py, b.py"),
        (["a/hw.py", "b/hw.py"], "it is not clear which file to grade: a/hw.py, b/hw.py"),
    ],
)
def test_the_stated_file_is_found_or_refused(students, names, chosen):
    write({f"c/ada/{name}": "" for name in names} | {"c/bo.py": ""})
    try:
        outcome = stated_file(students("c")[0], "hw.py").rel_path.as_posix()
    except LookupError as error:
        outcome = str(error)
    assert outcome == chosen


def test_with_flags_each_file_that_defines_the_name_is_chosen(students):
    saved = nbformat.writes(notebook("import os\n" + SWITCH))
    write({"c/mon/ada.py": SWITCH, "c/mon/bo.ipynb": saved, "c/mon/cy.py": USES_HELPER})
    write({"c/mon/test_hw.py": "from ada import strategy\nprint('strategy = ', strategy)"})
    write({"c/tue/a.py": "", "c/tue/b.py": ""})
    monday, tuesday = students("c")
    assert places(defining_files(monday, ["strategy"])) == ["ada.py", "bo.ipynb", "cy.py"]
    with pytest.raises(LookupError, match=r"none of a.py, b.py defines 'strategy'"):
        defining_files(tuesday, ["strategy"])


def test_a_file_named_alone_brings_its_folder_as_far_as_that_fits(students, monkeypatch):
    monkeypatch.setattr("knowwhen.classroom.gradebook.neighbours._MOST_FILES", 4)
    write(dict.fromkeys(["ada/hw.py", "ada/q_0.npy", "ada/data/map.txt", "ada/numpy.py"], ""))
    write({f"ada/drive/{number}": "" for number in range(9)})
    [ada] = students("ada/hw.py")
    assert places(ada.extra_files) == ["data/map.txt", "q_0.npy"]
    assert ada.notes == ["too large to be copied for the run: drive"]


@pytest.mark.parametrize(
    "flag",
    [
        "--out class/bo",
        "--out class",
        "--out link/new",
        "--csv class/bo/hw.py",
        "--gradescope class/r",
    ],
)
def test_nothing_is_written_among_the_submissions(command, flag):
    write({"class/ada/hw.py": SWITCH, "class/bo/hw.py": SWITCH})
    Path("link").symlink_to("class")
    before = sorted(Path("class").rglob("*"))
    ran = command(f"grade MontyHall-v0 class {flag}")
    assert (ran.status, sorted(Path("class").rglob("*"))) == (2, before)
    assert "among the submissions" in ran.err or "is also an input" in ran.err


def test_a_zip_that_cannot_be_opened_costs_only_its_own_row(found, monkeypatch):
    monkeypatch.setattr(archives, "MOST_BYTES", 10**6)
    monkeypatch.setattr(archives, "MOST_FILES", 5)
    link, deep = zipfile.ZipInfo("hw.py"), zipped({"hw.py": SWITCH})
    link.external_attr = stat.S_IFLNK << 16
    for _ in range(archives.MOST_DEPTH):
        deep = zipped({"in.zip": deep})
    with zipfile.ZipFile(stored := io.BytesIO(), "w") as archive:
        archive.writestr("hw.py", SWITCH)
    zips = {
        "limit of 1 MB": zipped({"hw.py": "#" * 2 * 10**6}),
        "holds 6 files": zipped(dict.fromkeys("abcdef", "")),
        "too deep": deep,
        "is damaged": zipped({"hw.py": SWITCH})[:-30],
        "Bad CRC": stored.getvalue().replace(b"argmin", b"argmax"),
        "is a link": zipped({link: "../ada.py"}),
        "lead out of": zipped({"../../hw.py": SWITCH}),
    }
    write({"c/ada.py": SWITCH} | {f"c/{cause}.zip": content for cause, content in zips.items()})
    problems = found("c")
    assert problems.pop("c/ada.py") is None
    assert sorted(Path(path).stem for path in problems) == sorted(zips)
    assert all(Path(path).stem in problem for path, problem in problems.items())
    with pytest.raises(FileNotFoundError, match="limit of 1 MB"):
        found("c/limit of 1 MB.zip")


PARTS = st.sampled_from(["..", ".", "/", "\\", "C:", "a", "A", "nul", " ", "é" * 150, ".py"])


@settings(max_examples=60)
@given(st.sets(st.lists(PARTS, max_size=6).map(lambda parts: "".join(parts) + "a"), max_size=6))
def test_each_member_of_a_zip_lands_inside_its_folder(tmp_path_factory, names):
    around = tmp_path_factory.mktemp("zip")
    (folder := around / "1/2/3/in").mkdir(parents=True)
    archives.Unpacker().unpack(io.BytesIO(zipped(dict.fromkeys(sorted(names), "x"))), folder, 0)
    files = [path for path in around.rglob("*") if path.is_file()]
    assert len(files) == len(names)
    assert all(folder in path.parents for path in files)
