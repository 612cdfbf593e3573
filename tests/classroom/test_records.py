import io
import json
import sys
import traceback
from pathlib import Path

import nbformat
import numpy as np
import pytest

from knowwhen.classroom.kwik.records import parse_answers, parse_record, read_answers, read_record

SAMPLES = Path(__file__).parent / "records"
RECORD_FILES = sorted(path for path in SAMPLES.glob("*.*") if path.name != "answers.txt")
SAMPLE_CROWDS, SAMPLE_FIGHTS = json.loads((SAMPLES / "record.json").read_text()).values()

CROWDS = [[1, 1], [1, 0], [0, 1]]
FIGHTS = [0, 1, 0]
ARRAYS = f"crowds = {CROWDS}\nfights = {FIGHTS}\n"
ROWS = "1,1,0\n1,0,1\n0,1,0\n"


def assert_holds(record, crowds, fights):
    assert record.crowds.dtype == record.fights.dtype == bool
    assert record.crowds.tolist() == np.asarray(crowds).tolist()
    assert record.fights.tolist() == np.asarray(fights).tolist()


def java(crowds, fights):
    text = f"boolean[][] a = {crowds.tolist()};\nboolean[] b = {fights.tolist()};".lower()
    return text.replace(" [[", " {{").replace(" [", " {").replace("e]", "e}").replace("}]", "}}")


def printed(form, dtype):
    def write(crowds, fights):
        with np.printoptions(threshold=sys.maxsize):
            return f"{form(fights.astype(dtype))}\n{form(crowds.astype(dtype))}"

    return write


def table(delimiter, no, yes, header):
    def write(crowds, fights):
        rows = np.where(np.column_stack([crowds, fights]), yes, no).tolist()
        names = [[*(f"p{patron}" for patron in range(crowds.shape[1])), "fight"]]
        return "\n".join(map(delimiter.join, names + rows if header else rows))

    return write


NOTATIONS = {
    "java": java,
    "lists": lambda c, f: f"x = {(c * 1).tolist()}\ny = {(f * 1).tolist()}",
    "tuples": lambda c, f: f"x = {tuple(map(tuple, c.tolist()))}\ny = {tuple(f.tolist())}",
    "dict": lambda c, f: str({"outcomes": f.tolist(), "who": c.tolist()}),
    "json": lambda c, f: json.dumps({"a": c.tolist(), "b": f.tolist()}, indent=2),
    "json strings": lambda c, f: json.dumps([c.astype(str).tolist(), f.astype(str).tolist()]),
    "numpy repr": printed(repr, np.int8),
    "numpy print": printed(str, float),
    "csv": table(",", "0", "1", header=True),
    "quoted": table(";", '"No"', '"YES"', header=True),
    "tsv": table("\t", "FALSE", "TRUE", header=False),
    "spaces": table("  ", "F", "T", header=False),
}


def random_record(rng, evenings, patrons):
    return rng.random((evenings, patrons)) < rng.random(), rng.random(evenings) < rng.random()


def mangled(text, rng):
    scraps = [*"[]{}(),;:=|#\"'\\\n\t -.012x\0\u00b2", "/*", "//", "fight", '"""', "9" * 30, ""]
    for _ in range(rng.geometric(0.6)):  # Mostly one slip, which a record may survive.
        start = rng.integers(len(text) + 1)
        text = text[:start] + scraps[rng.integers(len(scraps))] + text[start + rng.integers(4) :]
    return text


def parsed_or_none(parse, text):
    """None for a refusal in our words. A `ValueError` that escapes from `int` or NumPy is none."""
    try:
        return parse(text)
    except ValueError as error:
        origin = traceback.extract_tb(error.__traceback__)[-1]
        if "kwik" in Path(origin.filename).parts and origin.line.startswith("raise "):
            return None
        raise


@pytest.mark.parametrize("path", RECORD_FILES, ids=lambda path: path.name)
def test_every_sample_holds_the_same_record(path):
    record = read_record(path)
    assert_holds(record, SAMPLE_CROWDS, SAMPLE_FIGHTS)
    assert record.bound == (11 if path.name == "java.txt" else None)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings_and_line_ends(tmp_path, encoding, line_end):
    path = tmp_path / "record"
    path.write_text(f"Zoë\u2019s café\n{ROWS}", encoding=encoding, newline=line_end)
    assert_holds(read_record(path), CROWDS, FIGHTS)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", [ROWS, f"Zoë\u2019s café\n{ROWS}"], ids=["ascii", "accents"])
