"""Supports policies that expect a game's states, such as "low", where the env gives indices."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ...agents.global_generators import borrowed_generators
from ...core.listed_game import ListedGame
from ...core.problems.games import TabledProblem, UntabledProblem
from ...core.spaces import count_of
from ..envs.resolved import ResolvedEnv, split_batch
from .tables import as_plain

_MOST_TRIED = 2000


class GivenStates:
    """Calls a policy with what the problem's `observe` returned, in place of the observation."""

    def __init__(self, policy: Callable[..., Any], resolved: ResolvedEnv, batched: bool) -> None:
        game = resolved.game
        if not isinstance(game, TabledProblem | UntabledProblem | ListedGame):
            raise ValueError(f'takes="states" is for a Problem or a table, and {game} is neither')
        if resolved.observation_maps or (resolved.why_not_exact and resolved.wrappers):
            raise ValueError(
                f'takes="states" cannot find the state behind {", ".join(resolved.wrappers)}; '
                "pass the game without it"
            )
        self._policy, self._resolved, self._game, self._batched = policy, resolved, game, batched

    def __call__(self, obs: Any, *mask: Any) -> Any:
        observations = self._resolved.own_observations(list(obs) if self._batched else [obs])
        states = [*map(self._game.decode, observations)]
        return self._policy(states if self._batched else states[0], *mask)


def refuse_if_written_for_states(
    name: str, ask: Callable[[Any], Any], resolved: ResolvedEnv
) -> None:
    """Raises `ValueError` if a policy is constant on state indices, but not on the states.

    Such a policy, like `lambda battery: battery == "low"`, would be graded as a constant one.
    """
    game = resolved.game
    if not isinstance(game, TabledProblem | ListedGame):
        return
    if not game.numbers_its_values or resolved.wrappers:
        return
    count = count_of(game.observation_space)
    numbers = np.random.default_rng(0).permutation(count)[:_MOST_TRIED].tolist()
    shown = (split_batch(resolved.shown(np.array([number])))[0] for number in numbers)
    if len(for_numbers := _distinct_answers(ask, shown)) > 1:
        return
    for_states = _distinct_answers(ask, map(game.decode, numbers))
    # The answers may differ only because the policy has a generator of its own, so ask again.
    is_repeatable = all(
        [*_distinct_answers(ask, [given] * 30)] == [answer]
        for answer, given in [*for_numbers.items(), *for_states.items()]
    )
    answered = [state for answer, state in for_states.items() if answer is not None]
    # Either it fails on numbers and answers for a state, or it tells two states apart.
    if is_repeatable and len(answered) >= (1 if None in for_numbers else 2):
        raise ValueError(
            f"{name} is written for the states of {game}, such as {answered[0]!r}, but a policy "
            f"is given their numbers, from 0 to {count - 1:,}, and it treats all of those alike. "
            'To give it the states, pass knowwhen.as_policy(function, takes="states")'
        )


def _distinct_answers(ask: Callable[[Any], Any], inputs: Iterable[Any]) -> dict[Any, Any]:
    """Maps the first two distinct answers to their inputs. An error adds the extra key None."""
    input_of_answer: dict[Any, Any] = {}
    for given in inputs:
        try:
            with borrowed_generators(0):  # The same draws each time, so only the input differs.
                answer = repr(np.asarray(as_plain(ask(given)), np.float64).tolist())
        except Exception:
            answer = None
        input_of_answer.setdefault(answer, given)
        if len(input_of_answer.keys() - {None}) == 2:
            break
    return input_of_answer
