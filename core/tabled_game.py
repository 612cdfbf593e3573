"""A game that is played and solved from a table of transitions."""

from collections.abc import Hashable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

from .arrays import Array, Bools, Ints
from .display.grid import Grid
from .engine.rules import UNBOUNDED
from .engine.table_rules import STATE_SIZE, TableRules, alias_tables
from .exact.beliefs import BeliefModel
from .exact.model import END, Graph, Model, UnsolvableError
from .exact.table import TransitionTable
from .game import CompiledGame, model_of
from .objective import Objective
from .outline import GameOutline, Identity


class TabledGame(GameOutline, CompiledGame):
    """A game given by a `TransitionTable`. Games with equal names and tables share answers."""

    def __init__(
        self, identity: Identity, observation_space: gym.Space[Any], table: TransitionTable
    ) -> None:
        actions = gym.spaces.Discrete(table.graph.allowed.shape[1])
        super().__init__(identity, observation_space, actions)
        self.table = table

    def _key(self) -> tuple[object, ...]:
        return repr(self.identity), repr(self.observation_space), self.table.digest

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, TabledGame) and self._key() == other._key())

    def __hash__(self) -> int:
        """Hashes only the sizes, since the digest of a large table is slow to compute."""
        return hash((self.id, self.table.graph.allowed.shape, len(self.table.graph.chance)))

    def __getstate__(self) -> dict[str, Any]:
        """Leaves the cached properties out of pickles, so that they are free to change."""
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}

    @cached_property
    def rules(self) -> TableRules:
        table, graph = self.table, self.table.graph
        starts = np.flatnonzero(graph.start)
        first_branch = np.append(graph.first_branch, len(graph.chance) + len(starts))
        return TableRules(
            first_branch.astype(np.uint32),
            *alias_tables(first_branch, np.append(graph.chance, graph.start[starts])),
            np.append(graph.leads_to, starts).astype(np.int32),
            np.append(table.shown, table.observation_of[starts]).astype(np.int32),
            np.append(graph.reward, np.zeros(len(starts))),
            np.array(table.observations.reshape(len(table.observations), -1), order="C"),
            self._masks,
            self.longest_episode or UNBOUNDED,
        )

    @property
    def state_size(self) -> int:
        return STATE_SIZE

    @cached_property
    def longest_episode(self) -> int | None:
        return model_of(self).longest

    @cached_property
    def _masks(self) -> Bools:
        masks = np.ones((len(self.table.observations), self.actions), bool)
        masks[self.table.observation_of] = self.table.graph.allowed
        return masks

    @cached_property
    def _has_masks(self) -> bool:
        return not self._masks.all()

    @cached_property
    def _numbers(self) -> dict[bytes, int]:
        return {obs.tobytes(): number for number, obs in enumerate(self.table.observations)}

    def numbers_of(self, observations: Any) -> Ints:
        """Returns the table's number for each observation, or -1 if the game never shows it."""
        rows = np.asarray(observations, self.table.observations.dtype)
        return np.array([self._numbers.get(obs.tobytes(), -1) for obs in rows], np.int64)

    def masks(self, observations: Array) -> Bools:
        if not self._has_masks:
            return super().masks(observations)
        numbers = self.numbers_of(observations)
        return np.asarray(self._masks[numbers] | (numbers < 0)[:, None])

    def rejects(self, obs: Any, action: int) -> bool:
        return not self.masks(np.array([obs]))[0, action]

    @property
    def states(self) -> Sequence[Hashable]:
        """What the game's author calls each state of the table."""
        return range(len(self.table.observation_of))

    @property
    def ending_states(self) -> Sequence[Hashable]:
        """The author's states in which the game is over, which the table has no rows for."""
        return ()

    @property
    def grid(self) -> Grid | None:
        """The game's map, if its states are cells."""
        return None

    def describe(self, obs: Any) -> str:
        return self.describe_observation(self.numbers_of([obs]).item())

    def describe_observation(self, number: int) -> str:
        return f"state {self.table.observations[number]}"

    def describe_states(self, states: list[int]) -> list[str]:
        """Returns words that tell apart these states, which look the same to the player."""
        return [f"state {state}" for state in states]

    def return_range(self, steps: float) -> tuple[float, float]:
        graph, steps = self.table.graph, min(steps, self.longest_episode or np.inf)
        ends = graph.leads_to == END

        def upper_bound(rewards: Array) -> float:
            each_step = float(rewards[~ends].max(initial=0))
            at_end = float(rewards[ends].max(initial=0))
            return at_end + (each_step * steps if each_step else 0)

        return 0 - upper_bound(-graph.reward), upper_bound(graph.reward)  # "0 -" avoids -0.0.

    @cached_property
    def win_or_lose(self) -> bool:
        graph = self.table.graph
        return bool(((graph.reward == 0) | ((graph.reward == 1) & (graph.leads_to == END))).all())

    def _is_continuous(self) -> bool:
        return False

    def build_model(self) -> Model:
        return self.table.model(self)

    def model_of_knowledge(self, objective: Objective) -> Model:
        if not self.table.hides_state:
            return model_of(self)
        model = _belief_model(self, model_of(self).steps_under(objective))
        _check_rounding(model, self.table.graph, objective)
        return model

    def model_of_allowed_play(self, objective: Objective) -> Model | None:
        if not self._has_masks:
            return None
        table = self.table.without_masked_moves()
        model = table.model(self)
        if table.hides_state:
            model = BeliefModel(table, self, model.steps_under(objective))
            _check_rounding(model, table.graph, objective)
        model.omits_masked_moves = True
        return model


def _check_rounding(model: BeliefModel, graph: Graph, objective: Objective) -> None:
    """Raises if the tiny chances that were dropped from beliefs could be worth an infinite sum."""
    if model.is_rounded and objective.is_plain and _may_pay_for_ever(graph):
        raise UnsolvableError(
            "the player's beliefs come ever closer to certainty, and the doubt that is left "
            "may be worth an infinite amount; set max_episode_steps, or a gamma below 1"
        )


def _may_pay_for_ever(graph: Graph) -> bool:
    """Returns whether any state from which the game cannot end has rewards."""
    from .exact.connectivity import Connectivity  # SciPy is slow to import.

    paths = Connectivity(graph)
    stuck = np.isinf(paths.steps_to_end(graph.allowed, np.zeros(len(graph.start), bool)))
    return bool(paths.moves_with(graph.reward != 0)[stuck].any())


@lru_cache(maxsize=2)
def _belief_model(game: TabledGame, horizon: int | None) -> BeliefModel:
    return BeliefModel(game.table, game, horizon)
