"""Plays a text policy: simulates its episodes, or tabulates its replies for an exact value.

The table asks every prompt that the game can give, and then repeats some to check that the moves
stay the same.
"""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import Any

import numpy as np

from ..agents.text_agent import BATCH, TextAgent
from ..core.arrays import Floats
from ..core.exact.model import END, Model, NotExactError
from ..core.exact.occupancy import Occupancy, policy_occupancy
from ..core.exact.table import TableModel, graph_of_states
from ..core.objective import Objective
from ..core.text.env import TextEnv
from ..core.text.text_game import Branch, Prompt, Situation, TextGame
from ..interop.envs.play_check import FULL_CHECK
from .decisions import DecisionLog
from .playing import EndlessEpisodeError, limits_of
from .sample import Sample

# Each prompt may cost money, so these are far below the limits for other policies.
USUAL_EPISODES, MOST_PROMPTS, _PATIENCE = 100, 20_000, 1000
# This many repeats almost surely catch a model that changes its move in one reply of 200.
REPEATED_PROMPTS = FULL_CHECK.games
_MOST_BRANCHES = 3_000_000


@dataclass
class _TextEpisode:
    env: TextEnv
    prompt: str
    earned: float = 0.0
    steps: list[tuple[Any, Any, float]] = field(default_factory=list)  # Obs, action and reward.


def samples_in_words(
    agent: TextAgent, episodes: int, deals: int, log: DecisionLog | None
) -> Iterator[Sample]:
    """Yields a sample per episode. A batched policy plays a fixed set of episodes side by side."""
    game, objective = agent.text_game.game, agent.text_game.objective
    limits = limits_of(game, objective, _PATIENCE)
    dealer, dealt, replies, invalid = TextEnv(agent.text_game, agent.policy.story), 0, 0, 0
    while dealt < episodes:
        # A lone first episode, so that a model that never ends one is found out cheaply.
        is_alone = not agent.policy.batched or (limits.must_end and not dealt)
        wave = []
        for _ in range(1 if is_alone else min(BATCH, episodes - dealt)):
            prompt, _ = dealer.reset(seed=None if dealt else deals)
            wave.append(_TextEpisode(dealer.fork(), prompt))
            dealt += 1
        running = wave
        for step in range(limits.steps):
            asked, running = running, []
            answers = agent.replies_to([episode.prompt for episode in asked])
            for episode, reply in zip(asked, answers, strict=True):
                episode.prompt, reward, terminated, truncated, info = episode.env.step(reply)
                episode.steps.append((*episode.env.last_move()[:2], reward))
                episode.earned += limits.gamma**step * reward
                replies, invalid = replies + 1, invalid + info["invalid"]
                if not (terminated or truncated):
                    running.append(episode)
            if not running:
                break
        if running and limits.must_end:
            raise EndlessEpisodeError(agent.name, limits.steps)
        agent.note_invalid(invalid, replies)
        for episode in wave:
            if log and not log.is_full:
                observations, actions, rewards = zip(*episode.steps, strict=True)
                dtype = game.observation_space.dtype
                log.add_episode(np.array(observations, dtype), actions, rewards)
            yield Sample.of_episode(game, episode.earned, episode.env.last_move()[2])


