"""Plays episodes through an env, one step at a time, and says when to stop playing one."""

from collections.abc import Generator
from contextlib import nullcontext
from typing import Any, NamedTuple

from gymnasium.spaces import Discrete

from ..agents.agent import Agent
from ..core.adapters.masks import mask_reader
from ..core.game import Game
from ..core.objective import Objective, shortest
from ..core.seeds import spawn_seeds
from ..interop.envs.borrowing import borrowed, sealed
from ..interop.envs.hooks import copy_of, spying_on
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.user_agent import is_users_code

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


class Move(NamedTuple):
    obs: Any
    info_before: dict[str, Any]
    action: Any
    reward: float
    weight: float  # The discount on this reward.
    next_obs: Any
    info: dict[str, Any]
    ends: bool
    inner_obs: (
        Any  # With the next two, as the game inside the wrappers had it, where that is known.
    )
    inner_action: Any
    inner_next_obs: Any


def moves(
    agent: Agent,
    resolved: ResolvedEnv,
    episodes: int,
    seed: int,
    deterministic: bool = True,
) -> Generator[Move, None, None]:
    """Every step of some episodes."""
    deals, agent_seed, global_seed = spawn_seeds(seed, 3)
    agent.seed(agent_seed)
    env, objective = resolved.playable_env(), resolved.objective
    # The env enforces its own time limit, and a wrapper may make episodes longer than the game's.
    patience = max(limits_of(resolved.game, objective, PATIENCE).steps, PATIENCE)
    fading = Objective(gamma=objective.gamma).steps_that_count
    is_discrete = isinstance(env.action_space, Discrete)
    read_mask = mask_reader(env) if agent.takes_masks and is_discrete else None
    is_mapped = not (resolved.is_bare or resolved.why_not_exact)
    spy: Any = spying_on(env.unwrapped) if is_mapped else nullcontext([])
    with (
        borrowed(resolved.env, global_seed, is_users_code(agent)),
        sealed(resolved.unplayed),
        spy as inner,
    ):
        for episode in range(episodes):
            obs, info_before = env.reset(seed=None if episode else deals)
            agent.reset()
            step, ends = 0, False
            while not ends:
                mask = read_mask(info_before) if read_mask else None
                action = agent.choose(copy_of(obs), mask, deterministic)
                next_obs, reward, terminated, truncated, info = env.step(action)
                agent.observe_reward(float(reward))
                weight, step = objective.gamma**step, step + 1
                ends = bool(terminated or truncated or step == fading)
                if step == patience and not ends:
                    raise EndlessEpisodeError(agent.name, step)
                within = (inner[-2].obs, *inner[-1][:2]) if is_mapped else (obs, action, next_obs)
                del inner[:-1]
                yield Move(
                    obs, info_before, action, float(reward), weight, next_obs, info, ends, *within
                )
                obs, info_before = next_obs, info
