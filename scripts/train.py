"""`knowwhen train`"""

from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import knowwhen
from knowwhen.agents.files import is_stream
from knowwhen.core.checks import count_up_to
from knowwhen.core.seeds import MOST_SEEDS, choose_seed
from knowwhen.interop.code.user_file import names_code
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

if TYPE_CHECKING:
    from knowwhen.agents.agent import Agent

Learner = Annotated[
    str,
    Option(
        "--agent",
        "--algo",
        callback=arguments.listed_name,
        help="A learner from `knowwhen list`, or file.py:function for your own "
        "train(make_env, steps, seed).",
    ),
]
Params = Annotated[
    list[str] | None,
    Option("--param", metavar="NAME=VALUE", help="A learner's setting, such as gamma=0.9."),
]
Seeds = Annotated[
    int, Option(min=1, help="Train up to 1,000 times, with the seeds from --seed on.")
]
Out = Annotated[
    Path | None, Option(metavar="FILE", help="Save the agent. Several seeds give NAME-SEED.zip.")
]
Curve = Annotated[Path | None, Option(metavar="FILE", help="Write the learning curve as CSV.")]


def train(
    env: arguments.Env,
    learner: Learner = "q-learning",
    options: arguments.Options = None,
    settings: Params = None,
    steps: arguments.Steps = None,
    seed: arguments.Seed = None,
    seeds: Seeds = 1,
    out: Out = None,
    plot: arguments.Plot = None,
    csv: Curve = None,
    gamma: arguments.Gamma = 1.0,
    exact: arguments.Exact = False,
    as_json: arguments.Json = False,
) -> None:
    """Train a learner from rewards alone, and grade it."""
    from knowwhen.agents.learners import TrainingInterrupted
    from knowwhen.evaluation.result import entry
    from knowwhen.evaluation.result_table import results_table
    from knowwhen.evaluation.training import advice_if_far, write_curves

    resolved = arguments.env_from(env, arguments.parse_pairs(options), gamma)
    first = choose_seed(seed)
    overrides = {"steps": steps, **arguments.parse_pairs(settings, "--param")}
    if taken := overrides.keys() & {"seed", "record", "progress", "learner", "env"}:
        raise ValueError(f"{taken.pop()} is not a learner's setting, so --param cannot set it")
    files = dict.fromkeys(range(first, first + count_up_to("--seeds", seeds, MOST_SEEDS)), out)
    if out and names_code(learner):
        raise ValueError("--out saves only knowwhen's learners; let your function save its own")
    if out and out.is_dir():
        raise ValueError(f"--out names the folder {out}; name a file, such as {out / 'agent.zip'}")
    if out and seeds > 1:
        files = {seed: out.with_stem(f"{out.stem}-{seed}") for seed in files}
    arguments.check_outputs(*files.values(), csv, plot=plot, inputs=[env, learner])
    agents, results, curves = {}, {}, {}
    for run_seed, file in files.items():
        output.tell(f"training {learner} on {resolved} with seed {run_seed}")
        try:
            agent = knowwhen.train(learner, resolved, seed=run_seed, progress=True, **overrides)
        except TrainingInterrupted as interruption:
            if file:
                _save_interrupted(interruption.agent, file)
            raise Exit(130) from None
        assert agent.training
        agents[run_seed], curves[run_seed] = agent, agent.training.curve
        if (earned := agent.training.mean_return) is not None:
            output.tell(f"While it learned, it earned {earned:.4g} per episode.")
        if file:
            agent.save(file)
            output.tell(f"Saved {file}.")
        results[run_seed] = knowwhen.evaluate(
            agent, resolved, seed=run_seed, exact=exact or None, progress=True
        )

    if as_json:
        rows = [entry(resolved, learner, results[seed]) | {"seed": seed} for seed in results]
        output.print_json(rows if seeds > 1 else rows[0])
    else:
        by_name = {f"{learner}, seed {seed}": result for seed, result in results.items()}
        output.show(results_table(resolved, by_name))
    worst = min(results, key=lambda seed: results[seed].value)
    overridden = overrides.keys() - {"steps"}
    if advice := advice_if_far(agents[worst], results[worst], resolved, overridden):
        output.tell(advice)
    if csv:
        write_curves(csv, curves)
    if plot:
        from knowwhen.evaluation.learning_plots import learning_figure
        from knowwhen.reports.plots import save_figure

        save_figure(learning_figure(list(agents.values()), resolved, first), plot)


def _save_interrupted(agent: "Agent", wanted: Path) -> None:
    """Saves a half-trained agent under a free name, as an existing file may hold a better one."""
    if not (agent.training and agent.training.steps):
        return output.tell("Interrupted before anything was learned, so nothing is saved.")
    endings = chain(["", "-interrupted"], (f"-interrupted-{number}" for number in count(2)))
    names = (wanted.with_stem(wanted.stem + ending) for ending in endings)
    file = next(name for name in names if is_stream(name) or not name.exists())
    agent.save(file)
    output.tell(f"Interrupted. What was learned is in {file}.")


if __name__ == "__main__":
    launch(train)
