"""Draws option sets over all the games, for benchmarks/learning.py."""

import math
import random
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
from grades import can_be_graded

from knowwhen.envs.high_card.rules import DECKS, GOALS
from knowwhen.envs.monty_hall.rules import HOSTS

Options = dict[str, Any]
MONTY, CARDS, BAR = "MontyHall-v0", "HighCard-v0", "BarBrawl-v0"
SEED = 1  # Take a new one whenever the presets are tuned, and before seeing its results.
COUNT = 12

# `COUNT` of these are picked, and each is completed at random.
SLOTS: list[tuple[str, Options]] = [
    *((MONTY, {"host": host}) for host in HOSTS),
    *((CARDS, {"goal": goal}) for goal in GOALS),
    *((BAR, {"crowd": crowd}) for crowd in ["random", "adversary"]),
    ("BiasedHost-v0", {}),
    ("HighCardPicks-v0", {}),
    ("HighCardUnknown-v0", {}),
    ("HighCardRefusal-v0", {}),
    ("HouseSelling-v0", {}),
]
# The presets were tuned on games with these values, so no drawn set has any of them.
TUNED_ON = {
    "deck_size": {10, 20, 30, 50, 60, 100, 150, 200, 300, 500, 900},
    "doors": {6, 40, 100},
    "evenings": {20, 25},
    "highest": {10, 300, 900},
}


def drawn_sets() -> Iterator[tuple[str, Options]]:
    """A draw is repeated until it is valid, has a known optimum and leaves something to learn."""
    rng = random.Random(SEED)
    for env_id, fixed in sorted(rng.sample(SLOTS, COUNT), key=SLOTS.index):
        while not _is_usable(env_id, options := fixed | _draw(rng, env_id, fixed)):
            pass
        yield env_id, options


def _is_usable(env_id: str, options: Options) -> bool:
    if any(options.get(name) in values for name, values in TUNED_ON.items()):
        return False
    try:
        env = gym.make(env_id, **options)
    except ValueError:
        return False
    return can_be_graded(env)


def _draw(rng: random.Random, env_id: str, fixed: Options) -> Options:
    def size(least: int, most: int) -> int:
        """Each doubling is as likely as any other."""
        return round(math.exp(rng.uniform(math.log(least), math.log(most))))

    def chance(least: float, most: float) -> float:
        return round(rng.uniform(least, most), 2)

    if env_id == MONTY:
        doors = size(4, 100)
        options = {"doors": doors, "reveals": rng.randint(1, doors - 2)}
        weights = [rng.randint(1, 9) for _ in range(doors)]
        odds = [weight / sum(weights) for weight in weights]
        twists = [{}, {}, {"prizes": rng.randint(2, 3)}, {"rounds": 2}, {"prize_odds": odds}]
        return options | rng.choice(twists)
    if env_id == CARDS:
        top = {"top": rng.randint(2, 10)} if fixed["goal"] == "top" else {}
        return {"deck_size": size(10, 1000), "deck": rng.choice(DECKS), **top}
    if env_id == BAR:
        # Without the suspects the game needs memory, which none of the three learners has.
        options = {"patrons": rng.randint(2, 5), "evenings": size(10, 100), "suspects": True}
        return options | ({"attendance": chance(0.2, 0.8)} if fixed["crowd"] == "random" else {})
    return {
        "BiasedHost-v0": {"bias": chance(0, 1)},
        "HighCardPicks-v0": {"deck_size": size(10, 1000), "picks": rng.randint(2, 4)},
        "HighCardUnknown-v0": {"deck_size": size(10, 400)},
        "HighCardRefusal-v0": {"deck_size": size(10, 1000), "acceptance": chance(0.2, 0.9)},
        "HouseSelling-v0": {"highest": size(10, 1000), "cost": chance(0.1, 5)},
    }[env_id]
