"""Grades several agents at several settings. Both `compare` and `sweep` are built on this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from ..agents.agent import Agent
from ..core.progress import progress_bar
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.adapting import agent_and_env
from ..interop.policies.named import NamedPolicy
from ..interop.policies.policy_table import Trust
from ..reports.tables import ShownAsTable
from .evaluate import assess
from .memory_advice import with_memory_advice
from .result import Result


class GridColumn(NamedTuple):
    """One setting, and the results that are wanted at it.

    Attributes:
        episodes: How many to simulate. With None, that is done only if no value is exact.
        exact: True insists on an exact value, False leaves it out, and None gets it if it can.
        is_argument: Whether the setting goes after the colon of each agent's name.
    """

    setting: Any
    env: ResolvedEnv
    episodes: int | None
    exact: bool | None = None
    is_argument: bool = False


class Cell(NamedTuple):
    """One agent's results at one setting.

    Attributes:
        agent: Its name.
        setting: The value of what is varied.
        env: The game that was played.
        exact: Its exact `Result`, or None where only simulation gives a value.
        simulated: Its simulated `Result`. A sweep has one in every cell.
    """

    agent: str
    setting: Any
    env: ResolvedEnv
    exact: Result | None
    simulated: Result | None

    @property
    def result(self) -> Result:
        """The exact result if there is one, and else the simulated one."""
        return self.exact or simulated_result(self)

    @property
    def value(self) -> float:
        return self.result.value


def simulated_result(cell: Cell) -> Result:
    assert cell.simulated
    return cell.simulated


@dataclass(repr=False)
class ResultGrid(ShownAsTable):
    """Results by agent and setting. It prints as a table, and a notebook shows it as one.

    Attributes:
        title: The game, with the options that stay fixed.
        variable: What is varied.
        series: For each agent, a `Cell` per setting.
    """

    title: str
    variable: str
    series: dict[str, list[Cell]]

    @property
    def rows(self) -> list[Cell]:
        """All cells, agent by agent."""
        return [cell for cells in self.series.values() for cell in cells]


def graded_series(
    lineup: Sequence[NamedPolicy],
    columns: Sequence[GridColumn],
    seed: int,
    trust: Trust,
    progress: bool,
) -> dict[str, list[Cell]]:
    """Grades each agent in each column, and returns the cells by the agent's name."""
    cases = []
    for named in lineup:  # All are built before any plays, so a bad setting is refused at once.
        with named.running():
            for column in columns:
                policy = f"{named.policy}:{column.setting}" if column.is_argument else named.policy
                cases.append((named, column, *agent_and_env(policy, column.env)))

    series: dict[str, list[Cell]] = {named.name: [] for named in lineup}
    is_one_column = len(columns) == 1  # Each simulation then shows its own progress.
    with progress_bar("grading", len(cases), progress and not is_one_column) as show:
        for done, (named, column, agent, env) in enumerate(cases, 1):
            with named.running():
                results = _results(agent, env, column, seed, trust, progress and is_one_column)
            name = agent.name if column.is_argument else named.name
            series[named.name].append(Cell(name, column.setting, column.env, *results))
            show(done)
    return series


def _results(
    agent: Agent, env: ResolvedEnv, column: GridColumn, seed: int, trust: Trust, progress: bool
) -> tuple[Result | None, Result | None]:
    """Returns the exact result and the simulated one."""
    grade = partial(assess, agent, env, episodes=column.episodes, seed=seed, progress=progress)
    result = with_memory_advice(grade(exact=column.exact, trust=trust).result, agent, env)
    if not result.exact:
        return None, result
    return result, grade(exact=False).result if column.episodes else None
