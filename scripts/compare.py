"""`knowwhen compare`"""

from typing import TYPE_CHECKING, Annotated, Any

import gymnasium as gym
from typer import Argument, Option

import knowwhen
from knowwhen.core.checks import known_names
from knowwhen.core.registry import REGISTRY, full_id
from knowwhen.core.seeds import choose_seed
from knowwhen.reports.export import write_csv
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

if TYPE_CHECKING:
    from knowwhen.interop.envs.resolved import ResolvedEnv

Envs = Annotated[
    list[str] | None,
    Argument(metavar="[ENV]...", help="Ids or file.py:Class. By default, the three main games."),
]
Counts = Annotated[
    str | None,
    Option(
        "--episodes",
        "--games",
        help="Simulate this many. Several counts, as in 1,10,100, give a convergence table.",
    ),
]


def compare(
    envs: Envs = None,
    agents: arguments.Agents = None,
    options: arguments.Options = None,
    episodes: Counts = None,
    exact: arguments.Exact = False,
    steps: arguments.Steps = None,
    seed: arguments.Seed = None,
    gamma: arguments.Gamma = 1.0,
    as_json: arguments.Json = False,
    csv: arguments.Csv = None,
    plot: arguments.Plot = None,
) -> None:
    """Train the learners and grade them beside hand-coded agents."""
    from knowwhen.evaluation.compare import SHARED_DEALS, episode_counts
    from knowwhen.interop.policies.named import named_policies

    games = _games(envs, arguments.parse_pairs(options), gamma)
    counts, lineup = episode_counts(episodes, exact), named_policies(agents or [])
    arguments.check_outputs(csv, plot=plot, inputs=[*(envs or []), *(agents or [])])
    seed = choose_seed(seed)
    output.tell(f"seed {seed}")
    comparisons = []
    for resolved in games:
        comparison = knowwhen.compare(
            resolved,
            lineup or None,
            episodes=counts or None,
            exact=exact,
            steps=steps,
            seed=seed,
            progress=True,
        )
        comparisons.append(comparison)
        if not as_json:
            for table in comparison.tables(output.terminal_width()):
                output.show(table)
                print()
        for advice in comparison.advice:
            output.tell(advice)
    entries = [entry for comparison in comparisons for entry in comparison.as_dicts()]
    if as_json:
        output.print_json(entries)
    elif len(counts) > 1:
        output.tell(SHARED_DEALS)
    if csv:
        write_csv(csv, entries)
    if plot:
        from knowwhen.reports.plots import save_plots

        save_plots([comparison.plot for comparison in comparisons], plot)


def _games(envs: list[str] | None, options: dict[str, Any], gamma: float) -> list["ResolvedEnv"]:
    """Returns the games to compare on. Of several, each gets only the options that it has."""
    if envs and len(envs) == 1:
        return [arguments.env_from(envs[0], options, gamma)]
    for name in (envs or [])[1:]:
        if full_id(name) not in gym.registry and ":" not in name:
            raise ValueError(
                f"unknown game {name!r}; `knowwhen list` shows them. Put --agent before each agent "
                "and --set before each option, and write several counts as --episodes 1,10,100"
            )
    showcases = {game.id: game.showcase for game in REGISTRY.values() if game.showcase is not None}
    defaults = {name: arguments.env_from(name, {}, gamma).game for name in envs or showcases}
    known = ["max_episode_steps", *(name for game in defaults.values() for name in game.options)]
    known_names("option", " or ".join(game.id for game in defaults.values()), options, known)
    games = []
    for name, game in defaults.items():
        accepted = {"max_episode_steps", *game.options}
        own = {option: value for option, value in options.items() if option in accepted}
        games.append(arguments.env_from(name, own if envs else {**showcases[name], **own}, gamma))
    return games


if __name__ == "__main__":
    launch(compare)
