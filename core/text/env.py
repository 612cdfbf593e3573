"""`text_env`: a Gymnasium env whose observations are prompts and whose actions are replies."""

import math
import string
import warnings
from collections import Counter
from copy import copy, deepcopy
from typing import Any, NoReturn

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from ..adapters.problem_envs import env_of
from ..adapters.single import Info, check_no_reset_options
from ..default_rules import settings_in_words
from ..game import Game
from ..making import own_game
from ..objective import Objective
from ..problem import Problem
from ..problems.options import is_problem
from ..tabled_game import TabledGame
from .text_game import Prompt, TextGame

GAME_OVER = "The game is over."
_MOST_DESCRIBED = 10_000
Step = tuple[str, float, bool, bool, Info]


class AnyText(gym.spaces.Text):
    """A space of all strings. Its length and its characters only say what `sample` draws."""

    def __init__(self) -> None:
        super().__init__(100, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


@gym.vector.utils.create_shared_memory.register(AnyText)
def _refuse_shared_memory(space: AnyText, *_: Any, **__: Any) -> NoReturn:
    """Refuses, since it would cut prompts short. `AsyncVectorEnv` turns this error into advice."""
    raise gym.error.CustomSpaceError(f"{space} does not fit shared memory")


class TextEnv(gym.Env[str, str]):
    """Plays a game in words, through an inner env of the game itself. `text_env` makes one."""

    def __init__(self, text_game: TextGame, story: str | None) -> None:
        self.text_game, self.story = text_game, story
        self.observation_space, self.action_space = AnyText(), AnyText()
        self._tellings, self._inner = text_game.tellings(story), env_of(text_game.game)
        self._episode: int | None = None
        self._prompt: Prompt | None = None
        self._facts: Info = {}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        check_no_reset_options(options)
        super().reset(seed=seed)
        self._inner.np_random = self.np_random  # So a seed deals the same game as without words.
        self._random = self.np_random.spawn(1)[0]
        if seed is not None:  # The stories take turns, so that each is told equally often.
            self._episode = seed
        elif self._episode is None:
            self._episode = int(self._random.integers(len(self._tellings)))
        else:
            self._episode += 1
        self._telling = self._tellings[self._episode % len(self._tellings)]
        self._moves, self._earned = 0, 0.0
        self._obs, _ = self._inner.reset()
        self._situation = self.text_game.start(self._obs)
        return self._ask()

    def _ask(self) -> tuple[str, Info]:
        """Returns the prompt and `info` for the current situation, with the choices rotated."""
        first = int(self._random.integers(len(self._situation.allowed)))
        self._prompt = self.text_game.prompt(self._situation, self._telling, first)
        info = {"choices": [*self._prompt.choices], "story": self._telling.story.name}
        return self._prompt.text, info

    def step(self, action: str) -> Step:
        if self._prompt is None:
            raise gym.error.ResetNeeded("no episode is under way; call reset() before step()")
        text_game, chosen = self.text_game, self._prompt.action_in(action)
        move = self._action_for_invalid_reply() if chosen is None else chosen
        self._played, self._moves = (self._obs, move), self._moves + 1
        move_info: Info = {"regret": None, "invalid": chosen is None}
        if move is None:  # Giving up costs the lowest return, less what is lost already.
            self._facts = {}
            return self._last_step(self._lowest_return - min(self._earned, 0), True, move_info)
        if text_game.is_solved:
            move_info["regret"] = text_game.regrets(self._situation)[move]
        self._obs, raw_reward, terminated, _, self._facts = self._inner.step(move)
        reward = float(raw_reward)
        self._earned += reward
        if terminated or self._moves == text_game.objective.horizon:
            return self._last_step(reward, terminated, move_info)
        self._situation = text_game.after(self._situation, move, reward, self._obs)
        text, info = self._ask()
        return text, reward, False, False, info | move_info

    def _last_step(self, reward: float, terminated: bool, move_info: Info) -> Step:
        self._prompt, info = None, {"choices": [], "story": self._telling.story.name}
        return GAME_OVER, reward, terminated, not terminated, info | move_info

    @property
    def _lowest_return(self) -> float:
        game, horizon = self.text_game.game, self.text_game.objective.horizon
        return float(game.return_range(horizon or math.inf)[0])

    def _action_for_invalid_reply(self) -> int | None:
        """Returns the worst action if it is known, or else None to give up, or else any action."""
        if self.text_game.is_solved:
            return self.text_game.worst_action(self._situation)
        if math.isfinite(self._lowest_return):
            return None
        return int(self._random.choice(self._situation.allowed))

    def last_move(self) -> tuple[Any, int | None, Info]:
        """Returns the inner env's observation before the last move, the action, and its `info`."""
        return *self._played, self._facts

    def fork(self) -> "TextEnv":
        """Returns a copy in which to finish this episode, while this env goes on to others."""
        fork, game = copy(self), self._inner.game  # type: ignore[attr-defined]
        fork._inner = deepcopy(self._inner, {id(game): game})
        return fork


def warn_if_wordless(game: Game) -> None:
    """Warns if a game's prompts would lack its rules, or describe two observations alike."""
    if game.rules_in_words in ("", settings_in_words(game.options)):
        warnings.warn(
            f"the prompts of {game.id} do not tell its rules; give it a docstring or rules()",
            stacklevel=3,
        )
    if isinstance(game, TabledGame):
        numbers = np.unique(game.table.observation_of[:_MOST_DESCRIBED]).tolist()
        [(words, uses)] = Counter(map(game.describe_observation, numbers)).most_common(1)
        if uses > 1:
            warnings.warn(
                f"the prompts of {game.id} cannot tell apart two situations, each described as "
                f"{words!r}; let describe() say all that the player sees",
                stacklevel=3,
            )


def text_env(
    env: str | Problem | type[Problem], *, story: str | None = None, **options: Any
) -> gym.Env[str, str]:
    """Make a Gymnasium env in which a language model plays a game in words.

    Each observation is a prompt that stands alone, and each action is a reply. The move is the
    reply's last `[choice]` or `\\boxed{choice}`, after any `<think>` block. A reply with none plays
    the worst allowed move.

    Args:
        env: The id of one of knowwhen's games or of a registered problem, or a problem.
        story: Tell only this story, such as "classic". By default the game's stories take turns.
        **options: The game's options, and `max_episode_steps`.

    Returns:
        An env whose `info` has the `choices` and the `story`. After a step it also says whether
        the reply was `invalid`, and the move's exact `regret`, or None if best play is not known.

    Example:
        >>> env = text_env("MontyHall-v0", host="angel", story="classic")
        >>> prompt, info = env.reset(seed=0)
        >>> sorted(info["choices"])
        ['door 1', 'door 2', 'door 3']
        >>> prompt, reward, terminated, truncated, info = env.step("I would take [door 2].")
        >>> info["regret"], info["invalid"]
        (0.0, False)
    """
    if not (isinstance(env, str) or is_problem(env)):
        raise TypeError(
            f"text_env takes an id or a knowwhen.Problem, with its options, not {env!r}"
        )
    game, time_limit = own_game(env, options)
    warn_if_wordless(game)
    if time_limit and time_limit >= (game.longest_episode or math.inf):
        time_limit = None
    env_in_words = TextEnv(TextGame(game, Objective(time_limit)), story)
    arguments = {"env": env, "story": story, **options}
    env_in_words.spec = EnvSpec(
        "InWords", f"{__name__}:text_env", kwargs=arguments, order_enforce=False
    )
    return env_in_words
