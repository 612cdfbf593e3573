"""The result of an evaluation."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    value: float  # The mean return.
    low: float  # With `high`, a 95% interval. Both equal `value` when it is exact.
    high: float
    exact: bool
    episodes: int | None  # None when exact, as is `seed`.
    optimal: float | None  # None where it is not known, as is `regret`.
    regret: float | None
    stats: dict[str, float]  # The game's own, as means per episode.
    seed: int | None = None
    reason: str | None = None  # Why it was simulated, unless that was asked for.

    def __str__(self) -> str:
        if self.exact:
            text = f"{self.value:.6f} (exact)"
        else:
            text = (
                f"{self.value:.4f} (simulated, 95% interval {self.low:.4f} to {self.high:.4f}, "
                f"{self.episodes:,} episodes, seed {self.seed})"
            )
        if self.optimal is not None:
            text += f", optimum {self.optimal:.6f}, regret {self.regret:.6f}"
        return text
