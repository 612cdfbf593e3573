"""The bar brawl's options."""

from dataclasses import dataclass

from ...core.checks import flag, number, one_of, whole_number
from ...core.options import Options, option
from .rules import AFTER_CROWD

CROWDS = ("random", "adversary")


@dataclass(frozen=True)
class BarOptions(Options):
    id = "BarBrawl-v0"

    patrons: int = option(4, "2 to 1,000")
    evenings: int = option(20, "1 to 1,000,000")
    attendance: float = option(0.5, "chance that each patron comes")
    suspects: bool = option(False, "show the pairs still possible")
    crowd: str = option("random", ", ".join(CROWDS))

    def __post_init__(self) -> None:
        self._keep(
            patrons=whole_number("patrons", self.patrons, 2, 1000),
            evenings=whole_number("evenings", self.evenings, 1, 1_000_000),
            attendance=number("attendance", self.attendance),
            suspects=flag("suspects", self.suspects),
            crowd=one_of("crowd", self.crowd, CROWDS),
        )
        if self.crowd == "adversary" and self.attendance != BarOptions.attendance:
            raise ValueError("attendance is for crowd='random'; the adversary picks who comes")

    @property
    def pairs(self) -> int:
        return self.patrons * (self.patrons - 1)

    @property
    def observation_size(self) -> int:
        return self.patrons + AFTER_CROWD + self.pairs * self.suspects