def test_utf16_needs_a_byte_order_mark(tmp_path, encoding, text):
    path = tmp_path / "record"
    path.write_text(f"\ufeff{text}", encoding=encoding)
    assert_holds(read_record(path), CROWDS, FIGHTS)
    path.write_text(text, encoding=encoding)
    for read in read_record, read_answers:
        with pytest.raises(ValueError, match="save it as UTF-8"):
            read(path)


@pytest.mark.parametrize("title", ["", "# coding: latin-1\n"])
@pytest.mark.parametrize(("yes", "no"), ["✓✗", "✅❌", ("✔", "")])
def test_valid_utf8_is_read_as_utf8(tmp_path, title, yes, no):
    path = tmp_path / "record"
    path.write_bytes(f"{title}Zoë,李,fight\n{ROWS.replace('1', yes).replace('0', no)}".encode())
    record = read_record(path)
    assert_holds(record, CROWDS, FIGHTS)
    assert record.patrons == ["Zoë", "李"]


@pytest.mark.parametrize("padding", ["", "\n"])
def test_windows_text_of_any_length_is_not_taken_for_utf16(tmp_path, padding):
    path = tmp_path / "record"
    path.write_text(ROWS.replace("1", "\u201c1\u201d") + padding, encoding="cp1252")
    assert_holds(read_record(path), CROWDS, FIGHTS)


def test_a_file_may_hold_a_single_answer(tmp_path):
    path = tmp_path / "answers"
    path.write_text("1")
    assert read_answers(path) == [1]


def test_a_dash_reads_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(ARRAYS.encode())))
    assert_holds(read_record("-"), CROWDS, FIGHTS)


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        read_record(tmp_path / "absent")


def test_over_100_mb_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "huge"
    with path.open("wb") as file:
        file.truncate(100_000_001)
    with path.open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        for source in (path, "-"):
            with pytest.raises(ValueError, match="100 MB"):
                read_record(source)