class PromptTable:
    """What a text policy does in every situation, under each telling and order of the choices."""

    def __init__(self, agent: TextAgent) -> None:
        """Raises `NotExactError`, before anything is asked, if there are too many prompts."""
        text_game = agent.text_game
        self._situations, self._model = _model_of_situations(text_game, len(agent.tellings))
        prompts = [
            (telling_number, situation_number, text_game.prompt(situation, telling, first))
            for telling_number, telling in enumerate(agent.tellings)
            for situation_number, situation in enumerate(self._situations)
            for first in range(len(situation.allowed))
        ]
        texts = list(dict.fromkeys(prompt.text for _, _, prompt in prompts))
        replies, invalid = dict(zip(texts, agent.replies_to(texts), strict=True)), set()
        _check_repeatable(agent, {prompt.text: prompt for _, _, prompt in prompts}, replies)
        self._action_probs = np.zeros((len(agent.tellings), *self._model.graph.allowed.shape))
        for telling_number, situation_number, prompt in prompts:
            if (action := prompt.action_in(replies[prompt.text])) is None:
                action = text_game.worst_action(self._situations[situation_number])
                invalid.add(prompt.text)
            self._action_probs[telling_number, situation_number, action] += 1 / len(prompt.actions)
        agent.note_invalid(len(invalid), len(texts))

    def occupancy(self, model: Model, objective: Objective) -> Iterator[Occupancy]:
        """Yields how often each move of the solver's model is played, averaged over tellings."""
        states = np.array([situation.state for situation in self._situations])
        stages = np.array([situation.stage for situation in self._situations])
        share = 1 / len(self._action_probs)
        for probs in self._action_probs:
            # A situation holds its own clock, so the time limit is in the graph already.
            for part in policy_occupancy(
                self._model, probs.__getitem__, Objective(None, objective.gamma)
            ):
                earned = part.earned * share
                for stage in np.unique(stages[part.states]).tolist():
                    rows = stages[part.states] == stage
                    reached, places = np.unique(states[part.states[rows]], return_inverse=True)
                    flow: Floats = np.zeros((len(reached), part.flow.shape[1]))
                    np.add.at(flow, places, part.flow[rows] * share)
                    yield Occupancy(stage, reached, flow, earned, part.trapped * share)
                    earned = 0.0  # The part's reward counts only once.


def _check_repeatable(
    agent: TextAgent, prompts: Mapping[str, Prompt], replies: Mapping[str, str]
) -> None:
    """Asks prompts again, and raises `NotExactError` if one gets another move than before."""
    texts = random.Random(0).sample([*prompts], len(prompts))
    repeats = [*islice(cycle(texts), REPEATED_PROMPTS)]
    # In ever larger batches, so that a model that samples is found out cheaply.
    while repeats:
        size = max(8, REPEATED_PROMPTS - len(repeats))
        batch, repeats = repeats[:size], repeats[size:]
        for text, reply in zip(batch, agent.replies_to(batch), strict=True):
            if prompts[text].action_in(reply) != prompts[text].action_in(replies[text]):
                raise NotExactError(
                    f"{agent.name} gave different moves for the same prompt, {replies[text]!r:.80} "
                    f"and {reply!r:.80}, so it samples its replies or keeps state"
                )


def _model_of_situations(text_game: TextGame, tellings: int) -> tuple[list[Situation], Model]:
    """Returns every reachable situation, and a model whose observations are their numbers."""
    situations: list[Situation] = []
    numbers: dict[Situation | None, int] = {None: END}
    prompts = 0

    def number_of(situation: Situation | None) -> int:
        nonlocal prompts
        if situation is not None and situation not in numbers:
            numbers[situation] = len(situations)
            situations.append(situation)
            prompts += tellings * len(situation.allowed)
            if prompts > MOST_PROMPTS:
                raise NotExactError(f"{text_game.game} has over {MOST_PROMPTS:,} prompts to ask")
        return numbers[situation]

    starts = {number_of(after): chance for chance, _, after in text_game.openings()}
    actions, sizes, rows = range(text_game.game.actions), [], []
    for situation in situations:  # The list grows as new ones are met.
        for action in actions:
            is_allowed = action in situation.allowed
            branches = text_game.branches(situation, action) if is_allowed else [Branch(1, 0, None)]
            sizes.append(len(branches))
            rows += [(number_of(after), chance, reward) for chance, reward, after in branches]
        if len(rows) > _MOST_BRANCHES:
            raise NotExactError(f"{text_game.game} has too many outcomes to list in words")
    start, indices = np.zeros(len(situations)), np.arange(len(situations))
    start[[*starts]] = [*starts.values()]
    allowed = np.array([np.isin(actions, situation.allowed) for situation in situations])
    graph = graph_of_states(start, allowed, np.array(sizes), *np.array(rows, np.float64).T)
    return situations, TableModel(graph, indices, indices, text_game.game)  # type: ignore[arg-type]
