"""`true_values`: a policy's exact V and Q by observation, which a critic should learn."""

import warnings
from typing import Any

import numpy as np

from ..core.arrays import Array, Floats, as_keys
from ..core.exact.model import END, Model, NotExactError, move_of_branches
from ..core.exact.occupancy import StatePolicy, action_probs_by_state, plan_as_policy
from ..core.exact.values import StageValues, policy_values
from ..core.game import model_of
from ..core.spaces import count_of
from ..core.tabled_game import TabledGame
from ..interop.envs.any_env import FULL
from ..interop.envs.resolved import ResolvedEnv, observation_key
from ..interop.envs.resolving import resolve_env
from ..interop.policies.adapting import agent_and_env
from ..interop.policies.policy_table import Trust
from .exact_play import policy_table
from .key_slips import state_values
from .optimum import best_play

_NEGLIGIBLE = 1e-9
_USE_SOLVE = "knowwhen.solve gives the textbook's values, for every state and with no time limit."


class TrueValues:
    """The exact values of a policy, by the env's observation. `true_values` makes one.

    Attributes:
        note: It points to `solve` if the env's time limit bears on these values, and is else None.
    """

    note: str | None = None

    def __init__(self, resolved: ResolvedEnv, model: Model, policy: StatePolicy) -> None:
        self._resolved = resolved
        self._numbers: dict[Any, int] = {}
        # [weighting, observation, column]. The states behind an observation are weighted equally,
        # by visits, or by visits in the long run. The columns sum the weights, V and each Q.
        self._sums = np.zeros((3, 0, 2 + resolved.game.actions))
        numbers, horizon = None, resolved.objective.horizon
        for stage in policy_values(model, policy, resolved.objective):
            if numbers is None or model.stages:
                numbers = self._number(model.observe(np.arange(len(stage.visits)), stage.stage))
            self._add(model, numbers, stage)
            if stage.stage + 1 == horizon and _chance_of_going_on(model, stage) > _NEGLIGIBLE:
                self.note = (
                    f"These values are means over the time left within the limit of {horizon:,} "
                    f"steps. {_USE_SOLVE}"
                )
        self._endings = self._terminal_observations() - self._numbers.keys()

    def _number(self, observations: Array) -> Array:
        """Returns each observation's row in `_sums`, and adds rows for new ones."""
        _, first, inverse = np.unique(as_keys(observations), return_index=True, return_inverse=True)
        shown = self._resolved.shown(observations[first])
        numbers = [
            self._numbers.setdefault(observation_key(obs), len(self._numbers)) for obs in shown
        ]
        added = len(self._numbers) - self._sums.shape[1]
        self._sums = np.pad(self._sums, [(0, 0), (0, added), (0, 0)])
        return np.array(numbers)[inverse]

    def _add(self, model: Model, numbers: Array, stage: StageValues) -> None:
        values = state_values(model.graph, stage.action_probs, stage.action_values)
        rows = np.column_stack([np.ones(len(values)), values, stage.action_values])
        weightings = stage.possible, stage.visits, stage.endless_visits
        for sums, weights in zip(self._sums, weightings, strict=True):
            met = np.flatnonzero(weights)
            with np.errstate(invalid="ignore"):  # Infinite values of both signs sum to NaN.
                np.add.at(sums, numbers[met], weights[met, None] * rows[met])

    def _terminal_observations(self) -> set[Any]:
        resolved, game = self._resolved, self._resolved.game
        if resolved.observation_maps:
            return set()
        if resolved.view and resolved.view.kind == "discrete":
            return {observation_key(count_of(resolved.observation_space) - 1)}
        if isinstance(game, TabledGame):
            last = game.table.observations[np.unique(game.table.shown)]
            return {observation_key(obs) for obs in resolved.shown(last)}
        return set()

    def _means(self, obs: Any) -> Floats:
        """Returns V and then each Q, averaged over the states behind this observation."""
        own_type = self._resolved.observation_space.dtype
        key = observation_key(
            np.asarray(obs, own_type) if own_type and own_type.kind == "f" else obs
        )
        key = key if key in self._numbers else observation_key(obs)
        if key in self._endings:
            return np.zeros(self._sums.shape[2] - 1)
        if key not in self._numbers or not self._sums[0, self._numbers[key], 0]:
            raise ValueError(
                f"{obs!r} is no observation of {self._resolved} in mid-episode. {_USE_SOLVE}"
            )
        sums, by_visits, in_the_long_run = self._sums[:, self._numbers[key]]
        if sums[0] > 1:  # The observation stands for several states or times.
            sums = in_the_long_run if in_the_long_run[0] else by_visits
        if not sums[0]:
            raise ValueError(
                f"the observation {obs!r} does not fix the state or the time left, and the policy "
                f"never meets it, so it has no true value. {_USE_SOLVE}"
            )
        return np.asarray(sums[1:] / sums[0])

    def value(self, obs: Any) -> float:
        """Return the mean return from this observation on. It is 0 for a terminal one."""
        return float(_defined(self._means(obs)[0], obs))

    def action_values(self, obs: Any) -> Floats:
        """Return the mean return of each action at this observation, followed by the policy."""
        values, actions = self._means(obs)[1:], self._resolved.action_map
        return np.asarray(_defined(values if actions is None else values[actions], obs))


