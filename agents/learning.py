"""Trains any learner. Grading is left to a callback, so learners cannot see the optimum."""

from collections.abc import Callable
from typing import Any, Protocol

from ..envs.arena import Arena
from ..envs.checks import one_of, whole_number
from .agent import Agent, Training
from .extras import require
from .network import ALGORITHMS
from .presets import BASES, preset_for
from .progress import progress_bar
from .tabular import TabularLearner

Watcher = Callable[[Agent, int, int], None]  # The agent, the steps done and the steps planned.


class Learner(Protocol):
    @property
    def agent(self) -> Agent: ...

    def learn(self, steps: int, report: Callable[[int], None]) -> None: ...


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C during training. `agent` holds what was learned until then."""

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent = agent


def learn(
    name: str,
    arena: Arena,
    seed: int,
    settings: dict[str, Any],
    watch: Watcher | None = None,
    progress: bool = False,
) -> Agent:
    preset, overrides = preset_for(one_of("learner", name, BASES), arena.game), dict(settings)
    steps = whole_number("steps", overrides.pop("steps", preset.pop("steps")), 1)
    learner = _set_up(name, arena, seed, steps, preset, overrides)
    agent = learner.agent
    agent.name = name
    agent.training = training = Training(seed)
    with progress_bar(f"{name} on {arena.game}", steps, progress) as show:

        def report(done: int) -> None:
            training.steps = done
            show(done)
            if watch:
                watch(agent, done, steps)

        try:
            learner.learn(steps, report)
        except KeyboardInterrupt:
            raise TrainingInterrupted(agent) from None
    return agent


def _set_up(
    name: str,
    arena: Arena,
    seed: int,
    steps: int,
    preset: dict[str, Any],
    overrides: dict[str, Any],
) -> Learner:
    if arena.normalizer is not None:
        raise ValueError("train cannot save a VecNormalize; train with Stable-Baselines3 itself")
    if name in ALGORITHMS:
        require("sb3", name)
        from .sb3_learner import NetworkLearner

        return NetworkLearner(name, arena, seed, steps, preset, overrides)
    if arena.obstacle:
        raise ValueError(f"{name} plays the bare game, but {arena.obstacle}; use ppo, dqn or a2c")
    return TabularLearner(name, arena.game, seed, preset | overrides)