@pytest.mark.parametrize(
    "text",
    [
        f"1) Bob's problem (1) (draft\n{ARRAYS}",
        f"# old = [[0, 0]]\n/* [1, 1,\n 1] */ // [0]\n'''\n[[1]]\n'''\n{ARRAYS}",
        f"```python\n{ARRAYS}print(crowds[0][1])\n```",
        f"ids = [1, 2]\nnames = ['Ann', 'Bo']\n{ARRAYS}expected = [0, -1, 0]",
        f'{{"see": "http://a/#b :-(", "x": {CROWDS}, "y": {FIGHTS}}}',
        f"solve(np.array({CROWDS}, dtype=bool), np.array({FIGHTS}, bool))",
        "[array([1, 1]), array([1, 0]), array([0, 1])]\n[np.False_, np.True_, np.False_]",
        "int[][] a = {new int[] {1,1}, new int[]{1,0}, {0,1},};\nint b[] = new int[3]{0,1,0};",
        "a = List.of(List.of(1,1), List.of(1,0), List.of(0,1)); b = List.of(0,1,0);",
        f"Fight log,,\n,,\n# by Ann\nAnn,Bo,fight,\n-,-,-\n\n{ROWS},,\n",
        f"sep=,\nPatron #1,Patron #2,Fight (0/1)\n{ROWS}",
        f"Ann,Bo,Cy\n{ROWS}",
        f"Ann,Bo,fight (1 yes 0 no)\n{ROWS}",
        f"[Bar log]\nAnn,Bo,fight\n{ROWS}",
        'present,fight\n"Zo\u00eb,\tBo",no\nZOE\u0308,yes\nbo,no',
        f"problem1 = ({CROWDS}, {FIGHTS})",
        f"crowds {CROWDS}\nfights {FIGHTS}",
        f"crowds = {CROWDS},\nfights = {FIGHTS},\nnumOfPatrons = 2",
        "a = np.array([[1,1] [1,0] [0,1]]),\nb = np.array([0,1,0]),",
        f"Use 0, 1 for values fights: {FIGHTS} crowds: {CROWDS}",
        f"1 0 1 means that two came\n{ARRAYS}",
        "fights <- (0, 1, 0) crowds <- ((1, 1), (1, 0), (0, 1))",
        "solve(new boolean[]{0;1;0} new boolean[]{{1;1},{1;0},{0;1}})",
        f"d['crowds'] = {CROWDS}; int[] x; d['fight'] = {FIGHTS}",
        "[['1' '1']\n ['1' '0']\n ['0' '1']]\n[np.int64(0), np.int64(1), np.int64(0)]",
        "[['Ann', 'Bo', 'fight'], [1, 1, 0], [1, 0, 1], [0, 1, 0]]",
        '{"who": {"a": 1, "b": 1}, "fight": 0}\n{"who": {"b": 0, "a": 1}, "fight": 1}\n'
        '{"who": {"a": 0, "b": 1}, "fight": 0}',
        'a,b,fight,notes\n1,1,0,rain\n1,0,1,"\n0,1,0,"',
        'a,b,fight,notes\n1,1,0,"a stray quote\n1,0,1,\n0,1,0,"closed"',
        "a,b,fight,predicted_fight\n1,1,0,0\n1,0,1,-1\n0,1,0,0",
        f"0,1,fight\n{ROWS}",
        f"E,F,G\n{ROWS}",
        "Fighter,Brawl?,Bo\n1,0,1\n1,1,0\n0,0,1",
        "fight,patron10,patron9\n0,1,1\n1,0,1\n0,1,0",
        "y,x1,x2\n0,1,1\n1,1,0\n0,0,1",
        "Fight,Patrons,\n,Ann,Bo\n0,1,1\n1,1,0\n0,0,1",
        "# fight a b\n0 1 1\n1.0 1 0 # ouch\n0e+00 0 \uff11",
        "The bar brawl record\n1 1 0\n1 0 1\n0 1 0",
        ",0,1,2\n0,1,1,0\n1,1,0,1\n2,0,1,0",
        "   a  b  fight\n0  1  1  0\n1  1  0  1\n2  0  1  0",
        "1,1,1,0\n2,1,0,1\n3,0,1,0",
        "#,a,b,fight\n1,1,1,0\n2,1,0,1\n3,0,1,0",
        "No,a,b,c\n1,1,1,0\n2,1,0,1\n3,0,1,0",
        "2024-05-01;y;y;n\n2024-05-02;y;n;y\n2024-05-03;n;y;n",
        'evening,day,a,b,fight,notes\n1,Fri,1,1,0,\n2,Fri,1,0,1,"loud, late"\n3,Sat,0,1,0,',
        "a,b,fight,barman\n1,1,0,Sam\n1,0,1,Sam\n0,1,0,Kim",
        "| a | b | fight |\n|---|---|---|\n| 1 | 1 | 0 |\n| 1 | 0 | 1 |\n| 0 | 1 | 0 |",
    ],
)
def test_untidy_records(text):
    assert_holds(parse_record(text), CROWDS, FIGHTS)


