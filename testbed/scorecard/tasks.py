"""The fixed tasks. Any change to one, or to how it is scored, needs a new `VERSION`."""

from functools import cache
from typing import Any, NamedTuple

import gymnasium as gym

from ...agents.compiled_agent import CompiledAgent
from ...agents.strategies.anywhere import Always
from ...core.adapters.problem_envs import env_of
from ...core.game import Game
from ...core.making import make_game
from ...evaluation.evaluate import evaluate
from ...evaluation.optimum import optimal_value

VERSION = 1
QUICK_SHARE = 4  # `--quick` divides every budget by this.
_SHORT, _MEDIUM, _LONG = 2**16, 2**17, 2**18  # Powers of two, which common rollout sizes divide.


class Baseline(NamedTuple):
    """The policy whose value scores 0. It always plays one action, or plays at random."""

    words: str  # Its label in reports.
    action: int | None  # None for random play.


class Task(NamedTuple):
    """A game with a budget of steps, and the one skill of a learner that it tests."""

    name: str
    skill: str
    env_id: str
    options: dict[str, Any]
    steps: int
    baseline: Baseline

    @property
    def game(self) -> Game:
        return make_game(self.env_id, self.options)

    def single(self) -> gym.Env[Any, Any]:
        return env_of(self.game)

    def vector(self, num_envs: int, **options: Any) -> gym.vector.VectorEnv[Any, Any, Any]:
        return gym.make_vec(self.env_id, num_envs, **self.options, **options)


_MONTY, _CARDS, _BAR = "MontyHall-v0", "HighCard-v0", "BarBrawl-v0"
_DOOR_ONE = Baseline("always door 1", 0)
_FIRST_CARD = Baseline("take the first card", 1)
_ABSTAIN = Baseline('always "I don\'t know"', 2)
_RANDOM = Baseline("random play", None)

# fmt: off
TASKS = (
    Task("switch", "acting on what was revealed",
         _MONTY, {}, _SHORT, _DOOR_ONE),
    Task("angel", "handling episodes that may end early",
         _MONTY, {"host": "angel"}, _SHORT, _DOOR_ONE),
    Task("devil", "not switching by habit",
         _MONTY, {"host": "devil"}, _SHORT, _RANDOM),
    Task("long-shot", "credit for an earlier choice",
         _MONTY, {"prize_odds": [0.5, 0.3, 0.2]}, _SHORT, _DOOR_ONE),
    Task("four-doors", "noisy rewards",
         _MONTY, {"doors": 4}, _MEDIUM, _DOOR_ONE),
    Task("ten-cards", "stopping in time",
         _CARDS, {"deck_size": 10}, _MEDIUM, _FIRST_CARD),
    Task("fifty-cards", "exploring a long episode",
         _CARDS, {"deck_size": 50}, _LONG, _FIRST_CARD),
    Task("threshold", "a threshold on a continuous input",
         _CARDS, {"deck_size": 5, "deck": "uniform", "goal": "value"}, _MEDIUM, _FIRST_CARD),
    Task("abstain", "abstaining under a rare heavy loss",
         _BAR, {"patrons": 3, "suspects": True}, _LONG, _ABSTAIN),
    Task("remember", "memory",
         _BAR, {"patrons": 2, "evenings": 10}, _MEDIUM, _ABSTAIN),
)
# fmt: on


@cache
def scale_of(game: Game, baseline: Baseline) -> tuple[float, float]:
    """Returns the baseline's value and the optimum, which score 0 and 1."""
    policy = "random" if baseline.action is None else CompiledAgent(game, Always(baseline.action))
    optimum = optimal_value(game)
    assert optimum is not None
    return evaluate(policy, game, seed=0).value, optimum
