"""The result of an evaluation, and its row in JSON or CSV."""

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
        decision_regret: For a simulation in a game with a model, the mean per episode of what each
            action lost against best play. It estimates the regret, sharply so near the optimum.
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
        return in_words(self, regret_amid_noise(self))

    def _repr_html_(self) -> str:
        digits, estimate = 6 if self.exact else 4, regret_amid_noise(self)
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


def mean_of(results: Sequence[Result]) -> Result:
    """Of several policies on one game. The mean of their intervals is wider than it need be."""

    def mean(name: str) -> Any:
        # The exact regret of one policy stands in for the estimate that the others have.
        figures: list[Any] = [
            one.regret if one.exact and name.startswith("decision") else getattr(one, name)
            for one in results
        ]
        return None if None in figures else sum(figures) / len(figures)

    def total(name: str) -> Any:
        return sum(getattr(one, name) or 0 for one in results) or None

    first = next((one for one in results if not one.exact), results[0])
    estimates = () if first.exact else ("decision_regret", "decision_low", "decision_high")
    shared = [name for name in first.stats if all(name in one.stats for one in results)]
    return replace(
        first,
        **{name: mean(name) for name in ("value", "low", "high", "regret", *estimates)},
        **{name: total(name) for name in ("episodes", "games_checked", "steps_checked")},
        stats={name: sum(one.stats[name] for one in results) / len(results) for name in shared},
        note="; ".join(dict.fromkeys(one.note for one in results if one.note)) or None,
    )


class Regret(NamedTuple):
    """An estimate of the regret, with its 95% interval."""

    amount: float
    low: float
    high: float
    is_by_decisions: bool  # Otherwise it is the optimum less the value.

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


def sharpest_regret(result: Result) -> Regret | None:
    """The estimate with the narrower interval, or that by decisions if none of them lost."""
    best, amount = result.optimal, result.decision_regret
    if best is None or result.regret is None:
        return None
    if result.exact:
        return Regret(result.regret, result.regret, result.regret, False)
    low, high = result.decision_low, result.decision_high
    if amount is not None and low is not None and high is not None:
        by_decisions = Regret(amount, low, high, True)
        if amount == 0 or high - low <= result.high - result.low:
            return by_decisions
    return Regret(result.regret, best - result.high, best - result.low, False)


def regret_amid_noise(result: Result) -> Regret | None:
    """The sharpest estimate, where the gap from a simulated value to the optimum may be luck."""
    regret = None if result.exact else sharpest_regret(result)
    if regret is None or result.optimal is None:
        return None
    return regret if regret.low <= 0 or result.optimal <= result.high else None


def in_words(result: Result, estimate: Regret | None) -> str:
    """The result on one line. An `estimate` takes the place of its own regret."""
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
    """The play that a figure rests on, if it rests on any."""
    if result.exact:
        games, steps = result.games_checked, result.steps_checked
        return f"checked by {games:,} games ({steps:,} steps) of real play" if games else None
    why = f", as {result.reason}" if result.reason else ""
    return f"simulated over {result.episodes:,} episodes with seed {result.seed}{why}"


def entry(resolved: "ResolvedEnv", agent: str, result: Result | None) -> dict[str, Any]:
    game, (horizon, gamma) = resolved.game, resolved.objective
    options = game.changed_options | ({"max_episode_steps": horizon} if horizon else {})
    discount = {"gamma": gamma} if gamma < 1 else {}
    figures = asdict(result) if result else {}
    if result and result.games_checked is None:
        del figures["games_checked"], figures["steps_checked"]
    return versioned({"env": game.id, "options": options, **discount, "agent": agent, **figures})
