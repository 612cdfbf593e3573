"""Exact and simulated values over a range of an agent's argument or of a game's option."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ..agents.catalogue import recipes_of
from ..core.checks import count_up_to, flag
from ..core.display.display import display_of
from ..core.game import Game
from ..core.literals import parse_list, parse_value, refuse_thousands_commas
from ..core.seeds import choose_seed
from ..interop.envs.resolving import resolve_with
from ..interop.policies.named import NamedPolicy, named_policies
from ..interop.policies.policy_table import Trust
from ..reports.tables import Table
from .grid import Cell, Column, Grid, graded_series
from .result import Result, entry, interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SETTINGS, _MOST_DIGITS = 10_000, 18
_NAME_THE_OPTION = "to sweep an option, give its name too, as in NAME=FIRST:LAST"
_RUNS_HIGH = (
    "The best of many noisy figures tends to run high, and its interval does not allow for that. "
    "To check it, simulate that setting again with another seed."
)


class Sweep(Grid):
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
        """The rows that the command writes as JSON. `pandas.DataFrame` takes them."""
        best = self.best
        return [
            entry(row.env, row.agent, row.result)
            | {
                "simulated": _simulated(row).value,
                "simulated_low": _simulated(row).low,
                "simulated_high": _simulated(row).high,
                "setting": row.setting,
                "best": row is best,
                "episodes": _simulated(row).episodes,
                "seed": _simulated(row).seed,
            }
            for row in self.rows
        ]

    def table(self) -> Table:
        best = self.best
        rows = [
            [
                row.agent,
                str(row.setting),
                f"{row.exact.value:.6f}" if row.exact else "",
                f"{_simulated(row).value:.4f}",
                interval(_simulated(row)),
                "best" * (row is best),
            ]
            for row in self.rows
        ]
        run = _simulated(best)
        title = f"{self.title}: {run.episodes:,} episodes each, seed {run.seed}"
        headers = ["agent", self.variable, "exact", "simulated", "95% interval", ""]
        is_picked_by_noise = not best.exact and len(rows) > 1
        notes = [f"Best: {self._best_in_words()}.", *[_RUNS_HIGH] * is_picked_by_noise]
        return Table(title, headers, rows, notes=notes)

    def _best_in_words(self) -> str:
        best = self.best
        figure = f"{best.value:.6f} (exact)"
        if not best.exact:
            figure = f"{best.value:.4f} (simulated, 95% interval {interval(_simulated(best))})"
        return f"{best.setting}, at {figure}" + f", by {best.agent}" * (len(self.series) > 1)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw curves over numbers, and bars over anything else, such as hosts.

        It draws on these Matplotlib axes or on new ones, and returns them.
        """
        from ..reports import plots

        axes, best = plots.axes_or_new(ax), self.best
        settings = [row.setting for row in next(iter(self.series.values()))]
        as_bars = not all(isinstance(one, Real) and not isinstance(one, bool) for one in settings)
        width = 0.8 / len(self.series)
        for index, (name, rows) in enumerate(self.series.items()):
            shift = (index + 0.5) * width - 0.4
            places = [at + shift if as_bars else float(one) for at, one in enumerate(settings)]
            label = plots.listed_as(plots.shortened(name))
            _draw_series(axes, places, rows, label, f"C{index}", width if as_bars else None)
            for place in (place for place, row in zip(places, rows, strict=True) if row is best):
                label = f"best: {plots.shortened(self._best_in_words(), 80)}".replace(" (", "\n(")
                axes.plot(place, best.value, "*", color=plots.GOLD, ms=15, zorder=5, label=label)
        if as_bars:
            names = [plots.shortened(str(one)) for one in settings]
            axes.set_xticks(range(len(names)), names, parse_math=False)
        elif all(isinstance(one, int) for one in settings):
            axes.locator_params("x", integer=True)
        landmarks = [display_of(row.env.game).landmarks for row in self.rows]
        for name, level in landmarks[0].items():
            if all(name in one for one in landmarks):
                axes.axhline(level, color=plots.GREY, linestyle="--", linewidth=1, label=name)
        wins = all(row.env.counts_wins for row in self.rows)
        plots.tidy(axes, self.title, self.variable, plots.value_label(wins))
        plots.legend(axes)
        return axes


def _simulated(cell: Cell) -> Result:
    assert cell.simulated
    return cell.simulated


