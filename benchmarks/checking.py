"""How often the check by play catches what departs from its model, and what it costs.

With the argument `cost`, it measures only that.
"""

import sys
import time
from pathlib import Path

import gymnasium as gym
from publish import machine, publish, table

import knowwhen
from knowwhen.core.exact.model import NotExactError
from knowwhen.evaluation.evaluate import assess
from knowwhen.interop.policies.adapting import agent_and_env

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import departures

GAMES_PER_DEPARTURE = 20, 100, 200, 1000, 10_000
CASES, SOUND_CASES = 24, 6
# A game of 100 cards takes twenty times as long as the others.
GAMES = ["doors", "10 cards", "corridor"] * 4 + ["100 cards"]


def is_exact(culprit: str, rate: float, seed: int) -> bool:
    name, (policy, env, value) = departures.draw_case(culprit, rate, seed, GAMES)
    try:  # `evaluate` would go on to list an env that departs, and might then be exact and right.
        result = assess(*agent_and_env(policy, env), exact=True).result
    except NotExactError:
        return False
    if not rate and abs(result.value - value) > 1e-9:
        raise RuntimeError(f"{name} is worth {value}, and not {result.value}")
    return True


def row(culprit: str) -> list[str]:
    caught = [
        sum(not is_exact(culprit, 1 / games, seed) for seed in range(CASES))
        for games in GAMES_PER_DEPARTURE
    ]
    doubted = sum(not is_exact(culprit, 0, seed) for seed in range(SOUND_CASES))
    return [culprit, *(f"{count} of {CASES}" for count in caught), f"{doubted} of {SOUND_CASES}"]


def cost(game: str) -> list[str]:
    policy, env, seconds = departures.GAMES[game].best, departures.GAMES[game].make(), []
    for _ in range(5):
        started = time.process_time()
        result = knowwhen.evaluate(policy, env, exact=True)
        seconds.append(time.process_time() - started)
    name = str(env.unwrapped.game) if isinstance(env, gym.Wrapper) else game
    return [name, f"{result.steps_checked:,}", f"{sorted(seconds)[2]:.2f}"]


if __name__ == "__main__":
    if sys.argv[1:] != ["cost"]:
        headers = ["what departs", *(f"1 in {games:,}" for games in GAMES_PER_DEPARTURE), "never"]
        publish("benchmarks/checking.md", "checking", table(headers, map(row, departures.CULPRITS)))
    costs = [cost(game) for game in ("doors", "100 cards")]
    publish(
        "benchmarks/checking.md",
        "cost",
        table(["a plain function on", "steps checked", "CPU seconds"], costs),
        machine("gymnasium", "numpy"),
    )
