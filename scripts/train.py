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
Settings = Annotated[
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
    settings: Settings = None,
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
    from knowwhen.evaluation.training import advice_if_far, write_curves

    resolved, first = (
        arguments.env_from(env, arguments.parse_pairs(options), gamma),
        choose_seed(seed),
    )
    overrides = {"steps": steps, **arguments.parse_pairs(settings, "--param")}
    if taken := overrides.keys() & {"seed", "record", "progress", "learner", "env"}:
        raise ValueError(f"{taken.pop()} is not a learner's setting, so --param cannot set it")
    files = dict.fromkeys(range(first, first + count_up_to("--seeds", seeds, MOST_SEEDS)), out)
    if out and names_code(learner):
        raise ValueError("--out saves only knowwhen's learners; let your function save its own")
    if out and out.is_dir():
        raise ValueError(f"--out names the folder {out}; name a file, such as {out / 'agent.zip'}")
    if out and seeds > 1:
        files = {one: out.with_stem(f"{out.stem}-{one}") for one in files}
    arguments.check_outputs(*files.values(), csv, plot=plot, inputs=[env, learner])
    agents, results = {}, {}
    for one, file in files.items():
        output.tell(f"training {learner} on {resolved} with seed {one}")
        try:
            agents[one] = agent = knowwhen.train(
                learner, resolved, seed=one, progress=True, **overrides
            )
        except TrainingInterrupted as interruption:
            if file:
                _keep_what_was_learned(interruption.agent, file)
            raise Exit(130) from None
        if agent.training and (earned := agent.training.mean_return) is not None:
            output.tell(f"While it learned, it earned {earned:.4g} per episode.")
        if file:
            agent.save(file)
            output.tell(f"Saved {file}.")
        results[one] = knowwhen.evaluate(
            agent, resolved, seed=one, exact=exact or None, progress=True
        )

    if as_json:
        entries = [
            output.entry(resolved, learner, result) | {"seed": one}
            for one, result in results.items()
        ]
        output.print_json(entries if seeds > 1 else entries[0])
    else:
        output.print_results(
            resolved, {f"{learner}, seed {one}": result for one, result in results.items()}
        )
    worst = min(results, key=lambda one: results[one].value)
    if advice := advice_if_far(
        agents[worst], results[worst], resolved, overrides.keys() - {"steps"}
    ):
        output.tell(advice)
    if csv:
        write_curves(
            csv, {one: agent.training.curve for one, agent in agents.items() if agent.training}
        )
    if plot:
        from knowwhen.evaluation.learning_plots import learning_figure
        from knowwhen.reports.plots import save_figure

        save_figure(learning_figure(list(agents.values()), resolved, first), plot)


def _keep_what_was_learned(agent: "Agent", wanted: Path) -> None:
    """A half-trained agent must not replace any file, which may hold a better one."""
    if not (agent.training and agent.training.steps):
        return output.tell("Interrupted before anything was learned, so nothing is saved.")
    endings = chain(["", "-interrupted"], (f"-interrupted-{number}" for number in count(2)))
    names = (wanted.with_stem(wanted.stem + ending) for ending in endings)
    file = next(name for name in names if is_stream(name) or not name.exists())
    agent.save(file)
    output.tell(f"Interrupted. What was learned is in {file}.")


if __name__ == "__main__":
    launch(train)
