"""Trains a table for each game on a second core, while this process trains the networks."""

import multiprocessing
import signal
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection

from ..agents.agent import Agent
from ..core.game import Game
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.named import GivenAgent
from .lineup import default_lineup, ready_to_play
from .training import train

_LEARNER = "q-learning"


def default_lineups(games: Sequence[ResolvedEnv], seed: int) -> Iterator[list[GivenAgent]]:
    """Each game's usual agents, with its learners trained. The games must be knowwhen's own."""
    tables = _tables_of([resolved.game for resolved in games], seed)
    for resolved in games:
        agents = {name: GivenAgent(name, name) for name in default_lineup(resolved)}
        others = [one for one in agents.values() if one.name != _LEARNER]
        agents |= {one.name: one for one in ready_to_play(others, resolved, seed, None, True)}
        if table := next(tables, None):
            agents[_LEARNER] = GivenAgent(_LEARNER, table)
        yield list(agents.values())


def _tables_of(games: Sequence[Game], seed: int) -> Iterator[Agent]:
    """Start now, and give the agents in the games' order. They stop early if anything fails.

    It takes a process, as Numba holds Python's lock while it compiles.
    """
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    with sender:
        context.Process(target=_train_all, args=(games, seed, sender), daemon=True).start()

    def received() -> Iterator[Agent]:
        with receiver, suppress(EOFError, OSError):
            while True:
                yield receiver.recv()

    return received()


def _train_all(games: Sequence[Game], seed: int, sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The main process ends this one as it leaves.
    with suppress(Exception):  # The main process then trains it too, and reports what went wrong.
        for game in games:
            sender.send(train(_LEARNER, game, seed=seed, record=False))
