"""Writes a measured table into its place in the docs."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from knowwhen.agents.files import write_text

DOCS = Path(__file__).parents[1] / "docs"


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def machine(*packages: str) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    cpu = named[1] if named else platform.machine()
    software = [f"Python {platform.python_version()}", *(f"{p} {version(p)}" for p in packages)]
    return f"Measured on {os.cpu_count()} cores ({cpu}) with {', '.join(software)}."


def publish(page: str, name: str, *blocks: str) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- /name -->`, and print it."""
    text, path = "\n\n".join(blocks), DOCS / page
    print(text, end="\n\n", flush=True)
    before, opening, rest = path.read_text().partition(f"<!-- {name} -->")
    _, closing, after = rest.partition(f"<!-- /{name} -->")
    if not closing:
        raise ValueError(f"{path} has no place marked {name}")
    write_text(path, f"{before}{opening}\n{text}\n{closing}{after}")
