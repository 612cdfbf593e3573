"""`knowwhen play`"""

import sys
from contextlib import suppress
from inspect import isbuiltin
from itertools import count
from typing import TYPE_CHECKING, Annotated, Any

import gymnasium as gym
from typer import Option

from knowwhen.core.display.dialogue import Dialogue, TerminalQuestion
from knowwhen.core.display.display import display_of
from knowwhen.core.game import Game
from knowwhen.core.registry import REGISTRY
from knowwhen.core.seeds import choose_seed
from knowwhen.scripts import arguments
from knowwhen.scripts.launch import launch

if TYPE_CHECKING:
    from knowwhen.interop.envs.resolved import ResolvedEnv


class _QuitError(Exception):
    """The player quit, or their input ended."""


def play(
    env: arguments.Env,
    options: arguments.Options = None,
    games: Annotated[int | None, Option(min=1, help="Stop after this many games.")] = None,
    hints: Annotated[
        bool, Option("--hints", "--hint", help="Show the best move each time.")
    ] = False,
    seed: arguments.Seed = None,
    gamma: arguments.Gamma = 1.0,
) -> None:
    """Play a game yourself, in the terminal."""
    from knowwhen.agents.catalogue import advisor_for
    from knowwhen.evaluation.optimum import known_optimum

    resolved = arguments.env_from(env, arguments.parse_pairs(options), gamma)
    seed = choose_seed(seed)
    if not resolved.game.actions:
        raise ValueError(
            f"{resolved.game} has the actions {resolved.action_space}, which cannot be typed"
        )
    dialogue, best = display_of(resolved.game).dialogue(), known_optimum(resolved)
    played_env = _env_with_text(resolved, dialogue.game)
    advisor = None
    with suppress(ValueError):  # The best move is not known.
        advisor = advisor_for(dialogue.game, resolved.objective)
        advisor.seed(seed)
    print(f"{resolved}, seed {seed}. Type h for a hint, q to quit.")
    summary = "" if resolved.game.changed_options else dialogue.summary
    rules = summary or dialogue.game.rules_in_words
    print("\n\n".join(filter(None, [rules, dialogue.how_to_answer])))
    optimum = "The optimum is not known." if best is None else f"The optimum is {best:.3f}."
    total = 0.0
    try:
        for played in range(1, games + 1) if games else count(1):
            obs, _ = played_env.reset(seed=seed if played == 1 else None)
            total += _play_episode(played_env, obs, dialogue, advisor, hints, gamma)
            noun = "game" if played == 1 else "games"
            print(f"Score: {total:g} in {played} {noun}, or {total / played:.3f} a game. {optimum}")
    except (_QuitError, KeyboardInterrupt):
        print("\nBye.")


def _env_with_text(resolved: "ResolvedEnv", game: Game) -> gym.Env[Any, Any]:
    """Makes the env to play in. Another library's env renders itself, if it can do so in text."""
    from knowwhen.core.adapters.problem_envs import env_of

    time_limit = resolved.objective.horizon
    if game.id in REGISTRY or game.id not in gym.registry:
        return env_of(game, time_limit, "ansi")
    mode = "ansi" if "ansi" in gym.make(game.id, **game.options).metadata["render_modes"] else None
    return gym.make(game.id, time_limit or -1, render_mode=mode, **game.options)


def _play_episode(
    env: gym.Env[Any, Any], obs: Any, dialogue: Dialogue, advisor: Any, hints: bool, gamma: float
) -> float:
    """Lets the user play one episode, and returns its discounted return."""

    def picture() -> str:
        return f"\n{env.render()}" if env.render_mode else f"\n{dialogue.game.describe(obs)}\n"

    if advisor:
        advisor.reset()
    earned, weight, terminated, truncated = 0.0, 1.0, False, False
    while not (terminated or truncated):
        print(picture(), end="")
        question = dialogue.ask(obs)
        hint = question.advice(advisor.act(obs)) if advisor else "the best move is not known"
        if hints:
            print(f"Hint: {hint}.")
        action = _read_action(question, hint)
        obs, reward, terminated, truncated, _ = env.step(action)
        earned, weight = earned + weight * float(reward), weight * gamma
        if advisor:
            advisor.observe_action(action)
            advisor.observe_reward(float(reward))
        shows_reward = dialogue.shows_last_reward if terminated else reward != 0
        if shows_reward:
            print(f"{dialogue.reward_word}: {float(reward):+g}.")
    print(picture(), end="")
    if not terminated:
        print("Time is up.")
    return earned


def _read_action(question: TerminalQuestion, hint: str) -> int:
    """Prompts until the user types an action. They may also ask for the hint, or quit."""
    while True:
        try:
            typed = input(f"{question.prompt} ").strip().lower()
        except EOFError:
            raise _QuitError from None
        # A terminal echoes what is typed, and so does a notebook, which has an `input` of its own.
        if isbuiltin(input) and not sys.stdin.isatty():
            print(typed)
        request = None if typed in question.answers else typed  # An action may be named "quit".
        if request in ("q", "quit", "exit"):
            raise _QuitError
        if request in ("h", "hint"):
            print(f"Hint: {hint}.")
        elif (action := question.action_for(typed)) is not None:
            return action
        else:
            print(f"Type {question.expected}, or q to quit.")


if __name__ == "__main__":
    launch(play)
