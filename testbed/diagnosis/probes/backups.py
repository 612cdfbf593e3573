"""Probes of how value passes back along an episode."""

from ..probe import Check, Move, Probe, Situation, choice_of, choices, plain
from .basics import LOSE, OUTCOMES, WIN

BEFORE = {"before good": plain(0, "good"), "before bad": plain(0, "bad")}
_LURE, _MARGIN, _CHAIN = 0.2, 0.22, 5
FINE_DISCOUNT = 0.96  # From here on, no short game tells a discount from none.


def lured(name: str, cut: bool = False, start: float = 1, **then: str) -> dict[str, Situation]:
    """A choice whose wrong action pays a little more at first, so that a fault takes it."""
    right = Move(-_LURE, ("good",), cut, then=then.get("after_good"))
    wrong = Move(_LURE, ("bad",), cut, then=then.get("after_bad"))
    return choices(name, right, wrong, start=start)


def credit() -> Probe:
    asked = choices("choice", Move(0, ("good",)), Move(0, ("bad",)), copies=6)
    where = "Where the reward comes a step later"
    checks = {
        "choices": Check("credit", where, "choices", (*asked,), patient=True),
        "last": Check("critic", "One step before the end", "values", (*OUTCOMES,)),
        "values": Check("credit", where, "values", (*BEFORE,), "last", patient=True),
    }
    # Good starts are the commoner, so that a value taken from some other episode is not 0.
    return Probe("credit", OUTCOMES | {"good": plain(1, start=4)} | BEFORE | asked, checks)


def backup() -> Probe:
    """The next step is a choice, whose best action is not the one that led to it."""
    forks = choices("fork", WIN, LOSE, start=2)
    situations = forks | {"safe": plain(0.25), "before safe": plain(0, "safe")}
    asked, pairs = {}, []
    for fork, best in ("fork 1", 1), ("fork 2", 0):
        situations[f"before {fork}"] = choice_of(Move(0, (fork,)), Move(-1, (fork,)), best)
        pairs += [f"before {fork}", "before safe"]
        for copy in "ab":
            asked[f"{fork} or safe {copy}"] = choice_of(Move(0, (fork,)), Move(0, ("safe",)), best)
    where = "Where one action leads to a choice of 1 or -1, and the other to 0.25"
    checks = {
        "fork": Check(
            "no-learning", "Where one action pays 1 and the other -1", "choices", (*forks,)
        ),
        "choices": Check("backup", where, "choices", (*asked,), "fork", patient=True),
        "values": Check(
            "backup", "One step before a choice of 1 or -1", "best_values", (*pairs,), "fork"
        ),
    }
    return Probe("backup", situations | asked, checks)


def discount(gamma: float) -> Probe:
    """Rewards up to five steps off, which is more than most n-step returns span."""
    length = _CHAIN if gamma < FINE_DISCOUNT else 2
    situations = {"paid in 0": plain(1), "unpaid in 0": plain(0)}
    for steps in range(1, length + 1):
        for chain in "paid", "unpaid":
            start = 2 if steps == length else 0.5
            situations[f"{chain} in {steps}"] = plain(0, f"{chain} in {steps - 1}", start=start)
    pairs = (*situations,)
    wait = min(range(1, min(length, 4) + 1), key=lambda steps: abs(gamma**steps - 0.55))
    late = Move(0, (f"paid in {wait - 1}",))
    now = [Move(gamma**wait + more, (f"unpaid in {wait - 1}",)) for more in (_MARGIN, -_MARGIN)]
    checks = {
        "last": Check("critic", "One step before the end", "values", pairs[:2], optional=True),
    }
    for steps in range(1, length + 1):
        where = f"Where a reward of 1 or 0 is {steps} step{'s' * (steps > 1)} off"
        pair = pairs[2 * steps : 2 * steps + 2]
        checks[f"values {steps}"] = Check("discount", where, "values", pair, "last", patient=True)
    for name, right, wrong, offer in ("take", now[0], late, now[0]), ("wait", late, now[1], now[1]):
        if 0 < offer.reward <= 1:
            situations |= (asked := choices(name, right, wrong, start=2))
            where = (
                f"Where one action pays {offer.reward:.2f} now and the other 1 after {wait} steps"
            )
            checks[name] = Check(
                "discount", where, "choices", (*asked,), patient=True, optional=True
            )
    return Probe("discount", situations, checks)


def masks() -> Probe:
    """A masked action is never trained, so it looks better than the loss that is allowed."""
    situations = {"good": plain(1, start=4), "mild": plain(-0.4), "bad": plain(-1)}
    for action in 0, 1:
        forced = f"only action {action}"
        situations[forced] = choice_of(LOSE, WIN, action)._replace(only=action)
        situations[f"choice {action + 1}"] = choice_of(
            Move(0, ("mild",)), Move(0, (forced,)), 1 - action
        )
        situations[f"before {forced}"] = plain(0, forced)
    situations["before bad"] = plain(0, "bad")
    where = "One step before a mask that allows only a loss"
    pairs = "before only action 0", "before bad", "before only action 1", "before bad"
    checks = {
        "played": Check(
            "masks", "Where a mask allows one action", "masked", ("only action 0", "only action 1")
        ),
        "choices": Check("masks", where, "choices", ("choice 1", "choice 2"), patient=True),
        "values": Check("masks", where, "values", pairs),
    }
    return Probe("masks", situations, checks)
