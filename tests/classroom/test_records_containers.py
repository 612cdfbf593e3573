"""Random records, written in every container by the libraries that people use, and read back."""

import io
import json
import zipfile

import nbformat
import numpy as np
import openpyxl
import pandas as pd
import pytest
from nbformat import v4

from knowwhen.classroom.kwik.records import Choices, parse_record, read_record

NAMES = ["Ada", "Bo", "Zoë", "Run", "Mary Ann", "O'Hara", "Cy", "Di", "Ed", "Flo", "Gus", "Hal"]
SCRAPS = [*"[]{}(),;:=|#%\"'\\\n\t 01é😀\u201c\u2028\uff0c", "/*", "*/", "//", '"""', "no", "fight"]
SCRAPS += ["rain", "1,0,1", "crowds = [[1, 0], [0, 1]]", "fights = [1, 0]"]


def frame(crowds, fights):
    return pd.DataFrame(crowds * 1, columns=NAMES[: crowds.shape[1]]).assign(fight=fights * 1)


def notes(count, rng):
    return ["".join(rng.choice(SCRAPS, rng.integers(8))) + " etc" for _ in range(count)]


def untidy_frame(crowds, fights, rng):
    """The same evenings with any type of value, any index, and perhaps a column of notes."""
    table = frame(crowds, fights).astype([int, bool, float][rng.integers(3)])
    count = len(table)
    indexes = [
        pd.RangeIndex(count),
        pd.Index(rng.permutation(count)),
        pd.Index(rng.permutation(count) * 7 + 3, name="evening"),
        pd.date_range("2024-03-01", periods=count)[::-1],
        pd.Index([f"e{number}" for number in rng.permutation(count)]),
    ]
    table.index = indexes[rng.integers(len(indexes))]
    if rng.random() < 0.6:
        table.insert(rng.choice([0, table.shape[1]]), "notes", notes(count, rng))
    return table


def by_pandas(method, **options):
    def write(crowds, fights, rng):
        return getattr(untidy_frame(crowds, fights, rng), method)(**options)

    return write


def workbook(crowds, fights, rng):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as book:
        pd.DataFrame({"About": ["Who came, and was there a fight?"]}).to_excel(book, index=False)
        table = untidy_frame(crowds, fights, rng).replace({"^=": "-"}, regex=True)
        table.to_excel(book, sheet_name="Log", startrow=rng.integers(3), startcol=rng.integers(3))
    return file.getvalue()


def evenings(crowds, fights, rng):
    rows = zip(crowds.tolist(), fights.tolist(), notes(len(fights), rng), strict=True)
    return [{"note": note, "crowd": crowd, "fight": fight} for crowd, fight, note in rows]


def program(crowds, fights, rng):
    return f"crowds = np.array({crowds.tolist()})\nfights = {(fights * 1).tolist()}\n"


def notebook(crowds, fights, rng):
    shown = v4.new_output("stream", text=f"{crowds * 1}\n[0, -1, 1]\n")
    first, second = program(crowds, fights, rng).splitlines()
    cells = [
        v4.new_markdown_cell("For example, crowds = [[1, 0], [0, 1]] and fights = [1, 0] :-("),
        v4.new_code_cell("%matplotlib inline\n!pip install numpy\nimport numpy as np"),
        v4.new_code_cell(f"{first}\nprint(crowds[:, 0])", outputs=[shown]),
        v4.new_code_cell("an unfinished cell ["),
        v4.new_code_cell(second),
        v4.new_code_cell(
            "def count_fights(rows):\n    for n in range(0, 1):\n        return [0, 1]"
        ),
        v4.new_code_cell("options = {'a': True, 'b': False, 'c': True}\nweights = [[0.5, 2]]"),
    ]
    return nbformat.writes(v4.new_notebook(cells=cells))


def ticks(tick):
    def write(crowds, fights, rng):
        table = frame(crowds, fights).map(lambda value: tick * value)
        return table.to_csv(index_label="evening")

    return write


