"""`sweep`: grades agents over a range of an agent's argument or of a game's option."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from ..agents.catalogue import recipes_of
from ..core.checks import count_up_to, flag
from ..core.game import Game
from ..core.literals import parse_list, parse_value, refuse_thousands_commas
from ..core.seeds import choose_seed
from ..interop.envs.resolving import resolve_with_options
from ..interop.policies.named import NamedPolicy, named_policies
from ..interop.policies.policy_table import Trust
from ..reports.tables import Table
from .grid import Cell, GridColumn, ResultGrid, graded_series, simulated_result
from .result import entry, interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SETTINGS, _MOST_DIGITS = 10_000, 18
_NAME_THE_OPTION = "to sweep an option, give its name too, as in NAME=FIRST:LAST"
_SELECTION_BIAS = (
    "The best of many noisy figures tends to run high, and its interval does not allow for that. "
    "To check it, simulate that setting again with another seed."
)


class Sweep(ResultGrid):
    """Values over a range of settings. It prints as a table, and a notebook shows it as one.

    Attributes:
        title: The game, with the options that stay fixed.
        variable: What is varied.
        series: For each agent, a `Cell` per setting.
    """

    @property
    def best(self) -> Cell:
        """The row with the highest value, or the first of any that tie."""
        return max(self.rows, key=lambda row: round(row.value, 12))

    def as_dicts(self) -> list[dict[str, Any]]:
        """Return the rows that the command writes as JSON. `pandas.DataFrame` takes them."""
        best = self.best
        return [
            entry(row.env, row.agent, row.result)
            | {"simulated": run.value, "simulated_low": run.low, "simulated_high": run.high}
            | {"setting": row.setting, "best": row is best}
            | {"episodes": run.episodes, "seed": run.seed}
            for row, run in zip(self.rows, map(simulated_result, self.rows), strict=True)
        ]

    def table(self) -> Table:
        best = self.best
        rows = [
            [
                row.agent,
                str(row.setting),
                f"{row.exact.value:.6f}" if row.exact else "",
                f"{simulated_result(row).value:.4f}",
                interval(simulated_result(row)),
                "best" if row is best else "",
            ]
            for row in self.rows
        ]
        run = simulated_result(best)
        title = f"{self.title}: {run.episodes:,} episodes each, seed {run.seed}"
        headers = ["agent", self.variable, "exact", "simulated", "95% interval", ""]
        notes = [f"Best: {self._best_in_words()}."]
        if not best.exact and len(rows) > 1:
            notes.append(_SELECTION_BIAS)
        return Table(title, headers, rows, notes=notes)

    def _best_in_words(self) -> str:
        best = self.best
        figure = f"{best.value:.6f} (exact)"
        if not best.exact:
            figure = f"{best.value:.4f} (simulated, 95% interval {interval(best.result)})"
        by_whom = f", by {best.agent}" if len(self.series) > 1 else ""
        return f"{best.setting}, at {figure}{by_whom}"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw curves over numbers, and bars over anything else, such as hosts.

        It draws on these Matplotlib axes or on new ones, and returns them.
        """
        from .grid_plots import plot_sweep

        return plot_sweep(ax, self, self.best, self._best_in_words())


def sweep(
    env: Any,
    agents: Any = None,
    *,
    over: Any,
    options: Mapping[str, Any] | None = None,
    episodes: int = 10_000,
    memoryless: bool = False,
    seed: int | None = None,
    gamma: float | None = None,
    progress: bool = False,
) -> Sweep:
    """Give exact and simulated values over a range of settings, as `knowwhen sweep` does.

    Args:
        env: An id or a problem. It may also be an env, if no option is to be set.
        agents: A policy as `evaluate` takes it, a list of them, or a dict of them by name. By
            default it is "optimal" for a sweep over an option, and else the game's first agent that
            takes a number, such as "skip".
        over: Numbers to put after each agent's colon, such as `range(100)` for "skip", or one
            option with its values, such as `{"host": ["angel", "devil"]}`. The command's text,
            such as "doors=3:10", works too.
        options: The game's other options.
        episodes: How many to simulate at each setting.
        memoryless: Vouch that each function has no memory, so that it gets exact values.
        seed: Fixes the deals. By default a fresh one is drawn.
        gamma: The discount, from 0 to 1. By default it is 1, which is none.
        progress: Show a progress bar on a terminal.

    Returns:
        A `Sweep`, with its `rows`, the `best` of them, and `plot()`.

    Example:
        >>> sweep("HighCard-v0", "skip", over=range(35, 40), episodes=100).best.setting
        37
    """
    (option, settings), seed = _option_and_settings(over), choose_seed(seed)
    episodes = count_up_to("episodes", episodes)
    trust = Trust.VOUCHED if flag("memoryless", memoryless) else Trust.NONE
    fixed = {name: value for name, value in (options or {}).items() if name != option}
    if option:
        envs = [resolve_with_options(env, fixed | {option: setting}, gamma) for setting in settings]
    else:
        envs = [resolve_with_options(env, fixed, gamma)] * len(settings)
    game = envs[0].game
    if agents is None:
        agents = "optimal" if option else _first_with_argument(game)
    if not (lineup := named_policies(agents)):
        raise ValueError("agents is empty; name at least one")
    if not option:
        lineup = [_without_argument(agent, game) for agent in lineup]
    variable = option or " or ".join(_argument_name(agent.policy, game) for agent in lineup)
    columns = [
        GridColumn(setting, resolved, episodes, is_argument=not option)
        for setting, resolved in zip(settings, envs, strict=True)
    ]
    series = graded_series(lineup, columns, seed, trust, progress)
    shown = {**game.changed_options, **fixed, **({} if gamma in (None, 1) else {"gamma": gamma})}
    parts = (f"{name}={value}" for name, value in shown.items() if name != option)
    return Sweep(", ".join([game.id, *parts]), variable, series)


