"""Agents by settings: what `compare` and `sweep` both fill in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from ..agents.agent import Agent
from ..core.progress import progress_bar
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.adapting import agent_and_env
from ..interop.policies.named import NamedPolicy
from ..interop.policies.policy_table import Trust
from ..reports.tables import Table
from .evaluate import assess
from .memory_advice import with_memory_advice
from .result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Column(NamedTuple):
    """One setting, and the figures that are wanted at it.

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
    """One agent at one setting.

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
        """The exact one if there is one."""
        result = self.exact or self.simulated
        assert result
        return result

    @property
    def value(self) -> float:
        return self.result.value


@dataclass(repr=False)
class Grid(ABC):
    """It prints as a table, and a notebook shows it as one.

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

    @abstractmethod
    def as_dicts(self) -> list[dict[str, Any]]:
        """The rows that the command writes as JSON. `pandas.DataFrame` takes them."""

    @abstractmethod
    def table(self) -> Table: ...

    @abstractmethod
    def plot(self, ax: "Axes | None" = None) -> "Axes": ...

    def __repr__(self) -> str:
        return self.table().text()

    def _repr_html_(self) -> str:
        return self.table().html()


def graded_series(
    lineup: Sequence[NamedPolicy],
    columns: Sequence[Column],
    seed: int,
    trust: Trust,
    progress: bool,
) -> dict[str, list[Cell]]:
    """Every agent is built before any is played, so that a bad setting is refused at once."""
    cases = []
    for named in lineup:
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
    agent: Agent, env: ResolvedEnv, column: Column, seed: int, trust: Trust, progress: bool
) -> tuple[Result | None, Result | None]:
    """The exact result and the simulated one."""
    grade = partial(assess, agent, env, episodes=column.episodes, seed=seed, progress=progress)
    result = with_memory_advice(grade(exact=column.exact, trust=trust).result, agent, env)
    if not result.exact:
        return None, result
    return result, grade(exact=False).result if column.episodes else None
