"""Trains any learner. Grading is left to a callback, so learners cannot see the optimum."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym

from ..core.checks import count_up_to, one_of
from ..core.game import CompiledGame, Game
from ..core.objective import Objective
from ..core.progress import progress_bar
from ..core.seeds import spawn_seeds
from .agent import Agent
from .contest import Contest, Learner
from .extras import require
from .manifest import Training
from .presets.defaults import LEARNERS, Preset, preset_for
from .presets.fitting import (
    FITTED_LEARNERS,
    SHORTEST_FITTED_RUN,
    changes_for_size,
    changes_for_survey,
    giving_way,
    needs_a_rival,
    needs_a_survey,
)
from .sb3.network import ALGORITHMS
from .survey import SURVEY_STEPS, survey_game
from .tabular.learner import TabularLearner

Watcher = Callable[[Agent, int, int], None]  # The agent, the steps done and the steps planned.


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C during training. `agent` holds what was learned until then."""

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent = agent


def learn(
    name: str,
    game: Game,
    objective: Objective,
    env: gym.Env[Any, Any] | None,
    training: Training,
    settings: dict[str, Any],
    watch: Watcher | None = None,
    progress: bool = False,
) -> Agent:
    """Train on the compiled game, or through `env` if there is one."""
    name = one_of("learner", name, LEARNERS)
    preset, overrides = preset_for(name, game, objective.gamma), dict(settings)
    can_fit = name in FITTED_LEARNERS and env is None
    changes = changes_for_size(name, game, preset) if can_fit else {}
    usual_steps = changes.pop("steps", preset.pop("steps"))
    steps, surveyed = count_up_to("steps", overrides.pop("steps", usual_steps)), 0
    survey_seed, match_seed = spawn_seeds(training.seed, 7)[5:]  # Others use the first five.

    def set_up(extra: Preset) -> Learner:
        learner = _set_up(
            name, game, env, objective.horizon, training.seed, steps, preset | extra, overrides
        )
        learner.agent.name, learner.agent.training = name, training
        return learner

    if not (env is None and isinstance(game, CompiledGame) and steps >= SHORTEST_FITTED_RUN):
        learner = set_up({})
    else:
        if needs_a_survey(name, game, preset):
            survey, surveyed = survey_game(game, objective.horizon, survey_seed), SURVEY_STEPS
            preset |= changes_for_survey(name, game, survey, preset, overrides, objective.gamma)
            fitted_steps = preset.pop("steps", steps)
            steps = steps if "steps" in settings else fitted_steps
        changes = giving_way(name, changes, steps, overrides)
        learner = set_up(changes)
        if needs_a_rival(changes) and "features" not in overrides:
            learner = Contest(learner, partial(set_up, {}), game, objective, match_seed)

    with progress_bar(f"{name} on {game}", steps, progress) as show:

        def report(done: int) -> None:
            training.steps = surveyed + done
            show(training.steps)
            if watch:
                watch(learner.agent, training.steps, steps)

        try:
            if watch and name not in ALGORITHMS:  # A network reports its own start.
                watch(learner.agent, 0, steps)
            learner.learn(steps - surveyed, report)
        except KeyboardInterrupt:
            raise TrainingInterrupted(learner.agent) from None
    return learner.agent


def _set_up(
    name: str,
    game: Game,
    env: gym.Env[Any, Any] | None,
    time_limit: int | None,
    seed: int,
    steps: int,
    preset: dict[str, Any],
    overrides: dict[str, Any],
) -> Learner:
    if name in ALGORITHMS:
        require("sb3", name)
        from .sb3.learner import NetworkLearner

        return NetworkLearner(name, game, env, time_limit, seed, steps, preset, overrides)
    if "epsilon" in overrides:  # What a user gives stays as it is.
        preset = {one: value for one, value in preset.items() if one != "final_epsilon"}
    return TabularLearner(name, game, env, time_limit, seed, preset | overrides)
