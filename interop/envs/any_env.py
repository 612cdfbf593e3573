"""`from_env`, and the rules for when an env with no model is listed by running its code."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from ...core.checks import number
from ...core.exact.model import END, NotExactError
from ...core.game import CompiledGame, model_of
from ...core.outline import GameOutline
from ...core.problem import Problem
from ...core.spaces import count_of
from .layers import layers_of
from .listing.game import EnvGame
from .listing.listing import list_env
from .listing.states import fingerprint
from .play_check import checked
from .resolved import Author, ResolvedEnv, bare
from .single import outline_of

FULL, QUICK = 1.0, 0.25  # Efforts of listing. QUICK is for a caller that can simulate instead.
_ENVS_COMPARED, _ENVS_LISTED = 10, 2


def can_be_listed(resolved: ResolvedEnv) -> bool:
    """Tells whether it is a single env that is not knowwhen's own, and has not been listed yet."""
    return resolved.is_foreign and not (resolved.is_vector or resolved.is_listed)


def has_optimum(resolved: ResolvedEnv) -> bool:
    return isinstance(resolved.game, CompiledGame) and not resolved.why_no_optimum


def with_optimum(resolved: ResolvedEnv, effort: float) -> ResolvedEnv:
    """Returns the env as it is if its optimum is known, and otherwise tries to list it."""
    return resolved if has_optimum(resolved) else listed_if_possible(resolved, effort)


def listed_if_possible(resolved: ResolvedEnv, effort: float) -> ResolvedEnv:
    """Returns the env with a listed game, or else with the reason why listing failed."""
    if effort <= resolved.effort_tried or not can_be_listed(resolved):
        return resolved
    if effort < FULL and not count_of(resolved.action_space):  # Our agents need actions from 0.
        return resolved
    try:
        return _listed(resolved, (), effort)
    except NotExactError as refusal:
        why_before = resolved.why_before_listing or _why_no_optimum(resolved)
        why, game = f"{why_before}. {refusal}", resolved.game
    if isinstance(game, GameOutline) and not isinstance(game, CompiledGame):
        game = GameOutline(game.identity, game.observation_space, game.action_space, why)
    return replace(
        resolved,
        game=game,
        why_not_exact=resolved.why_not_exact and why,
        why_no_optimum=why,
        effort_tried=effort,
        why_before_listing=why_before,
    )


def _why_no_optimum(resolved: ResolvedEnv) -> str:
    try:
        model_of(resolved.game)
    except NotExactError as refusal:
        return resolved.why_no_optimum or str(refusal)
    return resolved.why_no_optimum or f"{', '.join(resolved.wrappers)} changes the game"


def _listed(resolved: ResolvedEnv, ignore: Collection[str], effort: float) -> ResolvedEnv:
    """Lists an env, and checks the table by play. Raises `NotExactError` if either fails."""
    assert resolved.env
    assert isinstance(resolved.game, GameOutline)
    identity = resolved.game.identity

    def listed_from(env: gym.Env[Any, Any]) -> tuple[EnvGame, int | None]:
        return list_env(env, identity, resolved.wrappers, ignore, effort)

    game, time_limit = listed_from(resolved.env)
    others = _differing_envs(resolved.make_env) if resolved.make_env else []
    if any(listed_from(other) != (game, time_limit) for other in others):
        raise NotExactError(
            f"{identity.id} is another game each time that it is made, as its constructor draws "
            "random numbers; seed those draws, or pass one env that you have made"
        )
    listed = ResolvedEnv(
        game,
        resolved.objective._replace(horizon=bare(game, time_limit).objective.horizon),
        game.view,
        resolved.env,
        wrappers=resolved.wrappers,
        has_own_masks=game.has_own_masks,
        author=Author.USER,
        is_foreign=True,
        must_play_env=True,
        is_listed=True,
    )
    listed = checked(listed)
    if listed.why_not_exact:
        raise NotExactError(listed.why_not_exact)
    return listed


def _differing_envs(make_env: Callable[[], gym.Env[Any, Any]]) -> list[gym.Env[Any, Any]]:
    """Makes several envs, and returns two whose attributes differ, or none if all are alike."""
    envs = (make_env() for _ in range(_ENVS_COMPARED))
    distinct = list({fingerprint(layers_of(env)): env for env in envs}.values())
    return distinct[:_ENVS_LISTED] if len(distinct) > 1 else []


class EnvProblem(Problem):
    """A game that was listed from an env. `from_env` makes one."""

    def __init__(self, resolved: ResolvedEnv) -> None:
        assert isinstance(resolved.game, EnvGame)
        self.resolved, self._listed_game = resolved, resolved.game
        self.actions = resolved.game.action_names
        self.max_episode_steps = resolved.objective.horizon

    def start(self) -> Iterable[tuple[float, int]]:
        chances = self._listed_game.table.graph.start
        return [(chances.item(state), state) for state in np.flatnonzero(chances).tolist()]

    def step(self, state: int, action: int, /) -> Iterable[tuple[float, Any, float, bool]]:
        graph, move = self._listed_game.table.graph, state * len(self.actions) + action
        rows = slice(*graph.first_branch[move : move + 2])
        columns = (column[rows].tolist() for column in (graph.chance, graph.leads_to, graph.reward))
        return [
            (chance, None if after == END else after, reward, after == END)
            for chance, after, reward in zip(*columns, strict=True)
        ]

    def observe(self, state: int, /) -> Any:
        return self._listed_game.keys[self._listed_game.table.observation_of[state]]


def from_env(env: Any, *, ignore: Iterable[str] = (), effort: float = 1) -> Problem:
    """Make a game of a Gymnasium env, by running its code for every value of each random draw.

    `solve`, `optimal_value` and `explain` do this by themselves. Call it to leave out an attribute,
    to raise the limit, or to list a large env only once. The env is left as it was.

    Args:
        env: An env with `Discrete` actions, under any wrappers.
        ignore: The names of attributes that play does not depend on, such as a log. A step counter
            that only truncates becomes a time limit.
        effort: Allow this many times the usual work, which is at most 25 CPU seconds.

    Returns:
        A problem, which goes wherever an env does. Policies get the env's own observations.

    Raises:
        ValueError: If the env cannot be listed, or real play departs from what was listed. The
            message says why, and what to do.

    Example:
        >>> import gymnasium as gym
        >>> lake = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda r: 10 * r)
        >>> round(optimal_value(from_env(lake)), 5)
        7.4419
    """
    if not isinstance(env, gym.Env):
        raise TypeError(
            f"env must be one Gymnasium env, such as MyEnv() or gym.make(...), not {env!r}"
        )
    names = frozenset([ignore] if isinstance(ignore, str) else ignore)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"ignore takes the names of attributes, not {ignore!r}")
    outline = outline_of(env)[0]
    if not outline.is_foreign:
        raise ValueError(f"{outline.game} is one of knowwhen's own games; pass it as it is")
    listed = _listed(outline, names, number("effort", effort, 1e-3, 1e6))
    return EnvProblem(replace(listed, must_play_env=False))
