"""Our speed beside the peers', alternating in one run. Usage: speed.py PYTHON_OF_THE_PEERS"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy_scripts
from publish import machine, publish, table
from stepping import Work, figure, native_vector, rate, single

import knowwhen

ROUNDS = 7
GAMES = MONTY, CARDS, BAR = "MontyHall-v0", "HighCard-v0", "BarBrawl-v0"
LAKE, CARTPOLE, GYMNAX = "Gymnasium FrozenLake-v1", "Gymnasium CartPole-v1", "gymnax, NumPy arrays"
OTHERS = ["gymnax, JAX arrays", "gymnax, lax.scan"]
OTHERS += [f"EnvPool {name}" for name in ("FrozenLake-v1", "Taxi-v3", "Blackjack-v1")]
# An agent, its game, how many games are played, the same in NumPy, and the ratio to reach.
SIMULATIONS = [
    ("switch", MONTY, 20_000_000, numpy_scripts.switch, 5),
    ("switch", MONTY, 100_000_000, numpy_scripts.switch, 5),
    ("skip:37", CARDS, 500_000, numpy_scripts.skip_37, 3),
    ("skip:37", CARDS, 2_000_000, numpy_scripts.skip_37, 3),
]
SIMULATED, SCRIPTED = '`evaluate("{0}")`, {2:,} games', "NumPy script, {2:,} games of {0}"

# Our case, the ratio to reach, and the peers of which the faster counts.
DEFAULT_GAMES = [
    *((f"one env, {game}", 2, [LAKE]) for game in GAMES),
    *((f"4,096 envs, {game}", 2 if game == BAR else 4, [CARTPOLE, GYMNAX]) for game in GAMES),
    *((SIMULATED.format(*case), case[-1], [SCRIPTED.format(*case)]) for case in SIMULATIONS),
]


def simulation(agent: str, game: str, games: int, play: Callable[[int], float] | None) -> Work:
    """Also checks that the games are really played, by their win rate."""
    truth = knowwhen.evaluate(agent, game).value

    def work() -> float:
        won = play(games) if play else knowwhen.evaluate(agent, game, episodes=games, seed=0).value
        if abs(won - truth) > 5 * 0.5 / games**0.5:
            raise RuntimeError(f"{agent} won {won}, which is too far from {truth}")
        return games

    return work


def local_cases() -> dict[str, Work]:
    return {
        LAKE: single("FrozenLake-v1"),
        **{f"one env, {game}": single(game) for game in GAMES},
        CARTPOLE: native_vector("CartPole-v1"),
        **{f"4,096 envs, {game}": native_vector(game) for game in GAMES},
        **{SCRIPTED.format(*case): simulation(*case[:4]) for case in SIMULATIONS},
        **{SIMULATED.format(*case): simulation(*case[:3], None) for case in SIMULATIONS},
    }


def main(peers_python: str) -> None:
    command, pipe = [peers_python, str(Path(__file__).with_name("peers.py"))], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as peers:
        versions = peers.stdout.readline().strip()

        def ask(name: str) -> float:
            print(name, file=peers.stdin, flush=True)
            return float(peers.stdout.readline())

        timers = {name: partial(rate, work) for name, work in local_cases().items()}
        timers |= {name: partial(ask, name) for name in [GYMNAX, *OTHERS]}
        _warm_up, *rounds = [{n: timer() for n, timer in timers.items()} for _ in range(ROUNDS + 1)]

    rates = {name: median(measured[name] for measured in rounds) for name in timers}
    rows, targets = [], []
    for name, target, rivals in DEFAULT_GAMES:
        peer = max(rivals, key=rates.__getitem__)
        ratio = rates[name] / rates[peer]
        rows.append([name, figure(rates[name]), peer, figure(rates[peer]), f"{ratio:.1f}x"])
        targets.append([name, f"{ratio:.3f}x", f"{target}x"])
    publish(
        "benchmarks/speed.md",
        "speed",
        table(["path", "per second", "peer", "per second", "ratio"], rows),
        table(
            ["peer, 4,096 envs", "steps per second"],
            [[name, figure(rates[name])] for name in [CARTPOLE, GYMNAX, *OTHERS]],
        ),
        f"{machine('numba', 'numpy', 'gymnasium')} Peers: {versions}.",
    )
    print(table(["for developers", "ratio", "at least"], targets))


if __name__ == "__main__":
    main(*sys.argv[1:])
