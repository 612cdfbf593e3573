"""Probes of continuous actions and of memory."""

from dataclasses import replace

from ..probe import Check, Move, Probe, ProbeState, choice_of, either, framed, plain
from .basics import LOSE, WIN

_EPISODE_BEFORE = "Where only the episode before tells which action pays"
_SIDES = "left", "right"


def action_scale(dimensions: int) -> Probe:
    """A probe whose action bounds are not symmetric, not within -1 and 1, and not all alike."""
    targets = {"lowest": 0, "highest": 1, "low": 0.23, "high": 0.8}
    situations = {name: plain(1)._replace(target=share) for name, share in targets.items()}
    kinds, where = ("action-scale",), "Where the reward falls off from one best action"
    checks = {
        "reach": Check(kinds, where, "reach", ("lowest", "highest"), is_hard=True),
        "aim": Check(kinds, where, "aim", (*targets,), is_hard=True),
    }
    asks = "Can it reach the bounds of a continuous action, and hit a point between them?"
    probe = framed("action-scale", asks, situations, checks)
    return replace(probe, bounds=((-2, 1), (0, 3))[:dimensions])


def _junction(side: str) -> ProbeState:
    return choice_of(WIN, LOSE, _SIDES.index(side), weight=0)._replace(looks_like="junction")


def memory(is_claimed: bool) -> Probe:
    """A probe whose cue tells which action pays at the next step. `reset` must forget the cue."""
    situations = {}
    for side in _SIDES:
        situations[f"cue {side}"] = plain(0, f"go {side}")
        situations[f"go {side}"] = _junction(side)
        situations[f"reset {side}"] = _junction(side)._replace(shown_before=(f"cue {side}",))
    kinds = ("memory",)
    checks = {"reset": Check(kinds, _EPISODE_BEFORE, "carried", ("reset left", "reset right"))}
    if is_claimed:
        where = "One step after a cue that tells which action pays"
        checks["recall"] = Check(kinds, where, "all", ("go left", "go right"), is_hard=True)
    asks = "Does it remember a cue for one step, and forget it on reset()?"
    return framed("memory", asks, situations, checks)


def forgetting() -> Probe:
    """A probe whose cue ends the episode before, so that only a stale memory can use it."""
    situations = {}
    for side in _SIDES:
        situations[f"cue {side}"] = either(
            Move(0, (), final=f"cue {side}", next_start=f"go {side}")
        )
        situations[f"go {side}"] = _junction(side)._replace(shown_before=(f"cue {side}",))
    checks = {"carried": Check(("memory",), _EPISODE_BEFORE, "carried", ("go left", "go right"))}
    asks = "Does it begin an episode with no trace of the one before?"
    return framed("forgetting", asks, situations, checks)