@pytest.mark.parametrize("body", [ARRAYS, ROWS])
@pytest.mark.parametrize(
    ("statement", "bound"),
    [
        ("int maxIDontKnows = 5;", 5),
        ('"max_idk": "0",', 0),
        ("Max I don't knows: 7", 7),
        ("MAX_DONT_KNOWS = 2 * 1 - 1", None),
        ("// maxIDontKnows = 5", None),
    ],
)
def test_stated_bound(statement, bound, body):
    assert parse_record(f"{statement}\n{body}").bound == bound


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "empty"),
        ("PK\3\4\0\0", "not text"),
        ("\n" + "[" * 40 + "]" * 40, "line 2: .* nested"),
        pytest.param('{"a": ' * 100_000, "nested", id="flood of brackets"),
        (f"{ROWS}/* 1,1,0\n{ROWS}", "line 4: .* never closed"),
        (f"a,b,fight\nNaN,NaN,NaN\n{ROWS}", "line 2, evening 1, column 1"),
        (f"a,b,fight\n1,1:0\n{ROWS}", "line 2, evening 1"),
        (f"a,b,fight\nT?,F\n{ROWS}", "line 2, under the header"),
        ("[[1,1],\n[1,0]\n[0,1]", r"line 1: '\[' is never closed"),
        ("[[1,1],\n[1,0}]", "line 2: '}' does not match"),
        ("[[1],\n[1,0],[0,1]] [0,1,0]", "line 1, evening 1: the row has 1 values"),
        ("[[1,1],\n[1,2],[0,1]] [0,1,0]", "line 2, evening 2, patron 2: '2'"),
        ("[[1,,1],[1,0,1]] [0,1]", "evening 1, patron 2: an empty value"),
        (f"{CROWDS} [0,\n1,\nnull]", "line 3, evening 3, fight: 'null'"),
        ("[[1 1]\n ...\n [0 1]] [0 1]", r"line 3: '\.\.\.'"),
        (f"{CROWDS}\n[0, 1]", "3 evenings, but the fights on line 2 cover 2"),
        (f"{CROWDS}", "no list of fights"),
        (f"{FIGHTS}", "no matrix"),
        (f"{CROWDS}\n{FIGHTS}\n{FIGHTS}", "lines 2 and 3 could both"),
        (f"a = {CROWDS}\nno_fight = {FIGHTS}", "line 2: .* could mean"),
        (ARRAYS + ARRAYS, "line 3: a second matrix"),
        (f"\nint numOfPatrons = 3;\n{ARRAYS}", "line 2 states 3 patrons"),
        (f"max_idk = 1\nmax_idk = 2\n{ARRAYS}", "line 2: .* already given as 1"),
        (f"patrons,3\n{ROWS}", "line 1 states 3 patrons"),
        ("a,b,fight\n", "no evenings"),
        (f"1,1\n{ROWS}", "line 1, evening 1: the row has 2 values"),
        (f"1,x,?\n{ROWS}", "line 1, evening 1, column 2: 'x'"),
        (f"{ROWS}#N/A,1,0", "line 4, evening 4, column 1: '#N/A'"),
        (f"{ROWS}0.5,1,0", "line 4, evening 4, column 1: '0.5'"),
        (f"a,b,c,fight\n{ROWS}", "the header on line 1 has 4"),
        ("a,b,fight\n1,1,\n1,0,", r"line 2, evening 1, column 3 \('fight'\): an empty"),
        (f"a,b,fight\n{ROWS}a,b,fight\n{ROWS}", "line 5: .* one record"),
        (f"{ROWS}Problem 2\n{ROWS}", "line 4: .* one record"),
        (f"episode,a,fight\n{ROWS}", "several records"),
        (f"patron1,patron2,patron3\n{ROWS}", "no column is named 'fight'"),
        (f"a,fight1,fight2\n{ROWS}", "could both be the outcome"),
        (f"Day,Bo,fight\n{ROWS}", "named like a label"),
        ("Ann,1,1,0\nBo,1,0,1\nfight,0,1,0", "each row must be an evening"),
        (",0,1,2\nAnn,1,1,0\nBo,1,0,1\nfight,0,1,0", "each row must be an evening"),
        (",a,b,fight\n0,1,1,0\n1,1,0,1\n0,0,1,0", "column 1 has no name"),
        (f"a = {CROWDS}\nb = [0, 1]\nc = [[1, 0]]\nd = [1]", "one record"),
        pytest.param("1," * 3000, "2,000 columns", id="flood of columns"),
        pytest.param(ARRAYS * 1001, "1,000 records", id="flood of records"),
        ('{"nbformat": 4, "cells": 3}', "notebook is damaged"),
        ("Patron 1 | Patron 2 | fight | barman\n1 | 0 | 1 | no", "'barman'.* could be a patron"),
        ("Bar fight log\n1 1 0\n1 0 1", "title or a header"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(ValueError, match=message):
        parse_record(text)


@pytest.mark.parametrize("notation", NOTATIONS)
def test_any_record_round_trips(notation):
    rng = np.random.default_rng(0)
    for evenings in (1, 2, 3, 4, 9, 40):
        for patrons in (2, 2, 2, 3, 4, 9, 40):
            crowds, fights = random_record(rng, evenings, patrons)
            assert_holds(parse_record(NOTATIONS[notation](crowds, fights)), crowds, fights)


@pytest.mark.parametrize("notation", NOTATIONS)
def test_mangled_records_raise_only_value_error(notation):
    rng = np.random.default_rng(1)
    texts = [mangled(NOTATIONS[notation](*random_record(rng, 3, 3)), rng) for _ in range(500)]
    records = [record for text in texts if (record := parsed_or_none(parse_record, text))]
    assert 10 <= len(records) <= 250
    for record in records:
        assert len(record.crowds) == len(record.fights) > 0


@pytest.mark.lengthy
@pytest.mark.parametrize("parse", [parse_record, parse_answers])
@pytest.mark.parametrize("scrap", [" ", ",", "a", "0", "#", "/*", '\\"', "' ", "=1 ", "\u0301"])
def test_repetition_does_not_blow_up(parse, scrap):
    parsed = parsed_or_none(parse, scrap * 300_000)  # In quadratic time this would not end.
    assert parsed == ([0] * 300_000 if (parse, scrap) == (parse_answers, "0") else None)


def test_sample_answers():
    assert read_answers(SAMPLES / "answers.txt") == [-1, -1, -1, 0, 0, -1, 1, 1, 1, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    "text",
    [
        "0, -1, 0, 1",
        "[0 \u22121 0 1]",
        "0\r\n-1\r\n\r\n0\r\n1 # sure\r\n",
        "mine = np.array([0., -1., 0., 1.], dtype=float32)",
        "int[] mine = {0, -1, 0, 1};",
        "answer\n0\n2\n0\n1",
        "0201",
        "• Output: 0, -1, 0, 1",
        '"020\n1"',
        "NO FIGHT\nI DON'T KNOW\nNO FIGHT\nFIGHT",
        "no fight, I don\u2019t know, No_Fight, Fight",
        "['NO FIGHT', \"I DON'T KNOW\", 'NO FIGHT', 'FIGHT']",
        "'NO FIGHT' 'I DON\\'T KNOW' 'NO FIGHT' 'FIGHT'",
    ],
)
def test_answers_in_every_style(text):
    assert parse_answers(text) == [0, -1, 0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "no answers"),
        ("0, 1,\n3", "line 2, evening 3: '3' is not an answer"),
        ("0, 0.5", "evening 2: '0.5' is not an answer"),
        ("FIHGT\nFIGHT", "line 1, evening 1: 'FIHGT'"),
        ("NO\nFIGHT", "'NO' is not an answer"),
        ("0,,1", "evening 2: the answer is missing"),
        ("0, , 1", "evening 2: the answer is missing"),
        ("0, 10, 1", "'10' runs several answers together"),
        ("-1, 2", "evening 2: '2' is in another style"),
        ("1 FIGHT", "evening 2: 'FIGHT' is in another style"),
    ],
)
def test_faults_in_answers_are_named(text, message):
    with pytest.raises(ValueError, match=message):
        parse_answers(text)


