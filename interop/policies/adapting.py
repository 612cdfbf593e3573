"""Turns whatever a user calls a policy into an agent that fits the env."""

import os
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from ...agents.agent import Agent
from ...agents.catalogue import hand_coded_agent
from ...agents.compiled_agent import CompiledAgent
from ...agents.manifest import SavedGame
from ...agents.sb3.network import NetworkAgent
from ...agents.strategies.anywhere import RandomInAnySpace
from ...agents.text_agent import TextAgent, TextPolicy, text_policy
from ...agents.translated import TranslatedAgent, translated
from ...core.game import CompiledGame
from ...core.problems.games import UntabledProblem
from ...core.text.env import TextEnv, warn_if_wordless
from ...core.text.text_game import TextGame
from ..envs.any_env import FULL
from ..envs.layers import is_from_sb3
from ..envs.resolved import Author, ResolvedEnv
from ..envs.resolving import resolve_env
from .declared import DeclaredPolicy, is_torch_module
from .kwik_learner import KwikPolicy, is_kwik_learner
from .provenance import check_provenance
from .user_agent import UserAgent, has_own_predict
from .wrapped_model import model_in


def agent_and_env(policy: Any, env: Any, gamma: float | None = None) -> tuple[Agent, ResolvedEnv]:
    """A policy and an env that fit. Our agents get the game's own observations where they can."""
    if isinstance(env, TextEnv) and (callable(policy) or isinstance(policy, TextPolicy)):
        policy = text_policy(policy) if callable(policy) else policy
        policy = replace(policy, story=policy.story or env.story)
        env = ResolvedEnv(env.text_game.game, env.text_game.objective)
    resolved = resolve_env(env, gamma)
    agent = agent_for(policy, resolved)
    if not (resolved.is_bare and isinstance(resolved.game, CompiledGame)):
        return agent, resolved
    is_translated = isinstance(agent, TranslatedAgent)
    own = agent.inner if isinstance(agent, TranslatedAgent) else agent
    # Taxi gives a mask in `info`, of which an agent that was made for its table knows nothing.
    masks_by_method = resolved.env and resolved.env.has_wrapper_attr("action_masks")
    learned_without_masks = own.training and not (masks_by_method or isinstance(own, UserAgent))
    ignores_own_masks = isinstance(own, CompiledAgent) or learned_without_masks
    if resolved.is_foreign:
        agent.takes_masks &= not ignores_own_masks
    elif is_translated or (resolved.has_own_masks and ignores_own_masks):
        return own, ResolvedEnv(resolved.game, resolved.objective)
    return agent, resolved


def agent_for(policy: Any, resolved: ResolvedEnv) -> Agent:
    """Our own agents are copied, so that grading leaves their state as it was."""
    if isinstance(policy, TextPolicy):
        return _text_agent(policy, resolved)
    is_vouched_for = isinstance(policy, DeclaredPolicy) and is_from_sb3(
        policy.source, "BaseAlgorithm"
    )
    agent = _as_agent(policy.source if is_vouched_for else policy, resolved)
    if "VecNormalize" in resolved.wrappers:
        if isinstance(agent, NetworkAgent):
            agent.normalizer = None  # The env applies it.
        elif agent.game:
            raise ValueError(
                f"{agent.name} reads raw observations; pass the env without VecNormalize"
            )
    if agent.game and resolved.game.layout and agent.game.layout != resolved.game.layout:
        raise ValueError(f"{agent.name} is for {agent.game}, not for {resolved.game}")
    learned_through_wrappers = bool(agent.training and agent.training.wrappers)
    if isinstance(agent.game, SavedGame) and not learned_through_wrappers:
        agent.game = resolved.game  # It has the masks.
    if (
        agent.game
        and not learned_through_wrappers
        and _fits(agent.observation_space, resolved.game.observation_space)
    ):
        agent = translated(agent, resolved.view)
    theirs, ours = ((one.observation_space, one.action_space) for one in (agent, resolved))
    if not all(map(_fits, theirs, ours)):
        origin = f" (from {agent.game})" if agent.game else ""
        raise ValueError(
            f"{agent.name} is for the spaces {theirs[0]} and {theirs[1]}{origin}, "
            f"but {resolved.game} has {ours[0]} and {ours[1]}"
        )
    if not is_vouched_for:
        agent.caveat = check_provenance(agent, resolved) or agent.caveat
    return agent


