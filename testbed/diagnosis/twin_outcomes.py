"""Says what the twin runs changed and what followed, in sentences that a programmer can check."""

from typing import NamedTuple

from .probe_results import CheckOutcome, Status
from .twins import Twins


class _Datum(NamedTuple):
    """A datum that twin runs change.

    Attributes:
        probe: The probe that tests the same thing by learning, under whose name the check goes.
        change: Ends the sentence "In the second of two runs with one seed, ...".
        control: What was changed to show that a difference can be seen.
    """

    probe: str
    kinds: tuple[str, ...]
    change: str
    control: str = "changing an ordinary reward does change them"
    must_matter: bool = True


_DATA = {
    "any reward": _Datum(
        "all-rewards", ("rewards",), "every reward was another one", "it does update its weights"
    ),
    "truncated flag": _Datum(
        "truncation", ("truncation",), "each time limit was reported as `terminated`"
    ),
    "truncated observation": _Datum(
        "truncation", ("truncation",), "the observation at each time limit was another one"
    ),
    "last reward": _Datum(
        "last-step", ("rewards",), "the reward of each step that terminates had the other sign"
    ),
    "large reward": _Datum("large-rewards", ("rewards",), "rewards of 1 and -1 were 3 and -3"),
    "small reward": _Datum(
        "small-rewards", ("rewards",), "rewards of 0.375 and -0.375 had the other sign"
    ),
    "gamma": _Datum("discount", ("discount",), "gamma was 0.5 in place of 0.75"),
    "rollout's last reward": _Datum(
        "rollout-end",
        ("credit",),
        "the reward at the last step of a rollout was another one{period}",
        "changing the reward of the step before does change them",
    ),
    "observation after a rollout": _Datum(
        "rollout-end",
        ("credit",),
        "the observation after the last step of a rollout was another one. Up to that update",
        "changing the reward of that step does change them",
    ),
    "reset reward": _Datum(
        "autoreset", ("autoreset",), "each step that only resets an env paid 3", must_matter=False
    ),
}


def twin_outcomes(twins: Twins, excused: set[str]) -> list[CheckOutcome]:
    """Return a check for each datum that twin runs decided, unless it is excused or a lead."""
    outcomes = []
    for name, datum in _DATA.items():
        matters = twins.matters.get(name)
        if matters is None or name in excused or (matters and not datum.must_matter):
            continue
        period = f", once in {twins.rollout} steps of each env" if twins.rollout else ""
        change, _, until = datum.change.format(period=period).partition(". ")
        its = f"{until} its" if until else "Its"
        followed = "differed" if matters else f"stayed exactly the same, though {datum.control}"
        seen = (
            f"In the second of two runs with one seed, {change}. {its} {twins.compared} {followed}."
        )
        status = Status.PASSED if matters == datum.must_matter else Status.FAILED
        outcomes.append(CheckOutcome(datum.probe, f"twin {name}", datum.kinds, status, seen))
    return outcomes
