"""`knowwhen explain`"""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from knowwhen.core.seeds import choose_seed
from knowwhen.evaluation.result import in_words, sharpest_regret
from knowwhen.reports.export import versioned, write_csv
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

Top = Annotated[
    int | None,
    Option(min=1, help="List this many. By default 10 in the table, and all in JSON or CSV."),
]
Episodes = Annotated[int | None, arguments.episodes_option("Estimate from this many episodes.")]


def explain(
    agent: arguments.Agent,
    env: arguments.EnvOrSaved = None,
    options: arguments.Options = None,
    top: Top = None,
    stochastic: arguments.Stochastic = False,
    gamma: arguments.Gamma = 1.0,
    episodes: Episodes = None,
    seed: arguments.Seed = None,
    as_json: arguments.Json = False,
    csv: arguments.Csv = None,
) -> None:
    """List the decisions that cost an agent its regret."""
    from knowwhen.evaluation.explain import result_and_mistakes
    from knowwhen.evaluation.mistakes import MOST_SHOWN

    named = arguments.agent_from(agent)
    resolved = arguments.env_for(named.policy, env, options, gamma)
    arguments.check_outputs(csv, inputs=[env, agent])
    seed = choose_seed(seed)
    limit = top if as_json or csv else top or MOST_SHOWN
    with named.running():
        result, mistakes = result_and_mistakes(
            named.policy, resolved, not stochastic, limit, None, episodes, seed
        )
    entries = [versioned(asdict(mistake)) for mistake in mistakes]
    if csv:
        write_csv(csv, entries)
    if as_json:
        if mistakes.note:
            output.tell(mistakes.note)
        return output.print_json(entries)

    estimate = None if result.exact else sharpest_regret(result)
    title = f"{agent} on {resolved}: {in_words(result, estimate)}"
    if mistakes:
        regret = result.regret if mistakes.exact else result.decision_regret
        output.show(mistakes.table(title, top or MOST_SHOWN, regret or 0))
    else:
        print(title, *mistakes.without_mistakes(top or MOST_SHOWN), sep="\n")


if __name__ == "__main__":
    launch(explain)
