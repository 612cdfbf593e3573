"""Vector envs of the other games and options, beside CartPole and beside merely writing arrays."""

import time
import timeit
from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from publish import machine, publish, table
from stepping import (
    ENVS,
    STEPS_PER_CALL,
    Player,
    figure,
    native_vector,
    random_player,
    rate,
    started_envs,
)

from knowwhen.envs.monty_hall.rules import HOSTS

ROUNDS, SECONDS_PER_ROUND = 7, 0.2
MONTY, CARDS, BAR = "MontyHall-v0", "HighCard-v0", "BarBrawl-v0"
PROBLEMS = ["BiasedHost", "HighCardPicks", "HighCardUnknown", "HighCardRefusal", "HouseSelling"]


def patient_player() -> Player:
    """Takes one card in 100. Rows are cut from a pool at random, so that no env repeats itself."""
    rng = np.random.default_rng(0)
    pool = (rng.random(STEPS_PER_CALL * ENVS) < 0.01).astype(np.int64)
    rows = np.lib.stride_tricks.sliding_window_view(pool, ENVS, writeable=True)
    return lambda: [rows[start] for start in rng.integers(len(rows), size=STEPS_PER_CALL)]


class Case(NamedTuple):
    game: str
    options: dict[str, Any]
    target: float | None  # The ratio to CartPole to reach.
    player: Player | None = None

    @property
    def label(self) -> str:
        options = [f"`{name}={value!r}`".replace("'", '"') for name, value in self.options.items()]
        return ", ".join([self.game, *options, *(["takes 1 card in 100"] if self.player else [])])


CARTPOLE = Case("CartPole-v1", {}, None)
CASES = [
    CARTPOLE,
    *(Case(f"{name}-v0", {}, 2) for name in PROBLEMS),
    *(Case(MONTY, {"host": host}, 2) for host in HOSTS if host != "standard"),
    *(Case(MONTY, {"doors": doors}, 1) for doors in (5, 10, 20)),
    Case(MONTY, {"autoreset_mode": "SameStep"}, 1),
    Case(CARDS, {"deck": "uniform"}, 1, patient_player()),
    Case(CARDS, {"goal": "rank"}, 1, patient_player()),
    Case(CARDS, {"deck": "uniform"}, 0.3),
    Case(CARDS, {"goal": "rank"}, None),
    Case(BAR, {"suspects": True}, 2),
]


def arrays_in(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    else:
        for part in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(part)


def writing_rate(case: Case) -> float:
    """The steps a second of an env that only made and filled the arrays that this one returns."""
    envs = started_envs(case.game, **case.options)
    player = case.player or random_player(envs.single_action_space.n)
    layouts, steps = [], 0
    for row in player():
        outputs = _, _, terminated, truncated, _ = envs.step(row)
        layouts += [(array.shape, array.dtype) for array in arrays_in(outputs)]
        resets = np.count_nonzero(terminated | truncated)
        steps += ENVS if "autoreset_mode" in case.options else ENVS - resets

    def write() -> None:
        for shape, dtype in layouts:
            np.empty(shape, dtype).fill(1)

    return steps / median(timeit.repeat(write, timer=time.process_time, repeat=ROUNDS, number=1))


def main() -> None:
    works = [native_vector(case.game, player=case.player, **case.options) for case in CASES]
    _warm_up, *rounds = [
        [rate(work, SECONDS_PER_ROUND, time.process_time) for work in works]
        for _ in range(ROUNDS + 1)
    ]
    rates = np.median(rounds, axis=0)
    rows, targets = [], []
    for case, per_second in zip(CASES, rates, strict=True):
        ratio, nanoseconds = per_second / rates[0], (1e9 / per_second, 1e9 / writing_rate(case))
        shown = f"{ratio:.1f}x" if ratio >= 2 else f"{ratio:.2f}x"
        rows.append([case.label, figure(per_second), shown, *map("{:.1f}".format, nanoseconds)])
        if case.target:
            targets.append([case.label, f"{ratio:.3f}x", f"{case.target}x"])
    headers = ["4,096 envs", "steps per second", "ratio", "ns per step", "ns to write its arrays"]
    footer = machine("numba", "numpy", "gymnasium")
    publish("benchmarks/speed.md", "batches", table(headers, rows), footer)
    print(table(["for developers", "ratio", "at least"], targets))


if __name__ == "__main__":
    main()