def _draw_series(
    axes: "Axes",
    places: Sequence[float],
    rows: Sequence[Cell],
    name: str,
    colour: str,
    bar_width: float | None,
) -> None:
    from ..reports.plots import draw_intervals, finite

    exact = finite([row.exact.value if row.exact else np.nan for row in rows])
    if bar_width:
        kinds = dict.fromkeys("exact" if row.exact else "simulated" for row in rows)
        heights = np.nan_to_num(finite([row.value for row in rows]))
        label = f"{name}, {' or '.join(kinds)}"
        axes.bar(places, heights, 0.9 * bar_width, color=colour, alpha=0.45, label=label)
    elif any(row.exact for row in rows):
        order = np.argsort(places)
        marker = "_" if len(rows) < 25 else ""  # An exact figure between two gaps must show too.
        style: dict[str, Any] = {"color": colour, "marker": marker, "label": f"{name}, exact"}
        axes.plot(np.array(places)[order], exact[order], **style)
    label = f"{name}, simulated with 95% interval"
    simulated = [_simulated(row) for row in rows]
    draw_intervals(
        axes, places, simulated, color=colour, alpha=1 if bar_width else 0.5, label=label
    )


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
    envs = [
        resolve_with(env, fixed | changes, gamma)
        for changes in ([{option: one} for one in settings] if option else [{}])
    ] * (1 if option else len(settings))
    game = envs[0].game
    if agents is None:
        agents = "optimal" if option else _first_with_argument(game)
    if not (lineup := named_policies(agents)):
        raise ValueError("agents is empty; name at least one")
    if not option:
        lineup = [_without_argument(agent, game) for agent in lineup]
    variable = option or " or ".join(_argument_name(agent.policy, game) for agent in lineup)
    columns = [
        Column(setting, resolved, episodes, is_argument=not option)
        for setting, resolved in zip(settings, envs, strict=True)
    ]
    series = graded_series(lineup, columns, seed, trust, progress)
    shown = {**game.changed_options, **fixed, **({} if gamma in (None, 1) else {"gamma": gamma})}
    parts = (f"{name}={value}" for name, value in shown.items() if name != option)
    return Sweep(", ".join([game.id, *parts]), variable, series)


def _agents_with_argument(game: Game) -> dict[str, str]:
    """The agents that take a number, such as {"skip": "skip:K"}."""
    return {listed.partition(":")[0]: listed for listed in recipes_of(game) if ":" in listed}


def _first_with_argument(game: Game) -> str:
    for name in _agents_with_argument(game):
        return name
    raise ValueError(f"no agent of {game.id} takes a number to sweep; {_NAME_THE_OPTION}")


def _without_argument(agent: NamedPolicy, game: Game) -> NamedPolicy:
    """The agent, ready for a number after its colon. It may be given as "skip" or "skip:K"."""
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
    """The option's name is None where the settings go after the agent's colon."""
    option = None
    if isinstance(over, str):
        option, _, over = over.rpartition("=")
    elif isinstance(over, Mapping):
        if len(over) != 1:
            raise ValueError(f"a sweep varies one option at a time, not {len(over)}")
        [(option, over)] = over.items()
    if isinstance(over, str):
        over = _range(over) if ":" in over else parse_list("--over", over)
        if not option and (words := [value for value in over if isinstance(value, str)]):
            raise ValueError(
                f"--over takes numbers as FIRST:LAST or A,B,C, not {words[0]!r}; {_NAME_THE_OPTION}"
            )
    if not isinstance(over, Iterable):
        raise TypeError(
            f'over takes values, as in range(100) or {{"doors": [3, 4, 5]}}, not {over!r}'
        )
    settings = [
        one.tolist() if isinstance(one, np.generic | np.ndarray) else one
        for one in islice(over, _MOST_SETTINGS + 1)
    ]
    if not 1 <= len(settings) <= _MOST_SETTINGS:
        raise ValueError(f"a sweep takes from 1 to {_MOST_SETTINGS:,} values")
    return option.strip() if option else None, settings


def _range(text: str) -> list[Any]:
    refuse_thousands_commas("--over", text)
    try:
        first, last, step = map(_number, text.split(":") + ["1"] * (text.count(":") == 1))
        if "/" in text:  # Thirds have no exact decimal form, and the range must reach its end.
            first, last, step = map(Fraction, (first, last, step))
        count = int((last - first) // step) + 1 if step > 0 and last >= first else 0
    except (ArithmeticError, ValueError):
        count = 0
    if not 1 <= count <= _MOST_SETTINGS:
        raise ValueError(
            f"--over takes a rising FIRST:LAST or FIRST:LAST:STEP "
            f"of up to {_MOST_SETTINGS:,} values and {_MOST_DIGITS} digits, not {text!r}"
        )
    steps = (first + index * step for index in range(count))
    return [parse_value(str(one) if "/" in text else f"{one:f}") for one in steps]


def _number(text: str) -> Any:
    """A `Decimal`, or a `Fraction` if it is written as one."""
    parts = [Decimal(part) for part in text.split("/", 1)]
    if any(abs(part.adjusted()) > _MOST_DIGITS for part in parts):
        raise OverflowError
    return Fraction(parts[0]) / Fraction(parts[1]) if parts[1:] else parts[0]
