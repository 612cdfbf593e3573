from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from knowwhen.classroom.kwik.records import read_answers, read_record


@pytest.mark.parametrize(("patrons", "attendance"), [(2, "1/2"), (5, "1/3"), (12, "1")])
def test_a_key_has_the_answers_that_the_evidence_gives(command, patrons, attendance):
    command(f"exercise --seed 3 --students 4 --patrons {patrons} --attendance {attendance}")
    for seed in range(3, 7):
        record = read_record(f"exercises/records/record-{seed}.csv")
        assert record.crowds.shape == (20, patrons)
        pairs, answers = list(permutations(range(patrons), 2)), []
        for crowd, fight in zip(record.crowds, record.fights, strict=True):
            predictions = {int(crowd[i] > crowd[p]) for i, p in pairs}
            answers.append(predictions.pop() if len(predictions) == 1 else -1)
            pairs = [(i, p) for i, p in pairs if (crowd[i] > crowd[p]) == fight]
        key = Path(f"exercises/keys/key-{seed}.txt")
        assert read_answers(key) == answers
        named = "The instigator is patron {} and the peacemaker is patron {}."
        assert any(named.format(*np.add(pair, 1)) in key.read_text() for pair in pairs)


def test_a_seed_fixes_an_exercise_and_students_get_different_ones(command):
    command("exercise --seed 0 --students 9 --out all")
    command("exercise --seed 5 --out one")
    assert len({path.read_text() for path in Path("all/records").iterdir()}) == 9
    for name in "records/record-5.csv", "keys/key-5.txt":
        assert Path("all", name).read_text() == Path("one", name).read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--patrons 1", "from 2 to 100"),
        ("--students 1001", "at most 1,000"),
        ("--students 1000 --evenings 101", "at most 100,000"),
        ("--attendance 3/2", "attendance must be"),
        ("--out notes", "notes is a file"),
    ],
)
def test_bad_input_writes_nothing(command, flags, cause):
    Path("notes").write_text("mine")
    ran = command(f"exercise {flags}")
    assert (ran.status, list(Path().iterdir())) == (2, [Path("notes")])
    assert cause in ran.err