def _text_agent(policy: TextPolicy, resolved: ResolvedEnv) -> TextAgent:
    """The prompts come from the game's own words, which would be untrue of a changed game."""
    is_changed = not resolved.is_bare or resolved.has_own_masks or resolved.author is Author.USER
    has_words = isinstance(resolved.game, CompiledGame | UntabledProblem)
    if is_changed or resolved.is_foreign or not has_words:
        raise ValueError(
            f"{policy.name} reads prompts, so give it one of knowwhen's games or a problem, with "
            f"no wrapper but a time limit; there are no words for {resolved.env or resolved.game}"
        )
    warn_if_wordless(resolved.game)
    return TextAgent(policy, TextGame(resolved.game, resolved.objective))


def _fits(own: gym.Space[Any], given: gym.Space[Any]) -> bool:
    """Boxes may differ in their bounds, and a network puts an image's channels first by itself."""
    if isinstance(own, gym.spaces.Dict) and isinstance(given, gym.spaces.Dict):
        return own.keys() == given.keys() and all(_fits(own[name], given[name]) for name in own)
    if isinstance(own, gym.spaces.Box) and isinstance(given, gym.spaces.Box):
        is_image = len(own.shape) == 3 and own.dtype == given.dtype == np.uint8
        return own.shape == given.shape or (
            is_image and (*own.shape[1:], own.shape[0]) == given.shape
        )
    return own == given


def _as_agent(policy: Any, resolved: ResolvedEnv) -> Agent:
    owner = getattr(policy, "__self__", None)
    if getattr(policy, "__name__", "") == "predict" and isinstance(owner, Agent):
        policy = owner
    if isinstance(policy, str):
        agent = hand_coded_agent(policy, resolved.game, resolved.objective)
        if policy == "random" and not resolved.is_bare:
            spaces = resolved.observation_space, resolved.action_space
            is_fit = _fits(agent.observation_space, spaces[0]) and _fits(
                agent.action_space, spaces[1]
            )
            return (
                agent
                if is_fit and "VecNormalize" not in resolved.wrappers
                else RandomInAnySpace(*spaces)
            )
        return agent
    if isinstance(policy, Agent):
        return copy(policy.inner if isinstance(policy, TranslatedAgent) else policy)
    if model := model_in(policy):
        network = NetworkAgent(model)
        network.memoryless &= not has_own_predict(model)
        return network
    if is_from_sb3(policy, "BasePolicy"):
        raise TypeError("pass the Stable-Baselines3 model itself, not its policy")
    if is_kwik_learner(policy):
        return UserAgent(KwikPolicy(policy, resolved), resolved)
    if isinstance(policy, type):
        raise TypeError(f"pass an instance of {policy.__name__}, not the class")
    has_act = callable(getattr(policy, "act", None))
    if is_torch_module(policy) and not has_act:
        raise TypeError(
            'say what the torch module returns, as in knowwhen.as_policy(net, returns="logits", '
            'batched=True); it may also be "values", "probabilities" or "action"'
        )
    if not (callable(policy) or has_act):
        hint = "; read a file with knowwhen.load" if isinstance(policy, os.PathLike) else ""
        if isinstance(policy, Mapping | np.ndarray):
            hint = '; for a Q-table, use knowwhen.as_policy(table, returns="values")'
        raise TypeError(
            "a policy is an agent or its name, a Stable-Baselines3 model, an object with act(obs) "
            f"or a function, not a {type(policy).__name__}{hint}"
        )
    return UserAgent(policy, resolved)


def make_agent(
    name: str, env: Any, seed: int | None = None, *, gamma: float | None = None
) -> Agent:
    """Build a hand-coded agent.

    Args:
        name: Such as "random", "optimal", "switch" or "skip:37". `knowwhen list` shows them.
        env: The game to play: an id, a problem or an env.
        seed: Seeds the agent's own random numbers.
        gamma: The discount for which "optimal" is to be optimal. By default there is none.

    Returns:
        An agent with `act(obs)`. If it has memory, call its `reset()` before each episode and its
        `observe_reward(reward)` after each step.

    Example:
        >>> make_agent("switch", "MontyHall-v0").act([1, 2, 0])
        2
    """
    resolved = resolve_env(env, gamma, FULL if name == "optimal" else 0)
    return translated(
        hand_coded_agent(name, resolved.game, resolved.objective, seed), resolved.view
    )
