"""`knowwhen sweep`"""

from typing import Annotated

from typer import Option

import knowwhen
from knowwhen.reports.export import write_csv
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

Over = Annotated[
    str,
    Option(
        metavar="[NAME=]VALUES",
        help="FIRST:LAST, FIRST:LAST:STEP or A,B,C: the agent's number, such as the cards to "
        "skip, or the option NAME.",
    ),
]


def sweep(
    env: arguments.Env,
    over: Over,
    agents: arguments.Agents = None,
    options: arguments.Options = None,
    episodes: Annotated[int, arguments.episodes_option("Simulate this many per value.")] = 10_000,
    memoryless: arguments.Memoryless = False,
    seed: arguments.Seed = None,
    plot: arguments.Plot = None,
    gamma: arguments.Gamma = 1.0,
    as_json: arguments.Json = False,
    csv: arguments.Csv = None,
) -> None:
    """Give exact and simulated values over a range of settings."""
    arguments.check_outputs(csv, plot=plot, inputs=[env, *(agents or [])])
    swept = knowwhen.sweep(
        env,
        agents or None,
        over=over,
        options=arguments.parse_pairs(options),
        episodes=episodes,
        memoryless=memoryless,
        seed=seed,
        gamma=gamma,
        progress=True,
    )
    if as_json:
        output.print_json(swept.as_dicts())
    else:
        output.show(swept.table())
    if csv:
        write_csv(csv, swept.as_dicts())
    if plot:
        from knowwhen.reports.plots import save_plots

        save_plots([swept.plot], plot)


if __name__ == "__main__":
    launch(sweep)
