"""`knowwhen evaluate`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

import knowwhen
from knowwhen.agents.files import write_together
from knowwhen.core.seeds import choose_seed
from knowwhen.evaluation.result import entry
from knowwhen.reports.export import write_csv
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

Episodes = Annotated[int | None, arguments.episodes_option("Simulate this many episodes.")]
Gif = Annotated[Path | None, Option(metavar="FILE", help="Record the first three games.")]


def evaluate(
    agent: arguments.Agent,
    env: arguments.EnvOrSaved = None,
    options: arguments.Options = None,
    episodes: Episodes = None,
    exact: arguments.Exact = False,
    stochastic: arguments.Stochastic = False,
    audit: Annotated[bool, Option("--audit", help="Add the KWIK audit (BarBrawl).")] = False,
    seed: arguments.Seed = None,
    gif: Gif = None,
    gamma: arguments.Gamma = 1.0,
    as_json: arguments.Json = False,
    csv: arguments.Csv = None,
) -> None:
    """Grade one agent: exactly where that is sound, else by simulation."""
    from knowwhen.evaluation.result_table import results_table

    named, seed = arguments.agent_from(agent), choose_seed(seed)
    policy, greedy = named.policy, not stochastic
    resolved = arguments.env_for(policy, env, options, gamma)
    arguments.check_outputs(csv, gif, inputs=[env, agent])
    audited = None
    with named.running():
        if audit:
            audited = knowwhen.audit(
                policy, resolved, episodes=episodes, seed=seed, deterministic=greedy
            )
        result = knowwhen.evaluate(
            policy,
            resolved,
            episodes=episodes,
            seed=seed,
            exact=exact or None,
            deterministic=greedy,
            progress=True,
        )
    row = entry(resolved, agent, result) | ({"audit": asdict(audited)} if audited else {})
    if as_json:
        output.print_json(row)
    else:
        output.show(results_table(resolved, {agent: result}))
        if audited:
            print()
            output.show(audited.table())
    if csv:
        write_csv(csv, [row])
    if gif:
        from knowwhen.evaluation.recording import gif_of

        with named.running():
            picture = gif_of(policy, resolved, seed, greedy)
        write_together({gif: picture})
        output.tell(f"Recorded {gif} with seed {seed}.")


if __name__ == "__main__":
    launch(evaluate)
