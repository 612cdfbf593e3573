"""`knowwhen compare`"""

from typing import Annotated, Any

from typer import Argument, Option

import knowwhen
from knowwhen.core.checks import known_names, whole_number
from knowwhen.core.game import Game
from knowwhen.core.making import make_game
from knowwhen.core.registry import REGISTRY
from knowwhen.core.seeds import choose_seed
from knowwhen.evaluation.reports.export import write_csv
from knowwhen.evaluation.result import Result
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

Envs = Annotated[list[str] | None, Argument(metavar="[ENV]...", help="By default, every game.")]
Counts = Annotated[
    str | None,
    Option(help="Simulate this many. Several counts, as in 1,10,100, give a convergence table."),
]


def compare(
    envs: Envs = None,
    agents: arguments.Agents = None,
    options: arguments.Options = None,
    episodes: Counts = None,
    steps: arguments.Steps = None,
    seed: arguments.Seed = None,
    as_json: arguments.Json = False,
    csv: arguments.Csv = None,
) -> None:
    """Train the learners and grade them beside hand-coded agents."""
    from knowwhen.agents.catalogue import strategies_of
    from knowwhen.evaluation.comparison import default_lineup, ready_to_play

    games, counts = _games(envs, arguments.parse_pairs(options)), _counts(episodes)
    chosen = {name: arguments.policy_from(name) for name in agents or []}
    arguments.check_outputs(csv)
    seed = choose_seed(seed)
    output.tell(f"seed {seed}")
    entries = []
    for game in games:
        lineup = chosen or {name: name for name in default_lineup(game, output.tell)}
        known_optimal = strategies_of(game).known_optimal
        if known_optimal and knowwhen.optimal_value(game) is None:
            lineup = lineup | {known_optimal: known_optimal}
        policies = ready_to_play(lineup, game, seed, steps, output.tell)
        tables = [
            {
                name: knowwhen.evaluate(policy, game, episodes=count, seed=seed, progress=True)
                for name, policy in policies.items()
            }
            for count in counts
        ]
        entries += [output.entry(game, *result) for table in tables for result in table.items()]
        if not as_json:
            if len(tables) == 1:
                output.print_results(game, tables[0], known_optimal)
            else:
                _print_convergence(game, tables, seed)
            print()
    if as_json:
        output.print_json(entries)
    if csv:
        write_csv(csv, entries)


def _games(envs: list[str] | None, options: dict[str, Any]) -> list[Game]:
    """Each option goes to the games that have it."""
    showcases = {id_: one.showcase for id_, one in REGISTRY.items() if one.showcase is not None}
    defaults = [make_game(env_id, {}) for env_id in envs or showcases]
    known = [name for game in defaults for name in game.options]
    known_names("option", " or ".join(game.id for game in defaults), options, known)
    games = []
    for game in defaults:
        own = {name: value for name, value in options.items() if name in game.options}
        games.append(make_game(game.id, own if envs else {**showcases[game.id], **own}))
    return games


def _counts(text: str | None) -> list[int | None]:
    """None stands for "exact if possible", which also closes a convergence table."""
    if text is None:
        return [None]
    parts = [part.strip() for part in text.split(",")]
    if any(len(part) > 1 and part[0] == "0" for part in parts):
        raise ValueError(f"commas separate the counts in --episodes {text}; write 1000, not 1,000")
    counts = [whole_number("--episodes", arguments.parse_value(part), 1) for part in parts]
    return [*counts, None] if len(counts) > 1 else [*counts]


def _print_convergence(game: Game, tables: list[dict[str, Result]], seed: int) -> None:
    def cells(result: Result) -> list[str]:
        form = "{:.2%}" if game.win_or_lose else "{:.4f}"
        total = f"{result.value * result.episodes:,.0f}" if result.episodes else ""
        ends = "" if result.exact else f"{form.format(result.low)} to {form.format(result.high)}"
        return [total, form.format(result.value), ends]

    names = (
        ["wins", "rate", "95% interval"] if game.win_or_lose else ["total", "mean", "95% interval"]
    )
    headers = [
        f"{agent} {name}" if name == names[0] else name for agent in tables[0] for name in names
    ]
    rows = [
        [
            f"{next(iter(table.values())).episodes:,}",
            *(c for one in table.values() for c in cells(one)),
        ]
        for table in tables[:-1]
    ]
    exact = [cells(one) if one.exact else ["", "unknown", ""] for one in tables[-1].values()]
    rows.append(["exact", *(cell for group in exact for cell in group)])
    output.print_table(f"{game}, seed {seed}", ["episodes", *headers], rows, words=0)


if __name__ == "__main__":
    launch(compare)
