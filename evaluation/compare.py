"""`compare`: trains and grades several agents on one game, and shows them side by side."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..agents.catalogue import strategies_of
from ..agents.extras import install_hint, is_installed
from ..agents.presets.defaults import LEARNERS
from ..core.checks import count_up_to, flag
from ..core.exact.model import NotExactError
from ..core.game import UnfitForTableError
from ..core.literals import parse_count, parse_list
from ..core.seeds import choose_seed
from ..interop.code.printing import prints_to_stderr
from ..interop.envs.resolved import ResolvedEnv
from ..interop.envs.resolving import resolve_with_options
from ..interop.policies.adapting import agent_for
from ..interop.policies.named import NamedPolicy, named_policies
from ..interop.policies.policy_table import Trust
from ..reports.tables import Table
from .evaluate import evaluate
from .grid import GridColumn, ResultGrid, graded_series
from .optimum import known_optimum
from .result import Result, entry
from .result_table import results_table
from .training import advice_if_far, train, train_users_learner
from .user_learner import is_learner

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHARED_DEALS = "All agents play the same deals, and each longer run extends the shorter ones."
_MOST_COUNTS = 1000


@dataclass(repr=False, eq=False)
class Comparison(Mapping[str, Result], ResultGrid):
    """Each agent's `Result`, by its name. It prints as a table, and a notebook shows it as one.

    Attributes:
        seed: The seed of all training and simulation.
        advice: What to change, for each learner that ended far from the optimum.
    """

    seed: int
    advice: list[str]

    # Each series has a cell for each of several counts of episodes, and then the agent's result.
    def __getitem__(self, agent: str) -> Result:
        return self.series[agent][-1].result

    def __iter__(self) -> Iterator[str]:
        return iter(self.series)

    def __len__(self) -> int:
        return len(self.series)

    @property
    def _env(self) -> ResolvedEnv:
        return self.rows[0].env

    @property
    def runs(self) -> dict[int, dict[str, Result]]:
        """For several counts of episodes, the simulated results by count and then by agent."""
        *columns, _ = zip(*self.series.values(), strict=True)
        return {cells[0].setting: {cell.agent: cell.result for cell in cells} for cells in columns}

    def as_dicts(self) -> list[dict[str, Any]]:
        """Return the rows that the command writes as JSON. `pandas.DataFrame` takes them."""
        columns = zip(*self.series.values(), strict=True)
        return [entry(cell.env, cell.agent, cell.result) for cells in columns for cell in cells]

    def table(self) -> Table:
        [table] = self.tables()
        return table._replace(notes=[SHARED_DEALS]) if self.runs else table

    def tables(self, width: int | None = None) -> list[Table]:
        """Return one table, or one for each agent if a convergence table is too wide."""
        if not self.runs:
            return [results_table(self._env, self, _reference(self._env))]
        whole = self._convergence_table(self)
        if width is None or whole.narrowest() <= width:
            return [whole]
        return [self._convergence_table([agent]) for agent in self]

    def _convergence_table(self, agents: Iterable[str]) -> Table:
        wins = self._env.counts_wins
        form, total, mean = ("{:.2%}", "wins", "rate") if wins else ("{:.4f}", "total", "mean")
        headers, rows = ["episodes"], [[f"{count:,}"] for count in self.runs] + [["exact"]]
        for agent in agents:
            headers += [f"{agent} {total}", mean, "95% interval"]
            *runs, limit = self.series[agent]
            for row, run in zip(rows, runs, strict=False):
                ends = f"{form.format(run.result.low)} to {form.format(run.result.high)}"
                row += [f"{run.value * run.setting:,.0f}", form.format(run.value), ends]
            rows[-1] += ["", form.format(limit.value) if limit.exact else "unknown", ""]
        return Table(f"{self.title}, seed {self.seed}", headers, rows, words=0)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a bar for each agent, or for several counts of episodes how each figure settles.

        It draws on these Matplotlib axes or on new ones, and returns them.
        """
        from .grid_plots import plot_convergence, plot_values

        if self.runs:
            return plot_convergence(ax, self, f"{self.title}, seed {self.seed}")
        return plot_values(ax, self)


def compare(
    env: Any,
    agents: Any = None,
    *,
    options: Mapping[str, Any] | None = None,
    episodes: int | Iterable[int] | str | None = None,
    exact: bool = False,
    steps: int | None = None,
    seed: int | None = None,
    gamma: float | None = None,
    progress: bool = False,
) -> Comparison:
    """Grade several agents on one game, as `knowwhen compare` does.

    Args:
        env: An id, a problem or an env.
        agents: A list of policies as `evaluate` takes them, or a dict of them by name. The name
            of a learner, such as "q-learning", stands for that learner once it is trained, and so
            does your own `train(make_env, steps, seed)`. By default they are the game's
            hand-coded agents, "q-learning" and "ppo". A convergence table has only the hand-coded
            ones, such as "keep" and "switch".
        options: The game's options, for an id or a problem.
        episodes: Simulate this many. Several counts, such as [10, 100, 1000], give a convergence
            table, which ends with the exact values.
        exact: Vouch that each function has no memory, and insist on exact values.
        steps: How long the learners train, in place of their presets' numbers.
        seed: Fixes the training and the deals. By default a fresh one is drawn.
        gamma: The discount, from 0 to 1. By default it is 1, which is none.
        progress: Show progress on standard error.

    Returns:
        A `Comparison`, which has each agent's `Result` under its name, and `plot()`.

    Example:
        >>> round(compare("MontyHall-v0", agents=["keep", "switch"])["switch"].value, 4)
        0.6667
    """
    resolved, seed = resolve_with_options(env, options or {}, gamma), choose_seed(seed)
    counts = episode_counts(episodes, flag("exact", exact))
    if agents is None and len(counts) > 1:
        agents = _convergence_lineup(resolved)
    lineup = _trained(_lineup(agents, resolved, exact), resolved, seed, steps, progress)
    columns = [GridColumn(count, resolved, count, exact=False) for count in dict.fromkeys(counts)]
    if len(counts) != 1:
        columns.append(GridColumn(None, resolved, None, exact or None))
    series = graded_series(lineup, columns, seed, Trust.NONE, progress)
    advice = [
        advice_if_far(agent.policy, series[agent.name][-1].result, resolved)
        for agent in lineup
        if agent.name in LEARNERS
    ]
    return Comparison(str(resolved), "episodes", series, seed, list(filter(None, advice)))


