"""The `Result` of an evaluation, its estimates of regret, and its forms as text and as a row."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from ..reports.export import versioned
from ..reports.tables import Table

if TYPE_CHECKING:
    from ..interop.envs.resolved import ResolvedEnv


@dataclass(frozen=True)
class Result:
    """A policy's grade.

    Attributes:
        value: The mean return. It is infinite if the policy may lose or gain for ever.
        low, high: A 95% interval. Both equal `value` when that is exact.
        exact: Whether the value was computed, and not simulated.
        episodes, seed: Those of the simulation, or None.
        optimal, regret: The best value and the gap to it, or None where it is not known.
        stats: The game's own figures, as means per episode.
        reason: Why it was simulated, unless that was asked for.
        decision_regret: For a simulation in a game with a model, the sum of V*(s) - Q*(s, a) over
            an episode's steps, averaged. It estimates the regret, with little noise near 0.
        decision_low, decision_high: Its 95% interval.
        note: What to bear in mind, such as that a network's training is unknown.
        games_checked, steps_checked: How much real play an exact value agreed with. They are None
            where the policy and the env have no code that needs it.
    """

    value: float
    low: float
    high: float
    exact: bool
    episodes: int | None
    optimal: float | None
    regret: float | None
    stats: dict[str, float]
    seed: int | None = None
    reason: str | None = None
    decision_regret: float | None = None
    decision_low: float | None = None
    decision_high: float | None = None
    note: str | None = field(default=None, compare=False)
    games_checked: int | None = field(default=None, compare=False)
    steps_checked: int | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return in_words(self, noisy_regret(self))

    def _repr_html_(self) -> str:
        digits, estimate = 6 if self.exact else 4, noisy_regret(self)
        cells = {"value": f"{self.value:.{digits}f}", "95% interval": interval(self)}
        if self.optimal is not None:
            regret = estimate.amount if estimate else self.regret
            cells |= {"optimum": f"{self.optimal:.6f}", "regret": f"{regret:z.{digits}f}"}
        cells |= {name.replace("_", " "): f"{mean:,.4f}" for name, mean in self.stats.items()}
        title = ", ".join(filter(None, ["Exact value" if self.exact else "Value", basis(self)]))
        notes = [f"The regret is {estimate}."] if estimate else []
        notes += [f"Note: {self.note}."] if self.note else []
        return Table(title, [*cells], [[*cells.values()]], 0, notes).html()


def with_notes(result: Result, *notes: str | None) -> Result:
    """Returns the result with these notes appended to its own. Any that are None are skipped."""
    return replace(result, note="; ".join(filter(None, [result.note, *notes])) or None)


def mean_result(results: Sequence[Result]) -> Result:
    """Averages several policies' results on one game. The mean interval is conservative."""

    def mean(name: str) -> Any:
        # An exact result has no regret by decisions, so its own regret stands in.
        figures: list[Any] = [
            result.regret if result.exact and name.startswith("decision") else getattr(result, name)
            for result in results
        ]
        return None if None in figures else sum(figures) / len(figures)

    def total(name: str) -> Any:
        return sum(getattr(result, name) or 0 for result in results) or None

    first = next((result for result in results if not result.exact), results[0])
    estimates = () if first.exact else ("decision_regret", "decision_low", "decision_high")
    return replace(
        first,
        **{name: mean(name) for name in ("value", "low", "high", "regret", *estimates)},
        **{name: total(name) for name in ("episodes", "games_checked", "steps_checked")},
        stats={
            name: sum(result.stats[name] for result in results) / len(results)
            for name in first.stats
            if all(name in result.stats for result in results)
        },
        note="; ".join(dict.fromkeys(result.note for result in results if result.note)) or None,
    )


class RegretEstimate(NamedTuple):
    """An estimate of the regret, with its 95% interval."""

    amount: float
    low: float
    high: float
    is_by_decisions: bool  # Whether it is `decision_regret`, and not the optimum minus the value.

    @property
    def interval(self) -> str:
        return f"{self.low:z.4f} to {self.high:z.4f}"

    def __str__(self) -> str:
        if self.is_by_decisions:
            return (
                f"{self.amount:z.4f} (by its decisions, 95% interval {self.interval}; "
                "any other gap between value and optimum is noise)"
            )
        doubt = ", so it may be all noise" if self.low <= 0 else ""
        return f"{self.amount:z.4f} (95% interval {self.interval}{doubt})"


def sharpest_regret(result: Result) -> RegretEstimate | None:
    """Returns the estimate with the narrower interval, or `decision_regret` if that is 0."""
    best, amount = result.optimal, result.decision_regret
    if best is None or result.regret is None:
        return None
    if result.exact:
        return RegretEstimate(result.regret, result.regret, result.regret, False)
    low, high = result.decision_low, result.decision_high
    if amount is not None and low is not None and high is not None:
        is_narrower = high - low <= result.high - result.low
        if is_narrower or amount == 0:
            return RegretEstimate(amount, low, high, True)
    return RegretEstimate(result.regret, best - result.high, best - result.low, False)


def noisy_regret(result: Result) -> RegretEstimate | None:
    """Returns `sharpest_regret` if a simulated value's gap to the optimum may be only noise."""
    regret = None if result.exact else sharpest_regret(result)
    if regret is None or result.optimal is None:
        return None
    return regret if regret.low <= 0 or result.optimal <= result.high else None


def in_words(result: Result, estimate: RegretEstimate | None) -> str:
    """Returns the result as one line. An `estimate` is shown in place of its `regret`."""
    if result.exact:
        text = f"{result.value:.6f} (exact)"
    else:
        text = (
            f"{result.value:.4f} (simulated, 95% interval {interval(result)}, "
            f"{result.episodes:,} episodes, seed {result.seed})"
        )
    if result.optimal is not None:
        text += f", optimum {result.optimal:.6f}, regret {estimate or f'{result.regret:.6f}'}"
    return f"{text} ({result.note})" if result.note else text


def interval(result: Result) -> str:
    return "exact" if result.exact else f"{result.low:.4f} to {result.high:.4f}"


def basis(result: Result) -> str | None:
    """Describes the simulation or the check by real play that a result rests on, if any."""
    if result.exact:
        games, steps = result.games_checked, result.steps_checked
        return f"checked by {games:,} games ({steps:,} steps) of real play" if games else None
    why = f", as {result.reason}" if result.reason else ""
    return f"simulated over {result.episodes:,} episodes with seed {result.seed}{why}"


def entry(resolved: "ResolvedEnv", agent: str, result: Result | None) -> dict[str, Any]:
    """Returns a result's row for JSON or CSV, with the game and the agent."""
    game, (horizon, gamma) = resolved.game, resolved.objective
    options = game.changed_options | ({"max_episode_steps": horizon} if horizon else {})
    discount = {"gamma": gamma} if gamma < 1 else {}
    figures = asdict(result) if result else {}
    if result and result.games_checked is None:
        del figures["games_checked"], figures["steps_checked"]
    return versioned({"env": game.id, "options": options, **discount, "agent": agent, **figures})
