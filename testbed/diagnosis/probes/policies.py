"""Probes of continuous actions and of memory."""

from ..probe import END, Check, Move, Probe, Situation, plain
from .basics import LOSE, WIN

_EPISODE_BEFORE = "Where only the episode before tells which action pays"


def action_scale() -> Probe:
    """The bounds are not symmetric, and not within -1 and 1."""
    low, high = bounds = -2.0, 1.0
    targets = {"lowest": low, "highest": high, "low": -1.3, "high": 0.4}
    situations = {name: plain(1)._replace(target=one) for name, one in targets.items()}
    where = f"With actions from {low:g} to {high:g}"
    checks = {
        "reach": Check("action-scale", where, "reach", ("lowest", "highest"), patient=True),
        "aim": Check("action-scale", where, "aim", (*targets,), patient=True),
    }
    return Probe("action-scale", situations, checks, bounds)


def memory(is_claimed: bool) -> Probe:
    """A cue tells which action will pay at the next step, and `reset` must make it forget that."""
    situations = {}
    for side, moves in ("left", (WIN, LOSE)), ("right", (LOSE, WIN)):
        situations[f"cue {side}"] = plain(0, f"go {side}")
        situations[f"go {side}"] = Situation(moves, 0, "junction", after=(f"cue {side}",))
        situations[f"reset {side}"] = Situation(moves, 0, "junction", after=(f"cue {side}", END))
    checks = {"reset": Check("memory", _EPISODE_BEFORE, "carried", ("reset left", "reset right"))}
    if is_claimed:
        where = "One step after a cue that tells which action pays"
        checks["recall"] = Check("memory", where, "recall", ("go left", "go right"), patient=True)
    return Probe("memory", situations, checks)


def forgetting() -> Probe:
    """The cue is in the episode before, so only a memory that was not reset can use it."""
    situations = {}
    for side, moves in ("left", (WIN, LOSE)), ("right", (LOSE, WIN)):
        situations[f"cue {side}"] = Situation((Move(0, then=f"go {side}"),) * 2)
        situations[f"go {side}"] = Situation(moves, 0, "junction", after=(f"cue {side}", END))
    check = Check("memory", _EPISODE_BEFORE, "carried", ("go left", "go right"))
    return Probe("forgetting", situations, {"carried": check})
