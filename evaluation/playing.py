"""Plays episodes through an env, one step at a time, and says when to stop playing one."""

from collections.abc import Generator
from contextlib import nullcontext
from typing import Any, NamedTuple

from gymnasium.spaces import Discrete

from ..agents.agent import Agent
from ..agents.seed_uses import SeedUse, seed_for
from ..core.adapters.masks import mask_reader
from ..core.game import Game
from ..core.objective import Objective, shortest
from ..interop.envs.borrowing import borrowed, sealed
from ..interop.envs.hooks import copy_of, spying_on
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.user_agent import is_users_code

PATIENCE = 100_000  # Steps in Python, after which an episode is taken never to end.


class Limits(NamedTuple):
    """When to stop playing an episode, and how to discount its rewards."""

    steps: int
    must_end: bool  # If so, reaching `steps` is an error. Otherwise no later reward counts.
    gamma: float


def limits_of(game: Game, objective: Objective, patience: int) -> Limits:
    """Stops where later rewards no longer count, or else at `patience` steps with an error."""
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


class PlayedStep(NamedTuple):
    """One step of play. The `inner_` fields are the game's own, if the wrappers are understood."""

    obs: Any
    info_before: dict[str, Any]
    action: Any
    reward: float
    discount: float  # gamma ** step
    info: dict[str, Any]
    ends: bool
    inner_obs: Any
    inner_action: Any
    inner_next_obs: Any


def moves(
    agent: Agent, resolved: ResolvedEnv, episodes: int, seed: int, deterministic: bool = True
) -> Generator[PlayedStep, None, None]:
    """Plays some episodes and yields every step. Afterwards the user's env is as it was."""
    agent.seed(seed_for(SeedUse.AGENT, seed))
    env, objective = resolved.playable_env(), resolved.objective
    # The env enforces its own time limit, and a wrapper may make episodes longer than the game's.
    patience = max(limits_of(resolved.game, objective, PATIENCE).steps, PATIENCE)
    last_step_that_counts = Objective(gamma=objective.gamma).steps_that_count
    is_discrete = isinstance(env.action_space, Discrete)
    read_mask = mask_reader(env) if agent.takes_masks and is_discrete else None
    is_mapped = not (resolved.is_bare or resolved.why_not_exact)
    spy: Any = spying_on(env.unwrapped) if is_mapped else nullcontext([])
    with (
        borrowed(resolved.env, seed_for(SeedUse.GLOBAL_GENERATORS, seed), is_users_code(agent)),
        sealed(resolved.unplayed),
        spy as events,
    ):
        for episode in range(episodes):
            obs, info_before = env.reset(seed=None if episode else seed_for(SeedUse.ENV, seed))
            agent.reset()
            step, ends = 0, False
            while not ends:
                mask = read_mask(info_before) if read_mask else None
                action = agent.choose(copy_of(obs), mask, deterministic)
                next_obs, reward, terminated, truncated, info = env.step(action)
                agent.observe_reward(reward := float(reward))
                discount, step = objective.gamma**step, step + 1
                ends = bool(terminated or truncated or step == last_step_that_counts)
                if step == patience and not ends:
                    raise EndlessEpisodeError(agent.name, step)
                inner = obs, action, next_obs
                if is_mapped:
                    inner = events[-2].obs, events[-1].action, events[-1].obs
                    del events[:-1]
                yield PlayedStep(obs, info_before, action, reward, discount, info, ends, *inner)
                obs, info_before = next_obs, info
