"""Trains a learner whose fitted preset may not suit the game, and a plain rival to fall back on."""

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
from .waves import play_wave

_MOST_RIVAL_STEPS = 4_000_000  # The plain preset of a table asks for no more.
_MOST_RIVAL_CELLS = 40_000_000  # Steps times the state's size, as a large game is slow to deal.
_MOST_MATCH_STEPS = 200_000  # Per agent. A lead that takes more to show is too small to matter.
_MOST_ENVS, _MOST_STATE_CELLS = 1024, 2**22  # These bound the memory that the match takes.
_FEWEST_VISITS = 20  # A rival table is dropped if it cannot visit each of its values this often.
_STANDARD_ERRORS = 3  # The rival must lead by this many, so that luck seldom decides.


class Learner(Protocol):
    @property
    def agent(self) -> Agent: ...

    def learn(self, steps: int, report: Callable[[int], None]) -> None: ...


class Contest:
    """Trains two learners, and keeps the favourite unless the rival clearly earns more in a match.

    The spaces do not say whether doors are interchangeable, or whether close numbers mean the same,
    but returns do. The game's episodes must be of bounded length.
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
        """Shares the steps among the favourite, the rival and the match, and keeps the winner."""
        # The favourite is usually right, so it keeps at least three quarters of the steps.
        rival_steps = min(steps // 5, _MOST_RIVAL_STEPS, _MOST_RIVAL_CELLS // self._game.state_size)
        match_steps = min(steps // 40, _MOST_MATCH_STEPS)
        most_values = rival_steps / _FEWEST_VISITS
        earlier_steps = done = 0

        def report_total(learner_steps: int) -> None:
            nonlocal done
            done = earlier_steps + learner_steps
            report(done)

        def report_and_check_size(learner_steps: int) -> None:
            report_total(learner_steps)
            if isinstance(rival.agent, TableAgent) and rival.agent.rows()[1].size > most_values:
                raise UnfitForTableError

        self._favourite.learn(steps - rival_steps - 2 * match_steps, report_total)
        earlier_steps = done
        with suppress(UnfitForTableError):
            rival = self._set_up_rival()
            rival.learn(rival_steps, report_and_check_size)
            rival_leads, played = self._match(rival.agent, match_steps)
            if rival_leads:
                self.agent = rival.agent
            report(done + played)

    def _match(self, rival: Agent, steps: int) -> tuple[bool, int]:
        """Returns whether the rival leads in a paired z-test, and the steps that were played."""
        assert self._game.longest_episode
        episodes = steps // self._game.longest_episode
        match = self._game, self._objective, episodes, self._seed
        favourite_returns, favourite_steps = _greedy_returns(self.agent, *match)
        rival_returns, rival_steps = _greedy_returns(rival, *match)
        lead = rival_returns - favourite_returns
        is_clear = len(lead) > 1 and lead.mean() * len(lead) ** 0.5 > _STANDARD_ERRORS * lead.std()
        return bool(is_clear), favourite_steps + rival_steps


def _greedy_returns(
    agent: Agent, game: CompiledGame, objective: Objective, episodes: int, seed: int
) -> tuple[Floats, int]:
    """Plays up to `episodes` episodes that the seed deals. Returns their returns and the steps."""
    size = max(1, min(episodes, _MOST_ENVS, _MOST_STATE_CELLS // game.state_size))
    batch = Batch(game, size, objective.horizon)
    batch.seed(spawn_seeds(seed, size))
    returns, steps = np.zeros((episodes // size, size)), 0
    for wave_returns in returns:
        discount = 1.0
        for running, _, _, result in play_wave(agent, batch):
            wave_returns += discount * result.rewards
            discount *= objective.gamma
            steps += int(running.sum())
    return returns.ravel(), steps