def _agents_with_argument(game: Game) -> dict[str, str]:
    """Returns the agents that take a number, such as {"skip": "skip:K"}."""
    return {listed.partition(":")[0]: listed for listed in recipes_of(game) if ":" in listed}


def _first_with_argument(game: Game) -> str:
    if not (names := _agents_with_argument(game)):
        raise ValueError(f"no agent of {game.id} takes a number to sweep; {_NAME_THE_OPTION}")
    return next(iter(names))


def _without_argument(agent: NamedPolicy, game: Game) -> NamedPolicy:
    """Returns the agent with "skip" as its policy, whether given as "skip" or as "skip:K"."""
    with_argument = _agents_with_argument(game)
    for name, listed in with_argument.items():
        if isinstance(agent.policy, str) and agent.policy in (name, listed):
            return NamedPolicy(agent.name, name)
    raise ValueError(
        f"{agent.name} takes no number to sweep "
        f"(agents that do: {', '.join(with_argument) or 'none'}); {_NAME_THE_OPTION}"
    )


def _argument_name(agent: str, game: Game) -> str:
    listed = _agents_with_argument(game)[agent]
    return f"{listed.partition(':')[2]} in {listed}"


def _option_and_settings(over: Any) -> tuple[str | None, list[Any]]:
    """Parses `over` into an option's name and its values. An agent's argument has no name."""
    option = None
    if isinstance(over, str):
        option, _, over = over.rpartition("=")
    elif isinstance(over, Mapping):
        if len(over) != 1:
            raise ValueError(f"a sweep varies one option at a time, not {len(over)}")
        [(option, over)] = over.items()
    if isinstance(over, str):
        over = _parse_range(over) if ":" in over else parse_list("--over", over)
        if not option and (words := [value for value in over if isinstance(value, str)]):
            raise ValueError(
                f"--over takes numbers as FIRST:LAST or A,B,C, not {words[0]!r}; {_NAME_THE_OPTION}"
            )
    if not isinstance(over, Iterable):
        raise TypeError(
            f'over takes values, as in range(100) or {{"doors": [3, 4, 5]}}, not {over!r}'
        )
    settings = [
        value.tolist() if isinstance(value, np.generic | np.ndarray) else value
        for value in islice(over, _MOST_SETTINGS + 1)
    ]
    if not 1 <= len(settings) <= _MOST_SETTINGS:
        raise ValueError(f"a sweep takes from 1 to {_MOST_SETTINGS:,} values")
    return option.strip() if option else None, settings


def _parse_range(text: str) -> list[Any]:
    """Parses FIRST:LAST or FIRST:LAST:STEP, in exact arithmetic so that it includes LAST."""
    refuse_thousands_commas("--over", text)
    try:
        with_step = text if text.count(":") > 1 else f"{text}:1"
        first, last, step = map(_exact_number, with_step.split(":"))
        if "/" in text:  # Thirds have no exact decimal form.
            first, last, step = map(Fraction, (first, last, step))
        count = int((last - first) // step) + 1 if step > 0 and last >= first else 0
    except (ArithmeticError, ValueError):
        count = 0
    if not 1 <= count <= _MOST_SETTINGS:
        raise ValueError(
            f"--over takes a rising FIRST:LAST or FIRST:LAST:STEP "
            f"of up to {_MOST_SETTINGS:,} values and {_MOST_DIGITS} digits, not {text!r}"
        )
    values = (first + index * step for index in range(count))
    return [parse_value(str(value) if "/" in text else f"{value:f}") for value in values]


def _exact_number(text: str) -> Any:
    """Returns a `Decimal`, or a `Fraction` if it is written as one."""
    parts = [Decimal(part) for part in text.split("/", 1)]
    if any(abs(part.adjusted()) > _MOST_DIGITS for part in parts):
        raise OverflowError
    return Fraction(parts[0]) / Fraction(parts[1]) if parts[1:] else parts[0]