def _chance_of_going_on(model: Model, stage: StageValues) -> float:
    graph = model.graph
    played = (stage.visits[:, None] * stage.action_probs).ravel()[move_of_branches(graph)]
    return float(played @ (graph.chance * (graph.leads_to != END)))


def _defined(values: Any, obs: Any) -> Any:
    if np.isnan(values).any():
        raise ValueError(
            f"the value at {obs!r} is undefined, as gains and losses go on for ever, or is that of "
            "a masked move after which best play is not known"
        )
    return values


def true_values(
    env: Any, policy: Any = "optimal", *, gamma: float | None = None, deterministic: bool = True
) -> TrueValues:
    """Compute the values that a critic should learn.

    Where an observation does not fix the state, or under a time limit the time left, its value is
    the plain mean over the times that the policy meets it. If a time limit cuts the policy's play
    short, a warning points to `solve`, which has the textbook's values.

    Args:
        env: An id, a problem or an env.
        policy: "optimal", or any policy without memory that `evaluate` takes.
        gamma: The discount, from 0 to 1. By default it is 1, which is none.
        deterministic: False takes a network's action probabilities, not its greedy action.

    Returns:
        An object with `value(obs)` and `action_values(obs)`. They raise `ValueError` for an
        observation that does not fix the state and that the policy never meets.

    Raises:
        ValueError: If the values cannot be exact.

    Example:
        >>> true_values("MontyHall-v0").action_values([1, 2, 0]).round(4).tolist()
        [0.3333, 0.0, 0.6667]
    """
    resolved = resolve_env(env, gamma, FULL)
    try:
        values = TrueValues(resolved, *_model_and_policy(resolved, policy, deterministic))
    except NotExactError as refusal:
        raise NotExactError(f"no true values: {refusal}") from None
    if values.note:
        warnings.warn(values.note, stacklevel=2)
    return values


def _model_and_policy(
    resolved: ResolvedEnv, policy: Any, deterministic: bool
) -> tuple[Model, StatePolicy]:
    """Returns the model to evaluate a policy in, and the policy as a function of its states."""
    if isinstance(policy, str) and policy == "optimal":
        if resolved.why_not_exact:
            raise NotExactError(resolved.why_not_exact)
        solution = best_play(resolved)
        return solution.model, plan_as_policy(solution)
    table = policy_table(*agent_and_env(policy, resolved), deterministic, Trust.VOUCHED)
    model = model_of(resolved.game)

    def action_probs(states: Array, stage: int) -> Array:
        probs = table(observations := model.observe(states, stage))
        table.check_reached(observations)
        return probs

    if model.stages:
        return model, action_probs
    # Observations do not show the time, so ask once.
    probs = action_probs_by_state(model, action_probs)
    return model, lambda states, _: probs[states]
