"""`knowwhen solve`"""

from typing import Annotated, Any

from typer import Option

import knowwhen
from knowwhen.reports.export import write_csv
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

Policy = Annotated[
    str,
    Option(
        "--policy",
        "--agent",
        callback=arguments.agent_name,
        help="The policy to evaluate: a name, a saved file or file.py:name.",
    ),
]
Horizon = Annotated[int | None, Option(help="Give the values after this many sweeps from zero.")]
Top = Annotated[int, Option(min=1, help="Print this many states. JSON and CSV have them all.")]


def solve(
    env: arguments.Env,
    options: arguments.Options = None,
    gamma: arguments.Gamma = 1.0,
    horizon: Horizon = None,
    policy: Policy = "optimal",
    top: Top = 500,
    as_json: arguments.Json = False,
    csv: arguments.Csv = None,
    plot: arguments.Plot = None,
) -> None:
    """Give the answer key: V, Q and the best actions, with no time limit."""
    arguments.check_outputs(csv, plot=plot, inputs=[env, policy])
    resolved = arguments.env_for(None, env, options, gamma)
    named = arguments.agent_from(policy)
    with named.running():
        key = knowwhen.solve(resolved, policy=named.policy, horizon=horizon)
    if as_json:
        output.print_json(key.as_dicts())
    else:
        output.show(key.table(top))
    if csv:
        write_csv(csv, [_flat(row) for row in key.as_dicts()])
    if plot:
        from knowwhen.reports.plots import save_plots

        save_plots([key.plot], plot, height=6.5)


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """Returns a state's row for CSV, with a column for each action's value."""
    kept = {name: row[name] for name in ("state", "description", "value")}
    action_values = {f"Q({name})": value for name, value in row["action_values"].items()}
    return kept | action_values | {"best_actions": ", ".join(row["best_actions"])}


if __name__ == "__main__":
    launch(solve)
