"""`knowwhen play`"""

import sys
from contextlib import suppress
from itertools import count
from typing import Annotated, Any

import gymnasium as gym
from typer import Option

import knowwhen
from knowwhen.core.display.dialogue import Dialogue, Question
from knowwhen.core.display.display import display_of
from knowwhen.core.making import make_game
from knowwhen.core.seeds import choose_seed
from knowwhen.scripts import arguments
from knowwhen.scripts.launch import launch


def play(
    env: arguments.Env,
    options: arguments.Options = None,
    games: Annotated[int | None, Option(min=1, help="Stop after this many games.")] = None,
    hints: Annotated[
        bool, Option("--hints", "--hint", help="Show the best move each time.")
    ] = False,
    seed: arguments.Seed = None,
) -> None:
    """Play a game yourself, in the terminal."""
    from knowwhen.agents.catalogue import strategies_of

    game, seed = make_game(env, arguments.parse_pairs(options)), choose_seed(seed)
    dialogue, best = display_of(game).dialogue(), knowwhen.optimal_value(game)
    played_env = dialogue.game.make_env("ansi")
    advisor = None
    with suppress(ValueError):  # The best move is not known.
        advisor = strategies_of(game).advisor(dialogue.game)
        advisor.seed(seed)
    print(f"{game}, seed {seed}. Type h for a hint, q to quit.\n{dialogue.rules_in_words}")
    optimum = "The optimum is not known." if best is None else f"The optimum is {best:.3f}."
    total = 0.0
    try:
        for played in range(1, games + 1) if games else count(1):
            obs, _ = played_env.reset(seed=seed if played == 1 else None)
            total += _one_game(played_env, obs, dialogue, advisor, hints)
            noun = "game" if played == 1 else "games"
            print(f"Score: {total:g} in {played} {noun}, or {total / played:.3f} a game. {optimum}")
    except (EOFError, KeyboardInterrupt):
        print("\nBye.")


def _one_game(
    played_env: gym.Env[Any, Any], obs: Any, dialogue: Dialogue, advisor: Any, hints: bool
) -> float:
    earned, over = 0.0, False
    while not over:
        print(f"\n{played_env.render()}", end="")
        question = dialogue.ask(obs)
        hint = question.advice(advisor.act(obs)) if advisor else "the best move is not known"
        if hints:
            print(f"Hint: {hint}.")
        obs, reward, over, _, _ = played_env.step(_answer(question, hint))
        earned += float(reward)
        if reward and not over:
            print(f"Right: {float(reward):+g}.")
    print(f"\n{played_env.render()}", end="")
    return earned


def _answer(question: Question, hint: str) -> int:
    while True:
        typed = input(f"{question.prompt} ").strip().lower()
        if not sys.stdin.isatty():
            print(typed)  # A terminal would have echoed it.
        if typed in question.answers:
            return question.answers[typed]
        if typed in ("q", "quit", "exit"):
            raise EOFError
        print(
            f"Hint: {hint}."
            if typed in ("h", "hint")
            else f"Type {question.expected}, or q to quit."
        )


if __name__ == "__main__":
    launch(play)
