"""When a simulation stops playing an episode."""

from typing import NamedTuple

from ..core.game import Game
from ..core.objective import Objective, shortest

PATIENCE = 100_000  # Steps in Python, after which an episode is taken never to end.


class Limits(NamedTuple):
    steps: int
    must_end: bool  # If so, reaching `steps` is an error. Otherwise no later reward counts.
    gamma: float


def limits_of(game: Game, objective: Objective, patience: int) -> Limits:
    """An episode with no bound, or only one far beyond `patience`, must end within that."""
    enough = shortest(objective.steps_that_count, game.longest_episode)
    if enough is None or (game.longest_episode is None and enough > 100 * patience):
        return Limits(patience, True, objective.gamma)
    return Limits(enough, False, objective.gamma)


class EndlessEpisodeError(ValueError):
    def __init__(self, agent: str, steps: int) -> None:
        super().__init__(agent, steps)

    def __str__(self) -> str:
        agent, steps = self.args
        return (
            f"an episode of {agent} had not ended after {steps:,} steps, and may never end; "
            "set max_episode_steps, or a gamma below 1"
        )
