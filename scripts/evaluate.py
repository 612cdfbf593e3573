"""`knowwhen evaluate`"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import knowwhen
from knowwhen.core.seeds import choose_seed
from knowwhen.evaluation.reports.export import write_csv
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

if TYPE_CHECKING:
    from knowwhen.evaluation.kwik.audit import Audit

Exact = Annotated[
    bool, Option("--exact", help="Be exact or fail. Vouches that a function has no memory.")
]
Gif = Annotated[Path | None, Option(metavar="FILE", help="Record the first three games.")]


def evaluate(
    agent: arguments.Agent,
    env: arguments.EnvOrSaved = None,
    options: arguments.Options = None,
    episodes: Annotated[int | None, Option(help="Simulate this many episodes.")] = None,
    exact: Exact = False,
    stochastic: arguments.Stochastic = False,
    audit: Annotated[bool, Option("--audit", help="Add the KWIK audit (BarBrawl).")] = False,
    seed: arguments.Seed = None,
    gif: Gif = None,
    gamma: arguments.Gamma = 1.0,
    as_json: arguments.Json = False,
    csv: arguments.Csv = None,
) -> None:
    """Grade one agent: exactly where that is sound, else by simulation."""
    policy, seed = arguments.policy_from(agent), choose_seed(seed)
    resolved, greedy = arguments.env_for(policy, env, options, gamma), not stochastic
    arguments.check_outputs(csv, gif, inputs=[env, agent])
    audited = None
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
    entry = output.entry(resolved, agent, result) | ({"audit": asdict(audited)} if audited else {})
    if as_json:
        output.print_json(entry)
    else:
        output.print_results(resolved, {agent: result})
        if audited:
            _print_audit(audited)
    if csv:
        write_csv(csv, [entry])
    if gif:
        from knowwhen.evaluation.reports.recording import record_gif

        record_gif(policy, resolved, gif, seed, greedy)
        output.tell(f"Recorded {gif} with seed {seed}.")


def _print_audit(audit: "Audit") -> None:
    counts = {
        "wrong answers": audit.wrong,
        "right answers that the evidence did not justify": audit.unjustified,
        'needless "I don\'t know"s': audit.needless,
        f'most "I don\'t know"s in an episode (bound: {audit.bound:,})': audit.most_dont_knows,
    }
    verdict = "passed" if audit.passed else "failed"
    title = f"\nKWIK audit {verdict}, over {audit.episodes:,} episodes with seed {audit.seed}"
    output.print_table(
        title, ["", "count"], [(name, f"{count:,}") for name, count in counts.items()]
    )


if __name__ == "__main__":
    launch(evaluate)
