"""States the rules of FrozenLake, CliffWalking and Taxi in words."""

from collections.abc import Mapping
from fractions import Fraction
from functools import partial
from typing import Any

from gymnasium.envs import toy_text

_EDGE = "A step off the map leaves you where you are."


def rules_of(env: Any, options: Mapping[str, Any]) -> str:
    """Returns the rules, or "" for a subclass or an env that was not made from an id."""
    writers = {toy_text.FrozenLakeEnv: _lake, toy_text.CliffWalkingEnv: _cliff}
    write = partial(_taxi, env) if type(env) is toy_text.TaxiEnv else writers.get(type(env))
    return write(options) if write and env.spec else ""


def _lake(options: Mapping[str, Any]) -> str:
    goal, hole, ice = options.get("reward_schedule", (1, 0, 0))
    slip = f" The ice is slippery. {_slip(options.get('success_rate', 1 / 3))}"
    return (
        "Cross a frozen lake from the start to the goal. The game ends at the goal or in a hole. "
        f"You score {goal:g} for reaching the goal, {hole:g} for falling into a hole, and "
        f"{ice:g} for any other step.\n\n{_EDGE}{slip if options.get('is_slippery', True) else ''}"
    )


def _cliff(options: Mapping[str, Any]) -> str:
    slip = f" The ground is slippery. {_slip(1 / 3)}" if options.get("is_slippery") else ""
    return (
        "Walk from the start to the goal, which ends the game. You score -1 for each step. A step "
        f"over the cliff scores -100 instead, and takes you back to the start.\n\n{_EDGE}{slip}"
    )


def _taxi(env: Any, options: Mapping[str, Any]) -> str:
    rain = f" It is raining. {_rain(env, options.get('rainy_probability', 0.8))}"
    return (
        "Drive to the passenger, pick them up, and drop them off at their destination. That "
        "scores 20 and ends the game. You may also drop them off at another of the four stands."
        "\n\nTo pick up or drop off where you cannot scores -10, and any other step scores -1. "
        "A wall or the edge of the map stops the taxi." + (rain if options.get("is_rainy") else "")
    )


def _rain(taxi: Any, success: float) -> str:
    corner, north = 0, 1
    if any(after != corner for _, after, *_ in taxi.P[corner][north]):  # Before Gymnasium 1.3.
        return f"With the chance {_as_fraction(1 - success)}, a move may slip to one side or fail."
    return (
        "If you aim at a wall or the edge, you stay where you are. Any other move can slip. "
        + _slip(success)
    )


def _slip(success: float) -> str:
    return (
        f"You go where you aim with the chance {_as_fraction(success)}, and to either side of that "
        f"with the chance {_as_fraction((1 - success) / 2)} each."
    )


def _as_fraction(chance: float) -> str:
    simple = Fraction(chance).limit_denominator(20)
    return str(simple) if abs(simple - chance) < 1e-12 else f"{chance:.10g}"
