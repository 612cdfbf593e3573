"""Several agents' results on one game, as a table."""

from collections.abc import Iterator, Mapping

from ..core.display.display import display_of
from ..interop.envs.resolved import ResolvedEnv
from ..reports.tables import Table
from .optimum import memory_note, optimum_or_refusal
from .result import Result, basis, interval, noisy_regret


def results_table(
    resolved: ResolvedEnv, results: Mapping[str, Result], known_optimal: str | None = None
) -> Table:
    """Returns a row for each agent. With no optimum, regret is measured from `known_optimal`."""
    game, best = resolved.game, next(iter(results.values())).optimal
    if best is not None:
        title = f"{resolved}: the optimum is {best:.6f}"
    elif known_optimal and known_optimal in results:
        best = results[known_optimal].value
        title = (
            f"{resolved}: regret is measured from {known_optimal}, "
            "which is optimal and is simulated"
        )
    else:
        why = str(optimum_or_refusal(resolved))
        unknown = "" if why.startswith("the optimum") else "the optimum is not known, as "
        title = f"{resolved}: {unknown}{why}"
    stats = list(dict.fromkeys(name for result in results.values() for name in result.stats))
    columns = [display_of(game).stat_columns.get(name, (name, "{:.3f}")) for name in stats]
    rows = []
    for name, result in results.items():
        digits = 6 if result.exact else 4
        regret, estimate = "", noisy_regret(result)
        if best is not None:
            regret = f"{estimate.amount if estimate else best - result.value:z.{digits}f}"
        figures = [
            form.format(result.stats[stat]) if stat in result.stats else ""
            for stat, (_, form) in zip(stats, columns, strict=True)
        ]
        rows.append([name, f"{result.value:.{digits}f}", interval(result), regret, *figures])
    headers = ["agent", "value", "95% interval", "regret", *(head for head, _ in columns)]
    return Table(title, headers, rows, notes=list(_notes(resolved, results)))


def _notes(resolved: ResolvedEnv, results: Mapping[str, Result]) -> Iterator[str]:
    """Yields the notes under the table. Agents with the same note share a line."""
    names_by_note: dict[str, list[str]] = {}
    for name, result in results.items():
        for note in filter(None, [basis(result), result.note]):
            names_by_note.setdefault(note, []).append(name)
    for note, names in names_by_note.items():
        yield f"{', '.join(names)}: {note}."
    falls_short = False
    for name, result in results.items():
        if estimate := noisy_regret(result):
            yield f"{name}: regret {estimate}."
        falls_short |= estimate.low > 0 if estimate else bool(result.regret)
    if falls_short and (caveat := memory_note(resolved)):
        yield caveat
