"""Trains any learner. Grading is left to a callback, so learners cannot see the optimum."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym

from ..core.checks import count_up_to, one_of
from ..core.game import CompiledGame, Game
from ..core.objective import Objective
from ..core.progress import progress_bar
from .agent import Agent
from .contest import Contest, Learner
from .extras import require
from .manifest import Training
from .presets.defaults import LEARNERS, Preset, preset_for
from .presets.fitting import (
    FITTED_LEARNERS,
    SHORTEST_FITTED_RUN,
    applicable_changes,
    changes_for_size,
    changes_for_survey,
    needs_a_rival,
    needs_a_survey,
)
from .sb3.network import ALGORITHMS
from .seed_uses import SeedUse, seed_for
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
    """Trains the named learner on the compiled game, or through `env` if there is one.

    Its preset is first fitted to the game. The user's `settings` override the result.
    """
    name = one_of("learner", name, LEARNERS)
    preset, overrides = preset_for(name, game, objective.gamma), dict(settings)
    can_fit = name in FITTED_LEARNERS and env is None
    changes = changes_for_size(name, game, preset) if can_fit else {}
    default_steps = changes.pop("steps", preset.pop("steps"))
    steps, survey_steps = count_up_to("steps", overrides.pop("steps", default_steps)), 0
    seed, time_limit = training.seed, objective.horizon

    def set_up(extra: Preset) -> Learner:
        defaults = preset | extra
        learner: Learner
        if name in ALGORITHMS:
            require("sb3", name)
            from .sb3.learner import NetworkLearner

            learner = NetworkLearner(name, game, env, time_limit, seed, steps, defaults, overrides)
        else:
            if "epsilon" in overrides:  # A user's epsilon does not decay unless they ask for that.
                defaults.pop("final_epsilon", None)
            learner = TabularLearner(name, game, env, time_limit, seed, defaults | overrides)
        learner.agent.name, learner.agent.training = name, training
        return learner

    if env is None and isinstance(game, CompiledGame) and steps >= SHORTEST_FITTED_RUN:
        if needs_a_survey(name, game, preset):
            survey = survey_game(game, time_limit, seed_for(SeedUse.SURVEY, seed))
            preset |= changes_for_survey(name, game, survey, preset, overrides, objective.gamma)
            fitted_steps, survey_steps = preset.pop("steps", steps), SURVEY_STEPS
            steps = steps if "steps" in settings else fitted_steps
        changes = applicable_changes(name, changes, steps, overrides)
        learner = set_up(changes)
        if needs_a_rival(changes) and "features" not in overrides:
            match_seed = seed_for(SeedUse.MATCH, seed)
            learner = Contest(learner, partial(set_up, {}), game, objective, match_seed)
    else:
        learner = set_up({})

    with progress_bar(f"{name} on {game}", steps, progress) as show:

        def report(done: int) -> None:
            training.steps = survey_steps + done
            show(training.steps)
            if watch:
                watch(learner.agent, training.steps, steps)

        try:
            if watch and name not in ALGORITHMS:  # A network reports its own start.
                watch(learner.agent, 0, steps)
            learner.learn(steps - survey_steps, report)
        except KeyboardInterrupt:
            raise TrainingInterrupted(learner.agent) from None
    return learner.agent
