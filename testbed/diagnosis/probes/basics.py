"""Probes of choices, observations, exploration and rewards."""

from ..probe import Check, Move, Probe, Situation, choice_of, choices, plain

OUTCOMES = {"good": plain(1), "bad": plain(-1)}
WIN, LOSE = Move(1), Move(-1)


def choice() -> Probe:
    asked = choices("choice", WIN, LOSE, copies=6)
    checks = {
        "choices": Check(
            "no-learning",
            "Where one action pays 1 and the other -1",
            "choices",
            (*asked,),
            patient=True,
        ),
        "values": Check("critic", "One step before the end", "values", (*OUTCOMES,), patient=True),
        "level": Check("critic", "One step before the end", "level", (*OUTCOMES,), "values"),
    }
    return Probe("choice", OUTCOMES | asked, checks)


def bandit(best: int) -> Probe:
    """It has no checks. It tells a learner that ignores observations from one that cannot learn."""
    return Probe(f"bandit-{best}", {"choice": choice_of(WIN, LOSE, best)}, {})


def steps() -> Probe:
    """A choice at each of three steps, for faults that touch only one step of an episode."""
    situations: dict[str, Situation] = {}
    checks = {}
    later: tuple[str, ...] = ()
    for step, earlier in ("last", 2), ("middle", 1), ("first", 0):
        asked = choices(step, Move(1, later), Move(-1, later), start=not earlier)
        path = ("first 1", "middle 1")[:earlier]
        situations |= {name: one._replace(after=path) for name, one in asked.items()}
        checks[step] = Check("alignment", f"At the {step} step of an episode", "choices", (*asked,))
        later = (*asked,)
    return Probe("steps", situations, checks)


def fractions() -> Probe:
    """Cast to whole numbers, or rounded, all of its dim observations are the same."""
    whole, asked = choices("whole", WIN, LOSE), choices("dim", WIN, LOSE, copies=8)
    outcomes = {f"dim {name}": one for name, one in OUTCOMES.items()}
    dim = {name: one._replace(brightness=0.45, start=2) for name, one in (asked | outcomes).items()}
    where = "Where observations differ only by fractions"
    checks = {
        "whole": Check("no-learning", "Where observations are whole numbers", "choices", (*whole,)),
        "choices": Check("observations", where, "choices", (*asked,), "whole", patient=True),
        "values": Check(
            "observations", where, "values", (*outcomes,), "whole", patient=True, tolerance=0.4
        ),
    }
    return Probe("fractions", whole | dim, checks)


def exploration() -> Probe:
    """Both actions pay, so whichever is tried first looks good enough."""
    asked = choices("choice", Move(1), Move(0.5), copies=8)
    check = Check("exploration", "Where one action pays 1 and the other 0.5", "untried", (*asked,))
    return Probe("exploration", asked, {"tries": check})


def indifference() -> Probe:
    """With one observation, nothing that is learned elsewhere can make it try the other action."""
    check = Check("exploration", "Where both actions pay 1", "sameness", ("either",))
    return Probe("indifference", {"either": plain(1)}, {"varies": check})


def _two_payments(
    name: str, pairs: dict[str, tuple[tuple[float, float], tuple[float, float]]], shown: float
) -> Probe:
    """Each choice is between two pairs of rewards, the first pair being the better."""
    situations = OUTCOMES | {f"pays {sign * shown:g}": plain(sign * shown) for sign in (1, -1)}
    where = f"Before a reward of {shown:g} or {-shown:g}"
    checks = {
        "unit": Check("critic", "One step before the end", "values", (*OUTCOMES,), optional=True),
        "values": Check(
            "rewards", where, "values", (*situations,)[2:], "unit", tolerance=0.12 * max(1, shown)
        ),
    }
    for label, (right, wrong) in pairs.items():
        situations |= {f"pays {later:g}": plain(later) for _, later in (right, wrong)}
        better, worse = (Move(now, (f"pays {later:g}",)) for now, later in (right, wrong))
        asked = choices(label, better, worse)
        situations |= asked
        where = "Where one action pays {:g} and then {:g}, and the other {:g} and then {:g}"
        checks[label] = Check(
            "rewards", where.format(*right, *wrong), "choices", (*asked,), patient=True
        )
    return Probe(name, situations, checks)


def large_rewards() -> Probe:
    pairs = {"gain": ((3, 0), (1, 1)), "loss": ((-1, -1), (-3, 0))}
    return _two_payments("large-rewards", {**pairs}, 3)


def small_rewards() -> Probe:
    pairs = {"cut": ((0.9, 0.9), (1, -0.45)), "rounded": ((0.45, 0.45), (0.55, -0.45))}
    return _two_payments("small-rewards", {**pairs}, 0.45)


def shifted_rewards() -> Probe:
    """A constant added to each reward makes long episodes look better, or worse."""
    stop = choices("stop", Move(0.6), Move(0, ("two more",)))
    go_on = choices("go on", Move(0, ("two more",)), Move(-0.6))
    where = "Where one action ends the episode with {} and the other goes on for nothing"
    checks = {
        "stop": Check("rewards", where.format(0.6), "choices", (*stop,), patient=True),
        "go on": Check("rewards", where.format(-0.6), "choices", (*go_on,), patient=True),
    }
    waiting = {"two more": plain(0, "one more"), "one more": plain(0)}
    return Probe("shifted-rewards", waiting | stop | go_on, checks)
