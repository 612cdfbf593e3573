"""Several agents on one game, side by side."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ..agents.catalogue import strategies_of
from ..agents.presets.defaults import LEARNERS
from ..core.checks import count_up_to, flag
from ..core.literals import parse_list
from ..core.seeds import choose_seed
from ..interop.envs.resolved import ResolvedEnv
from ..interop.envs.resolving import resolve_with
from ..interop.policies.named import GivenAgent, given_agents
from ..reports.tables import Table
from .convergence import Runs, convergence_table, draw_convergence
from .evaluate import counts_wins, known_optimum
from .lineup import default_lineup, exactly_gradable, graded, ready_to_play
from .result import Result, entry
from .result_table import results_table
from .training import advice_if_far

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHARED_DEALS = "All agents play the same deals, and each longer run extends the shorter ones."
_MOST_COUNTS = 1000


class Comparison(Mapping[str, Result]):
    """Each agent's `Result`, by its name. It prints as a table, and a notebook shows it as one.

    Attributes:
        seed: The seed of all training and simulation.
        runs: For several counts of episodes, the simulated results by count and then by agent.
        advice: What to change, for each learner that ended far from the optimum.
    """

    def __init__(
        self,
        resolved: ResolvedEnv,
        seed: int,
        results: dict[str, Result],
        runs: Runs,
        advice: list[str],
    ) -> None:
        self._resolved, self._results = resolved, results
        self.seed, self.runs, self.advice = seed, runs, advice

    def __getitem__(self, agent: str) -> Result:
        return self._results[agent]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def as_dicts(self) -> list[dict[str, Any]]:
        """The rows that the command writes as JSON. `pandas.DataFrame` takes them."""
        tables = [*self.runs.values(), self._results]
        return [entry(self._resolved, *result) for table in tables for result in table.items()]

    def tables(self, width: int | None = None) -> list[Table]:
        """One table, unless a convergence table must be split by agent to fit the width."""
        resolved = self._resolved
        if not self.runs:
            return [results_table(resolved, self, _reference(resolved))]
        whole = convergence_table(resolved, self.seed, self.runs, self)
        if width is None or whole.narrowest() <= width:
            return [whole]
        return [convergence_table(resolved, self.seed, self.runs, {one: self[one]}) for one in self]

    def __repr__(self) -> str:
        return self._table_with_notes().text()

    def _repr_html_(self) -> str:
        return self._table_with_notes().html()

    def _table_with_notes(self) -> Table:
        [table] = self.tables()
        return table._replace(notes=[SHARED_DEALS]) if self.runs else table

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a bar for each agent, or for several counts of episodes how each figure settles.

        It draws on these Matplotlib axes or on new ones, and returns them.
        """
        from ..reports.plots import axes_or_new, draw_values, tidy, value_label

        resolved = self._resolved
        if self.runs:
            draw_convergence(axes := axes_or_new(ax), resolved, self.seed, self.runs, self)
        else:
            draw_values(axes := axes_or_new(ax, 1.8 + len(self) / 2), self, known_optimum(resolved))
            tidy(axes, str(resolved), value_label(counts_wins(resolved)))
        return axes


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
            of a learner, such as "q-learning", stands for that learner once it is trained. By
            default they are the game's hand-coded agents, "q-learning" and "ppo".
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
    resolved, seed = resolve_with(env, options or {}, gamma), choose_seed(seed)
    counts = episode_counts(episodes, flag("exact", exact))
    lineup = ready_to_play(_lineup(agents, resolved, exact), resolved, seed, steps, progress)

    def grade(count: int | None) -> dict[str, Result]:
        return graded(lineup, resolved, count, seed, exact, progress)

    runs = {count: grade(count) for count in counts} if len(counts) > 1 else {}
    results = grade(counts[0] if len(counts) == 1 else None)
    learned = [one for one in lineup if one.name in LEARNERS]
    advice = [advice_if_far(one.policy, results[one.name], resolved) for one in learned]
    return Comparison(resolved, seed, results, runs, list(filter(None, advice)))


def episode_counts(episodes: Any, exact: bool) -> list[int]:
    if episodes is None:
        return []
    if exact:
        raise ValueError("an exact value takes no episodes; ask for one or the other")
    if isinstance(episodes, str):
        episodes = parse_list("episodes", episodes)
    counts: list[int] = []
    for count in episodes if isinstance(episodes, Iterable) else [episodes]:
        counts.append(count_up_to("episodes", count))
        if len(counts) > _MOST_COUNTS:
            raise ValueError(f"episodes may have at most {_MOST_COUNTS:,} counts")
    if not counts:
        raise ValueError("episodes is empty; give a count, or None for exact values")
    return counts


def _lineup(agents: Any, resolved: ResolvedEnv, exact: bool) -> list[GivenAgent]:
    if agents is None:
        agents = default_lineup(resolved)
        agents = exactly_gradable(agents, resolved) if exact else agents
    if not (lineup := given_agents(agents)):
        raise ValueError("agents is empty; name some, or leave it out to get the usual ones")
    if not (reference := _reference(resolved)):
        return lineup
    if any(one.name == reference and one.policy != reference for one in lineup):
        raise ValueError(f"regret is measured from our {reference}; give your agent another name")
    return given_agents([*lineup, reference])


def _reference(resolved: ResolvedEnv) -> str | None:
    """Where the optimum is not known, an agent that is known to reach it."""
    is_needed = resolved.is_bare and known_optimum(resolved) is None
    return strategies_of(resolved.game).known_optimal if is_needed else None