def episode_counts(episodes: Any, exact: bool) -> list[int]:
    """Checks the `episodes` of `compare`, and returns them as a list."""
    if episodes is None:
        return []
    if exact:
        raise ValueError("an exact value takes no episodes; ask for one or the other")
    if isinstance(episodes, str):
        episodes = parse_list("episodes", episodes, parse_count)
    counts: list[int] = []
    for count in episodes if isinstance(episodes, Iterable) else [episodes]:
        counts.append(count_up_to("episodes", count))
        if len(counts) > _MOST_COUNTS:
            raise ValueError(f"episodes may have at most {_MOST_COUNTS:,} counts")
    if not counts:
        raise ValueError("episodes is empty; give a count, or None for exact values")
    return counts


def _lineup(agents: Any, resolved: ResolvedEnv, exact: bool) -> list[NamedPolicy]:
    """Returns the agents to compare, with the one that regret is measured from if there is one."""
    if agents is None:
        agents = _default_lineup(resolved)
        agents = _exactly_gradable(agents, resolved) if exact else agents
    if not (lineup := named_policies(agents)):
        raise ValueError("agents is empty; name some, or leave it out to get the usual ones")
    if not (reference := _reference(resolved)):
        return lineup
    if any(agent.name == reference and agent.policy != reference for agent in lineup):
        raise ValueError(f"regret is measured from our {reference}; give your agent another name")
    return named_policies([*lineup, reference])


def _reference(resolved: ResolvedEnv) -> str | None:
    """Returns the name of an agent that is known to be optimal, if the optimum is not known."""
    is_needed = resolved.is_bare and known_optimum(resolved) is None
    return strategies_of(resolved.game).known_optimal if is_needed else None


def _tell(message: str) -> None:
    print(message, file=sys.stderr)


def _default_lineup(resolved: ResolvedEnv) -> list[str]:
    strategies = strategies_of(resolved.game)
    names = strategies.lineup(resolved.game)
    if known_optimum(resolved) is not None and not strategies.known_optimal:
        names.append("optimal")
    names.append("q-learning")
    if is_installed("sb3"):
        names.append("ppo")
    else:
        _tell(install_hint("sb3", "ppo is left out: it"))
    return names


def _convergence_lineup(resolved: ResolvedEnv) -> list[str]:
    """Returns the default agents of a convergence table, which has three columns for each.

    "optimal" and "random" are added only if the game has fewer than two strategies of its own.
    """
    strategies = strategies_of(resolved.game).lineup(resolved.game)
    rivals = [name for name in strategies if name != "random"]
    if not rivals and known_optimum(resolved) is not None:
        rivals = ["optimal"]
    return rivals if len(rivals) > 1 else ["random", *rivals]


def _trained(
    agents: Sequence[NamedPolicy],
    resolved: ResolvedEnv,
    seed: int,
    steps: int | None,
    progress: bool,
) -> list[NamedPolicy]:
    """Returns the agents, with each learner replaced by the policy that it learns."""
    ready = {agent.name: agent for agent in agents}
    learners = []
    for agent in agents:
        if is_learner(agent.policy) or (isinstance(agent.policy, str) and agent.policy in LEARNERS):
            learners.append(agent)
        else:
            with agent.running():  # Refuse a bad policy before time goes into training.
                agent_for(agent.policy, resolved)
    for learner in learners:
        name, policy = learner.name, learner.policy
        if progress:
            _tell(f"training {name} on {resolved}")
        if not isinstance(policy, str):
            trained = train_users_learner(learner, resolved, seed, steps, False, {})
            ready[name] = learner.trained_into(trained)
            continue
        try:
            with prints_to_stderr():
                trained = train(
                    policy, resolved, seed=seed, steps=steps, record=False, progress=progress
                )
            ready[name] = NamedPolicy(name, trained)
        except UnfitForTableError as refusal:
            if len(ready) == 1:
                raise
            _tell(f"{name} is left out: {refusal}")
            del ready[name]
    return list(ready.values())


def _exactly_gradable(names: Sequence[str], resolved: ResolvedEnv) -> list[str]:
    """Returns those of a default lineup that can be graded exactly."""
    kept = []
    for name in names:
        try:
            if name not in LEARNERS:
                evaluate(name, resolved, exact=True)
            kept.append(name)
        except NotExactError as refusal:
            if name == names[0]:  # Random play, so it is the game that has no exact values.
                raise
            _tell(f"{name} is left out: {refusal}")
    return kept
