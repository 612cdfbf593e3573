"""Trains a learner whose method may not suit the game, and a plain one to fall back on."""

from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

import numpy as np

from ..core.adapters.batch import Batch
from ..core.arrays import Floats
from ..core.game import CompiledGame, UnfitForTableError
from ..core.objective import Objective
from ..core.seeds import spawn_seeds
from .agent import Agent
from .tabular.q_table import TableAgent

_MOST_RIVAL_STEPS = 4_000_000  # The plain preset of a table asks for no more.
_MOST_RIVAL_CELLS = 40_000_000  # Of state, since a large game is slow to deal at every step.
_MOST_MATCH_STEPS = 200_000  # For each of the two. A lead that needs more is too small to matter.
_MOST_ENVS, _MOST_STATE_CELLS = 1024, 2**22  # In the match, which bounds its memory.
_FEWEST_VISITS = 20  # Per value of a table, below which it has no hope.
_STANDARD_ERRORS = 3  # The rival must lead by this many, so that luck seldom decides.


class Learner(Protocol):
    @property
    def agent(self) -> Agent: ...

    def learn(self, steps: int, report: Callable[[int], None]) -> None: ...


class Contest:
    """Keeps the favourite, unless the rival clearly earns more on the same deals.

    The spaces cannot tell whether doors are alike or whether near numbers mean the same, but
    rewards can. The game's episodes must have a longest length.
    """

    def __init__(
        self,
        favourite: Learner,
        set_up_rival: Callable[[], Learner],
        game: CompiledGame,
        objective: Objective,
        seed: int,
    ) -> None:
        self._favourite, self._set_up_rival = favourite, set_up_rival
        self._game, self._objective, self._seed = game, objective, seed
        self.agent = self._favourite.agent

    def learn(self, steps: int, report: Callable[[int], None]) -> None:
        # The favourite is usually right, so it keeps at least three quarters of the steps.
        rival_steps = min(steps // 5, _MOST_RIVAL_STEPS, _MOST_RIVAL_CELLS // self._game.state_size)
        match_steps = min(steps // 40, _MOST_MATCH_STEPS)
        before = done = 0

        def count(own: int) -> None:
            nonlocal done
            report(done := before + own)

        def count_while_hopeful(own: int) -> None:
            count(own)
            agent = rival.agent
            if (
                isinstance(agent, TableAgent)
                and agent.rows()[1].size > rival_steps / _FEWEST_VISITS
            ):
                raise UnfitForTableError

        self._favourite.learn(steps - rival_steps - 2 * match_steps, count)
        before = done
        with suppress(UnfitForTableError):
            rival = self._set_up_rival()
            rival.learn(rival_steps, count_while_hopeful)
            rival_leads, played = self._match(rival.agent, match_steps)
            if rival_leads:
                self.agent = rival.agent
            report(done + played)

    def _match(self, rival: Agent, steps: int) -> tuple[bool, int]:
        """Whether the rival leads, and the steps that it took to find out."""
        assert self._game.longest_episode
        episodes = steps // self._game.longest_episode
        (ours, our_steps), (theirs, their_steps) = (
            _greedy_returns(agent, self._game, self._objective, episodes, self._seed)
            for agent in (self.agent, rival)
        )
        lead = theirs - ours
        is_clear = len(lead) > 1 and lead.mean() * len(lead) ** 0.5 > _STANDARD_ERRORS * lead.std()
        return bool(is_clear), our_steps + their_steps


def _greedy_returns(
    agent: Agent, game: CompiledGame, objective: Objective, episodes: int, seed: int
) -> tuple[Floats, int]:
    """The returns of up to this many episodes, which a seed deals alike, and the steps taken."""
    size = max(1, min(episodes, _MOST_ENVS, _MOST_STATE_CELLS // game.state_size))
    batch = Batch(game, size, objective.horizon)
    batch.seed(spawn_seeds(seed, size))
    returns, played = np.zeros((episodes // size, size)), 0
    for wave in returns:
        running, weight = np.ones(size, bool), 1.0
        observations, masks = batch.deal(running)
        while running.any():
            actions = np.zeros(size, np.int64)
            actions[running], _ = agent.predict(observations[running], action_masks=masks[running])
            steps = batch.step(actions)
            wave += weight * steps.rewards
            played, weight = played + int(running.sum()), weight * objective.gamma
            observations, masks, running = steps.observations, steps.masks, running & ~steps.ended
    return returns.ravel(), played
