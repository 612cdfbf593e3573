"""`knowwhen lesson`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from knowwhen.agents.files import write_text
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

_DEFAULT_FILE = Path("lesson.html")
Env = Annotated[
    str | None,
    Argument(metavar="[ENV]", help="An id or file.py:Class. By default, the three main games."),
]
Out = Annotated[
    Path | None, Option(metavar="FILE", help=f"The file to write. By default {_DEFAULT_FILE}.")
]
Gamma = Annotated[
    float | None,
    Option(
        parser=arguments.chance,
        metavar="NUMBER",
        help="The discount on later rewards, from 0 to 1. By default scores have none, and the "
        "maps and the learner have 0.99 if they need one.",
    ),
]


def lesson(
    env: Env = None,
    out: Out = None,
    options: arguments.Options = None,
    gamma: Gamma = None,
) -> None:
    """Write a lesson for any browser, as one HTML file."""
    from knowwhen.classroom.lesson.content import chapter_of, standard_chapters
    from knowwhen.classroom.lesson.html_file import page_of

    if env is None and (options or gamma not in (None, 1)):
        raise ValueError("--set and --gamma are for one game; name it, such as MontyHall-v0")
    path = out or _default_file()
    arguments.check_outputs(path, inputs=[env])
    changes = arguments.parse_pairs(options)
    chapters = standard_chapters() if env is None else [chapter_of(env, changes, gamma)]
    page = page_of(chapters)
    write_text(path, page)
    output.tell(f"Wrote {path} ({len(page.encode()) / 1000:,.0f} kB). Open it in a browser.")
    for caveat in filter(None, (chapter["caveat"] for chapter in chapters)):
        output.tell(caveat)


def _default_file() -> Path:
    """Returns the default path, unless a file that is not an earlier lesson is there."""
    from knowwhen.classroom.lesson.html_file import SIGNATURE

    if _DEFAULT_FILE.is_file() and SIGNATURE.encode() not in _DEFAULT_FILE.read_bytes():
        raise FileExistsError(
            f"{_DEFAULT_FILE} exists, and knowwhen did not write it; name a file with --out"
        )
    return _DEFAULT_FILE


if __name__ == "__main__":
    launch(lesson)
