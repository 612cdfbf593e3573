"""Every student gets a row, whatever was handed in and however the course site packed it."""

import io
import json
import stat
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_class import SWITCH, USES_HELPER, write

from knowwhen.classroom.gradebook import archives
from knowwhen.classroom.gradebook.submissions import find_submissions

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
def found(tmp_path, monkeypatch):
    """Each submission's problem, which is None for code."""
    monkeypatch.chdir(tmp_path)
    (scratch := tmp_path / "scratch").mkdir()

    def find(*paths):
        handed_in = find_submissions(paths, "strategy", scratch, lambda path: False)
        return {Path(one.label).as_posix(): one.problem for one in handed_in.submissions}

    return find


@pytest.mark.slow
def test_a_file_has_a_row_unless_it_was_really_imported(command):
    write(
        {
            "class/ada.py": "# with help from bo\nif False:\n    import bo\n" + SWITCH,
            "class/bo.py": "def stratgy(obs):\n    return 0\n",
            "class/cy.py.txt": SWITCH,
            "class/di.pdf": "%PDF",
            "class/ed.py": "from ada import *\n",
            "class/eve.py": "from ed import strategy\n",
            "class/fay/hw.docx": "",
            "class/gus/hw.py": "def strategy(obs):\n"
            "    return __import__('li' + 'b.more').more.choose(obs)\n",
            "class/gus/lib/more.py": "from .deep import choose\n",
            "class/gus/lib/deep.py": CHOOSE,
            "class/gus/report.pdf": "",
            "class/gus/.DS_Store": "",
            "class/hal/hw.py": "import tools, os\nos._exit(1)\n",
            "class/hal/tools.py": "",
            "class/ivy.py": "import jo\n",
            "class/jo.py": "import ivy\n",
        }
    )
    rows, said = graded(command)
    assert "died" in rows.pop("class/hal/hw.py")
    assert rows == {
        "class/ada.py": BEST,
        "class/bo.py": "bo.py defines no 'strategy'; it has stratgy",
        "class/cy.py.txt": "its name ends in .txt; if it is code, rename it to cy.py",
        "class/di.pdf": "this is a .pdf file, and not a .py or .ipynb file",
        "class/ed.py": BEST,
        "class/eve.py": BEST,
        "class/fay": "this folder has only hw.docx: "
        "this is a .docx file, and not a .py or .ipynb file",
        "class/gus/hw.py": BEST,
        "class/ivy.py": "ivy.py defines no 'strategy'",
        "class/jo.py": "jo.py defines no 'strategy'",
    }
    assert all(name in "".join(said) for name in ("deep.py", "tools.py", "report.pdf", ".DS_Store"))
    assert said[-1] == "4 graded, 7 failed, 2 ignored"


@pytest.mark.slow
@pytest.mark.lengthy
def test_students_keep_their_helpers_in_a_download_from_canvas(command):
    download = {
        "ada_1001_50001_hw.py": "import course\n" + USES_HELPER,
        "ada_1001_50002_helpers-1.py": CHOOSE,
        "ada_1001_50003_report.pdf": "",
        "bo_LATE_1002_50004_hw.zip": zipped({"hw/hw.py": USES_HELPER, "hw/helpers.py": CHOOSE}),
        "cy_1003_50005_hw.pdf": "",
        "course.py": "",
    }
    write({"all.zip": zipped(download)})
    rows, said = graded(command, "all.zip")
    assert rows == {
        "all.zip/ada_1001_50001_hw.py": BEST,
        "all.zip/bo_LATE_1002_50004_hw.zip/hw/hw.py": BEST,
        "all.zip/cy_1003_50005_hw.pdf": "this is a .pdf file, and not a .py or .ipynb file",
    }
    assert said[-1] == "2 graded, 1 failed, 1 ignored"
    assert [path.name for path in Path().iterdir()] == ["all.zip"]


def test_downloads_from_moodle_and_gradescope(found):
    from_a_mac = zipped({"ZoXX/hw.py": SWITCH, "__MACOSX/ZoXX/._hw.py": "\0"})
    moodle = {
        "虎_1_assignsubmission_file_/a.ZIP": from_a_mac.replace(b"ZoXX", "Zoë".encode()),
        "Bo B_2_assignsubmission_file_\\hw.py": SWITCH,
        "Cy_3_assignsubmission_onlinetext_/onlinetext.html": "",
        "Di_4_assignsubmission_file_/": "",
    }
    gradescope = {"1/hw.py": SWITCH, "2/hw.pdf": "", "submission_metadata.yml": ""}
    write({"m.zip": zipped(moodle)})
    write({"in/g.zip": zipped({f"export/{name}": text for name, text in gradescope.items()})})
    assert {path: problem is None for path, problem in (found("m.zip") | found("in")).items()} == {
        "m.zip/虎_1_assignsubmission_file_/a.ZIP/Zoë/hw.py": True,
        "m.zip/Bo B_2_assignsubmission_file_/hw.py": True,
        "m.zip/Cy_3_assignsubmission_onlinetext_": False,
        "m.zip/Di_4_assignsubmission_file_": False,
        "in/g.zip/export/1/hw.py": True,
        "in/g.zip/export/2": False,
    }


def test_a_download_from_blackboard_and_an_unzipped_one(found):
    ada, bo = (f"b/HW_2026_{number}_attempt_2026-10-01-12-30-00" for number in (1001, 1002))
    write({f"{ada}.txt": "", f"{ada}_hw.py": SWITCH, f"{bo}.txt": "", f"{bo}_hw.pdf": ""})
    write({"b/README.md": "", "m/HW1/Ada/hw.py": SWITCH, "m/HW1/Bo/hw.pdf": ""})
    assert [*found("b"), *found("m")] == [f"{ada}_hw.py", bo, "m/HW1/Ada/hw.py", "m/HW1/Bo"]


def test_a_section_is_not_taken_for_one_student(found):
    write({"c/1/ada.py": SWITCH, "c/1/bo.PY": SWITCH, "c/1/cy.pdf": "", "c/2/di/hw.ipynb": ""})
    assert [*found("c", "c/1/ada.py")] == [
        "c/1/ada.py",
        "c/1/bo.PY",
        "c/1/cy.pdf",
        "c/2/di/hw.ipynb",
    ]
    with pytest.raises(FileNotFoundError, match=r"no \.py or \.ipynb file at c/1/cy.pdf"):
        found("c/1/cy.pdf")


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
