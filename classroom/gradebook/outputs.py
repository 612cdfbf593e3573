"""Checks and writes the files that grading produces. None may lie among the submissions."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from ...agents.files import check_writable, is_stream, write_text
from ...reports.export import to_json
from .archives import unused_path
from .feedback import write_pages
from .grades import Gradebook
from .report import gradescope_results
from .rows import save_rows


class Outputs(NamedTuple):
    """Where to write the CSV, the folder of feedback pages and Gradescope's results."""

    csv: Path | None = None
    pages: Path | None = None
    gradescope: Path | None = None

    def prepare(self, submissions: Sequence[str], teachers_files: Iterable[Path]) -> None:
        """Checks that every output can be written, before the grading, and makes the folder."""
        _check_overlaps([path for path in self if path], submissions, teachers_files)
        if out := self.pages:
            if out.is_file():
                raise NotADirectoryError(f"cannot write the pages into {out}: it is not a folder")
            out.mkdir(parents=True, exist_ok=True)
            check_writable(unused_path(out / "feedback.html"))
        if self.gradescope:
            check_writable(self.gradescope)
        try:
            if self.csv:
                check_writable(self.csv)
        except PermissionError as error:  # A locked CSV may be free by the end.
            if not self.pages:
                raise
            print(f"warning: {error}", file=sys.stderr)

    def write(self, book: Gradebook) -> None:
        """Writes every output, even if another one fails."""
        with ExitStack() as writing:
            if self.csv:
                writing.callback(save_rows, self.csv, book)
            if self.gradescope:
                results = gradescope_results(book.submissions[0])
                writing.callback(write_text, self.gradescope, to_json(results))
            if self.pages:
                print(write_pages(self.pages, book), file=sys.stderr)


def _check_overlaps(
    outputs: list[Path], submissions: Sequence[str], inputs: Iterable[Path]
) -> None:
    """Raises `ValueError` if an output is an input, another output, or inside a submission."""
    taken = [*inputs, *map(Path, submissions)]
    for path in outputs:
        if is_stream(path):
            continue
        if any(_lies_in(path, other) and _lies_in(other, path) for other in taken):
            role = "an input or another output"
            raise ValueError(f"{path} is also {role} of this command; give each its own name")
        for folder in submissions:
            if _lies_in(path, folder):
                raise ValueError(
                    f"{path} would be written among the submissions in {folder}; name a place "
                    "outside them"
                )
        taken.append(path)


def _lies_in(path: str | Path, place: str | Path) -> bool:
    """Whether a path is `place` or lies inside it, allowing for links."""
    real = Path(os.path.realpath(path))
    if not os.path.exists(place):
        return real == Path(os.path.realpath(place))
    return any(part.exists() and part.samefile(place) for part in (real, *real.parents))
