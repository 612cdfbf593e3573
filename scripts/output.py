"""Results go to standard output, and everything else to standard error."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from knowwhen.core.display.display import display_of
from knowwhen.core.game import Game
from knowwhen.evaluation.reports.export import to_json, versioned
from knowwhen.evaluation.result import Result


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def print_table(
    title: str, headers: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1
) -> None:
    """The first `words` columns are text and may wrap. The others hold figures, which never do."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [list(row) for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    least = 0
    for index, header in enumerate(headers):
        figures = index >= words
        table.add_column(Text(header), justify="right" if figures else "left", overflow="fold")
        column = [header, *(row[index] for row in cells)]
        pieces = column if figures else " ".join(column).split()
        table.columns[index].min_width = width = max(map(len, pieces), default=0)
        table.columns[index].no_wrap = figures
        least += width + 2
    for row in cells:
        table.add_row(*map(Text, row))
    console = Console()
    console.width = max(console.width if console.is_terminal else 200, least)
    console.print(Text(title, "bold"), soft_wrap=True)
    console.print(table)


def print_json(data: Any) -> None:
    print(to_json(data))


def entry(game: Game, agent: str, result: Result) -> dict[str, Any]:
    return versioned(
        {"env": game.id, "options": game.changed_options, "agent": agent, **asdict(result)}
    )


def interval(result: Result) -> str:
    return "exact" if result.exact else f"{result.low:.4f} to {result.high:.4f}"


def print_results(
    game: Game, results: Mapping[str, Result], known_optimal: str | None = None
) -> None:
    """Where the optimum is not known, regret is measured from the agent `known_optimal`."""
    best = next(iter(results.values())).optimal
    if best is not None:
        title = f"{game}: the optimum is {best:.6f}"
    elif known_optimal and known_optimal in results:
        best = results[known_optimal].value
        title = (
            f"{game}: regret is measured from {known_optimal}, which is optimal and is simulated"
        )
    else:
        title = f"{game}: the optimum is not known, as {game.why_no_optimum}"
    stats = list(dict.fromkeys(name for result in results.values() for name in result.stats))
    columns = [display_of(game).stat_columns.get(name, (name, "{:.3f}")) for name in stats]
    rows = []
    for name, result in results.items():
        digits = 6 if result.exact else 4
        regret = "" if best is None else f"{round(best - result.value, digits) + 0.0:.{digits}f}"
        figures = [
            form.format(result.stats[stat]) for stat, (_, form) in zip(stats, columns, strict=True)
        ]
        rows.append([name, f"{result.value:.{digits}f}", interval(result), regret, *figures])
    print_table(
        title, ["agent", "value", "95% interval", "regret", *(head for head, _ in columns)], rows
    )
    notes: dict[str, list[str]] = {}
    for name, result in results.items():
        if not result.exact:
            why = f", as {result.reason}" if result.reason else ""
            note = f"simulated over {result.episodes:,} episodes with seed {result.seed}{why}"
            notes.setdefault(note, []).append(name)
    for note, names in notes.items():
        print(f"{', '.join(names)}: {note}.")
