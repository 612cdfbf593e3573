"""Probes of what happens where an episode, or a rollout, ends."""

from ..probe import Check, Move, Probe, Situation, choices, plain
from .backups import BEFORE, lured
from .basics import OUTCOMES

# Two starts that look alike, so that no critic can foresee their reward. What leaks from them
# through a return or a trace therefore does not cancel.
_COIN = {
    "heads": plain(1, start=0)._replace(looks="coin"),
    "tails": plain(-1, start=0)._replace(looks="coin"),
}
_LOOSE = 0.16  # The coin's noise shakes all values, and a fault moves these by far more.


def _either(move: Move, start: float = 1) -> Situation:
    return Situation((move, move), start)


def termination() -> Probe:
    """The action that pays more is followed by a worse episode, which must not count."""
    situations = OUTCOMES | _COIN
    checks, endings = {}, []
    for name, better, worse in ("shown", "good", "bad"), ("hidden", "heads", "tails"):
        good_next, bad_next = (
            Move(0, shows=one if name == "shown" else "end", then=one) for one in (better, worse)
        )
        asked = choices(name, bad_next._replace(reward=0.25), good_next._replace(reward=-0.25))
        pair = {
            f"end before {better}": _either(good_next),
            f"end before {worse}": _either(bad_next),
        }
        situations |= asked | pair
        endings += [*asked, *pair]
        where = "At the end of an episode that a better or a worse one follows"
        checks[f"{name} choices"] = Check("termination", where, "choices", (*asked,))
        checks[f"{name} values"] = Check("termination", where, "values", (*pair,), tolerance=_LOOSE)
    # Most endings come second, as a flag that is one step off shows only there.
    situations |= {
        name: situations[name]._replace(start=0.2, after=("opening",)) for name in endings
    }
    return Probe("termination", situations | {"opening": plain(0, *endings, start=10)}, checks)


def truncation() -> Probe:
    """Each situation has a twin with no time limit, and the next episode is the opposite."""
    usual, cut = lured("usual"), lured("cut", cut=True, after_good="tails", after_bad="heads")
    situations = (
        {"good": plain(1, start=3), "bad": plain(-1, start=3)} | _COIN | BEFORE | usual | cut
    )
    pairs = {
        "cut before good": Move(0, ("good",), True, then="bad"),
        "cut before bad": Move(0, ("bad",), True, then="good"),
        "cut before good, then tails": Move(0, ("good",), True, then="tails"),
        "cut before bad, then heads": Move(0, ("bad",), True, then="heads"),
    }
    later, where = "Where the reward comes a step later", "Just before a time limit"
    checks = {
        "usual choices": Check("credit", later, "choices", (*usual,), patient=True),
        "usual values": Check(
            "credit", later, "values", (*BEFORE,), patient=True, tolerance=_LOOSE
        ),
        "choices": Check("truncation", where, "choices", (*cut,), "usual choices"),
        "values": Check("truncation", where, "values", (*pairs,), "usual values", tolerance=_LOOSE),
    }
    return Probe(
        "truncation", situations | {name: _either(one) for name, one in pairs.items()}, checks
    )


def autoreset() -> Probe:
    """Two situations are mostly seen as the final observations of episodes that have ended."""
    seen = {"good": plain(1), "bad": plain(-1)}
    others = {"win": plain(1, start=0.5), "loss": plain(-1, start=0.5)}
    endings = {
        "ends showing good": _either(Move(0, shows="good", then="loss"), 6),
        "ends showing bad": _either(Move(0, shows="bad", then="win"), 6),
    }
    # A return passes by the values of what follows, except at a time limit.
    cut = choices("cut", Move(0, ("good",), True, then="loss"), Move(0, ("bad",), True, then="win"))
    where = "At an observation that is also the last of other episodes"
    checks = {
        "others": Check("critic", "One step before the end", "values", (*others,), optional=True),
        "values": Check("autoreset", where, "values", (*seen,), "others", tolerance=_LOOSE),
        "choices": Check(
            "autoreset",
            "One step before an observation that is also the last of other episodes",
            "choices",
            (*cut,),
        ),
    }
    return Probe("autoreset", seen | others | endings | cut, checks)


def rollout_edge(rollout: int, has_critic: bool) -> Probe:
    """Its situations come only at a rollout's last step, and their twins only in the middle."""
    if has_critic:
        middle = {"middle win": plain(1), "middle loss": plain(-1)}
        going = {"edge before good": plain(-0.4, "good"), "edge before bad": plain(0.4, "bad")}
        ending = {f"end before {one}": _either(Move(0, shows=one, then=one)) for one in OUTCOMES}
    else:
        middle, going = lured("middle"), lured("edge")
        ending = choices(
            "end", Move(0.25, shows="bad", then="bad"), Move(-0.25, shows="good", then="good")
        )
    situations = OUTCOMES | BEFORE
    for group, step in (middle, rollout // 2), (going | ending, rollout):
        situations |= {name: one._replace(at_step=step) for name, one in group.items()}
    where, measure = (
        f"At the last step of each rollout of {rollout}",
        "values" if has_critic else "choices",
    )
    loose = 0.25 if has_critic else None  # These situations are rare, and so are learned roughly.
    checks = {
        "middle": Check(
            "credit", "In mid-rollout", measure, (*middle,), optional=True, tolerance=loose
        ),
        "goes on": Check(
            "credit",
            where,
            "signs" if has_critic else measure,
            (*going,),
            "middle",
            optional=True,
        ),
        "ends": Check(
            "termination",
            f"{where}, where an episode ends too",
            measure,
            (*ending,),
            "middle",
            optional=True,
            tolerance=loose,
        ),
    }
    return Probe("rollout-edge", situations, checks, rollout=rollout)
