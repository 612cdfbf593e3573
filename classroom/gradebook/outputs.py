"""The files that grading writes. None of them may lie among the submissions."""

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
    csv: Path | None = None
    pages: Path | None = None  # A folder.
    gradescope: Path | None = None

    def prepare(self, submissions: Sequence[str], teachers_files: Iterable[Path]) -> None:
        """Raise now what would go wrong after the work is done, and make the pages' folder."""
        _check_places([path for path in self if path], submissions, teachers_files)
        if self.pages and self.pages.is_file():
            raise NotADirectoryError(
                f"cannot write the pages into {self.pages}: it is not a folder"
            )
        if self.pages:
            self.pages.mkdir(parents=True, exist_ok=True)
            check_writable(unused_path(self.pages / "feedback.html"))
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
        """An output that fails does not stop the others."""
        with ExitStack() as writing:
            if self.csv:
                writing.callback(save_rows, self.csv, book)
            if self.gradescope:
                results = gradescope_results(book.submissions[0])
                writing.callback(write_text, self.gradescope, to_json(results))
            if self.pages:
                print(write_pages(self.pages, book), file=sys.stderr)


def _check_places(outputs: list[Path], submissions: Sequence[str], inputs: Iterable[Path]) -> None:
    taken = [*inputs, *map(Path, submissions)]
    for path in outputs:
        if is_stream(path):
            continue
        if any(_lies_in(path, other) and _lies_in(other, path) for other in taken):
            role = "an input or another output"
            raise ValueError(f"{path} is also {role} of this command; give each its own name")
        for given in submissions:
            if _lies_in(path, given):
                raise ValueError(
                    f"{path} would be written among the submissions in {given}; name a place "
                    "outside them"
                )
        taken.append(path)


def _lies_in(path: str | Path, place: str | Path) -> bool:
    """Whether a path is that place or lies within it, under any of the place's names."""
    whole = Path(os.path.realpath(path))
    if not os.path.exists(place):
        return whole == Path(os.path.realpath(place))
    return any(part.exists() and part.samefile(place) for part in (whole, *whole.parents))