CONTAINERS = {
    "csv": by_pandas("to_csv"),
    "csv without index": by_pandas("to_csv", index=False),
    "csv with decimal commas": by_pandas("to_csv", sep=";", decimal=","),
    "tsv": by_pandas("to_csv", sep="\t"),
    **{
        f"json by {orient}": by_pandas("to_json", orient=orient, date_format="iso")
        for orient in ("columns", "index", "records", "split", "table")
    },
    "json lines": by_pandas("to_json", orient="records", lines=True, date_format="iso"),
    "json with sorted keys": lambda c, f, _: json.dumps(
        {name: dict(sorted(col.items())) for name, col in json.loads(frame(c, f).to_json()).items()}
    ),
    "markdown": lambda c, f, _: frame(c, f).to_markdown(),
    "printed frame": lambda c, f, _: frame(c, f).rename(columns={"Mary Ann": "Mary"}).to_string(),
    "dict of lists": lambda c, f, _: f"df = pd.DataFrame({frame(c, f).to_dict('list')})",
    "xlsx": workbook,
    "objects": lambda *record: json.dumps({"log": evenings(*record)}, indent=1, ensure_ascii=False),
    "objects in python": lambda *record: f"log = {evenings(*record)}",
    "lists in cells": lambda *record: pd.DataFrame(evenings(*record)).to_csv(),
    "pairs": lambda c, f, _: f"log = {list(zip(c.tolist(), f.tolist(), strict=True))}",
    "python": program,
    "python string": lambda *record: f"import re\nraw = {program(*record)!r}",
    "java in a string": lambda *record: 'raw = """\n{}"""'.format(
        program(*record).replace("[", "{").replace("]", "}").lower()
    ),
    "csv in a string": lambda c, f, _: f'read(StringIO("""{frame(c, f).to_csv()}"""))',
    "notebook": notebook,
    "ticks": ticks("x"),
    "check marks": ticks("✓"),
    "words": lambda c, f, _: frame(c, f).assign(fight=np.where(f, "FIGHT", "NO FIGHT")).to_csv(),
    "flat lines": lambda c, f, _: "\n".join(
        ",".join(map(str, np.ravel(line) * 1)) for line in (c.shape[1], f, c)
    ),
}


def random_records(rng):
    for count in (2, 3, 4, 9, 25):
        for patrons in (2, 3, 4, 5, 12):
            yield rng.random((count, patrons)) < rng.random(), rng.random(count) < rng.random()


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("seed", [0, 1])
def test_any_record_round_trips(container, tmp_path, seed):
    rng, path = np.random.default_rng(seed), tmp_path / "record"
    for crowds, fights in random_records(rng):
        content = CONTAINERS[container](crowds, fights, rng)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        record = read_record(path)
        assert record.crowds.tolist() == crowds.tolist(), content
        assert record.fights.tolist() == fights.tolist(), content


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize("words", [("no", "yes"), ("0", "1"), ("NO FIGHT", "FIGHT")])
def test_crowds_listed_by_name_round_trip(words, as_json):
    for crowds, fights in random_records(np.random.default_rng(1)):
        crowds[-1] = True  # A patron who never comes has no name in the file.
        names = np.array(NAMES[: crowds.shape[1]])
        present = [names[crowd].tolist() for crowd in crowds]
        table = pd.DataFrame({"present": present, "fight": np.array(words)[fights * 1]})
        text = table.assign(present=list(map(", ".join, present))).to_csv(index=False)
        record = parse_record(table.to_json(orient="records") if as_json else text)
        read = pd.DataFrame(record.crowds, columns=record.patrons)
        assert read[names].to_numpy().tolist() == crowds.tolist()
        assert record.fights.tolist() == fights.tolist()


def test_bare_values_need_the_outcome_named():
    for crowds, fights in random_records(np.random.default_rng(2)):
        text, last = frame(crowds, fights).to_json(orient="values"), crowds.shape[1] + 1
        with pytest.raises(ValueError, match=f"--outcome {last}"):
            parse_record(text)
        record = parse_record(text, Choices(outcome=str(last)))
        assert record.crowds.tolist() == crowds.tolist()
        assert record.fights.tolist() == fights.tolist()


def test_python_too_long_for_a_syntax_tree_is_scanned():
    rng = np.random.default_rng(3)
    crowds, fights = rng.random((400, 50)) < 0.5, rng.random(400) < 0.5
    code = program(crowds, fights, rng)
    for text in (code, f"raw = '''{code}'''", notebook(crowds, fights, rng)):
        assert len(text) > 100_000
        assert np.array_equal(parse_record(text).crowds, crowds)


def test_a_program_is_never_run(tmp_path):
    path = tmp_path / "touched"
    record = parse_record(f"open({str(path)!r}, 'w')\ncrowds = [[1, 0]]\nfights = [1]")
    assert record.fights.tolist() == [True]
    assert not path.exists()


def test_each_sheet_with_evenings_is_a_record(tmp_path):
    path, crowds = tmp_path / "bar.xlsx", np.eye(2, dtype=bool)
    with pd.ExcelWriter(path) as book:
        frame(crowds, crowds[0]).to_excel(book, sheet_name="May")
        frame(crowds, crowds[1]).to_excel(book, sheet_name="June")
    with pytest.raises(ValueError, match=r"--record.*'May', 'June'"):
        read_record(path)
    assert read_record(path, Choices(record=2)).fights.tolist() == [False, True]


def test_workbooks_past_a_limit_or_damaged_are_refused(tmp_path):
    path = tmp_path / "bar.xlsx"
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(ValueError, match="5,000,000 cells"):
        read_record(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/padding.xml", bytes(100_000_001))
    with pytest.raises(ValueError, match="100 MB"):
        read_record(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match=r"cannot be read as an \.xlsx"):
        read_record(path)
