"""Turns whatever a user calls a policy into an agent that fits the env."""

import os
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict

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
from .declared import DeclaredPolicy, is_sb3_model, is_torch_module
from .kwik_learner import KwikPolicy, is_kwik_learner
from .provenance import check_provenance
from .user_agent import UserAgent, has_own_predict
from .wrapped_model import model_in


def agent_and_env(policy: Any, env: Any, gamma: float | None = None) -> tuple[Agent, ResolvedEnv]:
    """Returns the policy as an agent, and the resolved env for it to play.

    One of our own agents gets the bare game where that plays the same, since that is faster.
    """
    if isinstance(env, TextEnv) and (callable(policy) or isinstance(policy, TextPolicy)):
        policy = text_policy(policy) if callable(policy) else policy
        policy = replace(policy, story=policy.story or env.story)
        env = ResolvedEnv(env.text_game.game, env.text_game.objective)
    resolved = resolve_env(env, gamma)
    agent = agent_for(policy, resolved)
    if not (resolved.is_bare and isinstance(resolved.game, CompiledGame)):
        return agent, resolved
    inner = agent.inner if isinstance(agent, TranslatedAgent) else agent
    # Taxi gives a mask in `info`, which an agent that was made from its table has never seen.
    masks_by_method = resolved.env and resolved.env.has_wrapper_attr("action_masks")
    learned_without_masks = inner.training and not (masks_by_method or isinstance(inner, UserAgent))
    ignores_env_masks = isinstance(inner, CompiledAgent) or learned_without_masks
    if resolved.is_foreign:
        agent.takes_masks &= not ignores_env_masks
    elif inner is not agent or (resolved.has_own_masks and ignores_env_masks):
        return inner, ResolvedEnv(resolved.game, resolved.objective)
    return agent, resolved


def agent_for(policy: Any, resolved: ResolvedEnv) -> Agent:
    """Returns the policy as an agent for this env, or raises an error if it does not fit.

    Our own agents are copied, so that grading leaves their state as it was.
    """
    if isinstance(policy, TextPolicy):
        return _text_agent(policy, resolved)
    # `as_policy(model)` vouches that the model was trained on this env's observations.
    vouched_model = isinstance(policy, DeclaredPolicy) and is_sb3_model(policy.source)
    agent = _as_agent(policy.source if vouched_model else policy, resolved)
    if "VecNormalize" in resolved.wrappers:
        if isinstance(agent, NetworkAgent):
            agent.normalizer = None  # The env applies it.
        elif agent.game:
            raise ValueError(
                f"{agent.name} reads raw observations; pass the env without VecNormalize"
            )
    if agent.game and resolved.game.layout and agent.game.layout != resolved.game.layout:
        raise ValueError(f"{agent.name} is for {agent.game}, not for {resolved.game}")
    if agent.game and not (agent.training and agent.training.wrappers):
        if isinstance(agent.game, SavedGame):
            agent.game = resolved.game  # Unlike the stand-in, the real game has the masks.
        if _fits(agent.observation_space, resolved.game.observation_space):
            agent = translated(agent, resolved.view)
    if not _spaces_fit(agent, resolved):
        origin = f" (from {agent.game})" if agent.game else ""
        raise ValueError(
            f"{agent.name} is for the spaces {agent.observation_space} and {agent.action_space}"
            f"{origin}, but {resolved.game} has {resolved.observation_space} and "
            f"{resolved.action_space}"
        )
    if not vouched_model:
        agent.caveat = check_provenance(agent, resolved) or agent.caveat
    return agent


def _text_agent(policy: TextPolicy, resolved: ResolvedEnv) -> TextAgent:
    """Binds a text policy to the game. It refuses a changed game, whose prompts would be untrue."""
    is_changed = not resolved.is_bare or resolved.has_own_masks or resolved.author is Author.USER
    has_words = isinstance(resolved.game, CompiledGame | UntabledProblem)
    if is_changed or resolved.is_foreign or not has_words:
        raise ValueError(
            f"{policy.name} reads prompts, so give it one of knowwhen's games or a problem, with "
            f"no wrapper but a time limit; there are no words for {resolved.env or resolved.game}"
        )
    warn_if_wordless(resolved.game)
    return TextAgent(policy, TextGame(resolved.game, resolved.objective))


def _spaces_fit(agent: Agent, resolved: ResolvedEnv) -> bool:
    observations_fit = _fits(agent.observation_space, resolved.observation_space)
    return observations_fit and _fits(agent.action_space, resolved.action_space)


def _fits(expected: gym.Space[Any], given: gym.Space[Any]) -> bool:
    """Whether two spaces match. Boxes may differ in bounds, and in where an image has channels."""
    if isinstance(expected, Dict) and isinstance(given, Dict):
        same_keys = expected.keys() == given.keys()
        return same_keys and all(_fits(expected[name], given[name]) for name in expected)
    if isinstance(expected, Box) and isinstance(given, Box):
        is_image = len(expected.shape) == 3 and expected.dtype == given.dtype == np.uint8
        channels_last = expected.shape[1:] + expected.shape[:1]
        return given.shape == expected.shape or (is_image and given.shape == channels_last)
    return expected == given


def _as_agent(policy: Any, resolved: ResolvedEnv) -> Agent:
    """Wraps each kind of policy in its kind of agent, or raises `TypeError` with advice."""
    owner = getattr(policy, "__self__", None)
    if getattr(policy, "__name__", "") == "predict" and isinstance(owner, Agent):
        policy = owner
    if isinstance(policy, str):
        agent = hand_coded_agent(policy, resolved.game, resolved.objective)
        if policy != "random" or resolved.is_bare:
            return agent
        if "VecNormalize" in resolved.wrappers or not _spaces_fit(agent, resolved):
            return RandomInAnySpace(resolved.observation_space, resolved.action_space)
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
    """Builds a hand-coded agent.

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
    agent = hand_coded_agent(name, resolved.game, resolved.objective, seed)
    return translated(agent, resolved.view)