@pytest.mark.parametrize("text", ["[0, -1, 1.0]", "020110", "FIGHT\nI DON'T KNOW\nNO FIGHT"])
def test_mangled_answers_raise_only_value_error(text):
    rng = np.random.default_rng(2)
    results = [parsed_or_none(parse_answers, mangled(text, rng)) for _ in range(300)]
    accepted = [answers for answers in results if answers is not None]
    assert 10 <= len(accepted) <= 200
    for answers in accepted:
        assert answers
        assert set(answers) <= {-1, 0, 1}


PROGRAM = "crowds = [[1, 1], [1, 0], [0, 1]]\nfights = [0, 1, 0]\n"


def as_notebook(code):
    return nbformat.writes(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]))


@pytest.mark.parametrize(
    "change",
    [
        "crowds.append([0, 0])\nfights.append(0)",
        "for _ in range(3):\n    fights += [0]",
        "crowds[0][1] = 0",
        "del fights[0]",
        "def solve(crowds):\n    pass\ncrowds.reverse()",
        "def solve(crowds):\n    crowds.pop(0)\ncrowds.reverse()",
        "def solve(crowds):\n    pass\nfor _ in range(3):\n    crowds.reverse()",
        "def draw():\n    fights = []\n    fights.append(1)\nif True:\n    fights[0] = 1",
    ],
)
@pytest.mark.parametrize("saved", [str, as_notebook])
def test_a_list_that_the_program_changes_is_refused(change, saved):
    with pytest.raises(ValueError, match=r"the program changes (crowds|fights)"):
        parse_record(saved(PROGRAM + change))


@pytest.mark.parametrize(
    "rest",
    [
        "def solve(crowds):\n    crowds.pop(0)\nanswers = []\nanswers.append(fights[0] == 1)",
        "def draw():\n    fights = []\n\n# A comment.\n    fights.append(1)",
        "fights = []\nfor crowd in crowds:\n    fights.append(draw(crowd))",
    ],
)
@pytest.mark.parametrize("saved", [str, as_notebook])
def test_a_program_may_change_its_other_lists(rest, saved):
    assert len(parse_record(saved(PROGRAM + rest)).fights) == 3
