"""`knowwhen exercise`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from knowwhen.agents.files import FilePath, encoded, write_together
from knowwhen.core.checks import count_up_to, whole_number
from knowwhen.core.seeds import MOST_SEEDS, choose_seed
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

_MOST_PATRONS, _MOST_EVENINGS = 100, 100_000  # The evenings are those of all students together.

Out = Annotated[
    Path, Option(metavar="DIR", help="Write records/record-SEED.csv and keys/key-SEED.txt in it.")
]
Students = Annotated[
    int, Option(help="Write this many exercises, up to 1,000, with the seeds from --seed on.")
]
Attendance = Annotated[
    float,
    Option(parser=arguments.chance, metavar="CHANCE", help="The chance that each patron comes."),
]


def exercise(
    seed: arguments.Seed = None,
    students: Students = 1,
    patrons: Annotated[int, Option(help="The number of patrons, from 2 to 100.")] = 4,
    evenings: Annotated[int, Option(help="The number of rows in each record.")] = 20,
    attendance: Attendance = 0.5,
    out: Out = Path("exercises"),
) -> None:
    """Write a KWIK record and its answer key for each student."""
    from knowwhen.classroom.kwik.exercise import make_exercise
    from knowwhen.envs.bar_brawl.game import BarBrawl

    first, students = choose_seed(seed), count_up_to("--students", students, MOST_SEEDS)
    patrons = whole_number("--patrons", patrons, 2, _MOST_PATRONS)
    count_up_to("--evenings times --students", evenings * students, _MOST_EVENINGS)
    game = BarBrawl(patrons, evenings, attendance)
    # The keys have a folder of their own, so that all the records can be handed out at once.
    records, keys = out / "records", out / "keys"
    for folder in out, records, keys:
        if folder.exists() and not folder.is_dir():
            raise ValueError(f"{folder} is a file, but --out needs it as a folder")
    for folder in records, keys:
        folder.mkdir(parents=True, exist_ok=True)
    files: dict[FilePath, bytes] = {}
    for own_seed in range(first, first + students):
        record, key = make_exercise(game, own_seed)
        files[records / f"record-{own_seed}.csv"] = encoded(record)
        files[keys / f"key-{own_seed}.txt"] = encoded(key)
    write_together(files)
    if students == 1:
        output.tell("Wrote {} and its answer key, {}.".format(*files))
    else:
        seeds = f"the seeds {first} to {first + students - 1}"
        output.tell(f"Wrote the records for {seeds} in {records}, and their keys in {keys}.")


if __name__ == "__main__":
    launch(exercise)
