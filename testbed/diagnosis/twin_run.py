"""Trains the learner on the twin env, and returns checksums of what it did and learned."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from .fingerprints import Fingerprints, checksum_of
from .learner_run import LearnerRun, takes_gamma
from .optimizers import optimizers_that_step
from .probe_env import StopRun
from .spaces import Spaces
from .thresholds import GAMMA, MOST_TWIN_UPDATES, OTHER_GAMMA, TRIAL_STEPS
from .twin_env import NO_CHANGE, NO_SCENARIO, TWIN_PROBE, Change, Scenario, TwinEnvs


class Trace(NamedTuple):
    """What one twin run showed. `Fingerprints` describes the first five.

    Attributes:
        values: A checksum of the values of the returned policy, if it shows any.
        changes: How many steps were changed.
    """

    actions: list[int]
    weights: list[int]
    update_turns: list[int]
    last_turn: int
    updates_mid_episode: bool
    values: int | None
    steps: int
    episodes: int
    changes: int
    truncations: int
    autoreset_modes: list[str]
    takes_gamma: bool


@dataclass(frozen=True)
class TwinRun(LearnerRun):
    """One of two twin runs.

    Attributes:
        expected_actions: The checksums of the other run. This one stops where it differs.
    """

    change: Change = NO_CHANGE
    scenario: Scenario = NO_SCENARIO
    most_updates: int = MOST_TWIN_UPDATES
    expected_actions: tuple[int, ...] = ()
    expected_weights: tuple[int, ...] = ()

    def result(self, learner: Any) -> dict[str, Any]:
        spaces = Spaces.own(TWIN_PROBE, self.settings.actions, self.settings.observations)
        prints = Fingerprints(self.most_updates, self.expected_actions, self.expected_weights)
        envs = TwinEnvs(spaces, self.seed, self.change, self.scenario, prints)
        if self.scenario.event == "never ends":  # The learner may wait for the end for ever.
            envs.most_steps = self.steps
        gamma = OTHER_GAMMA if self.change.datum == "gamma" else GAMMA
        with optimizers_that_step() as prints.optimizers_stepped:
            policy = self.train(learner, envs, gamma)
        prints.note_update()
        values = policy.all_values() if policy else None
        return Trace(
            prints.actions,
            prints.weights,
            prints.update_turns,
            prints.turn,
            prints.updates_mid_episode,
            None if values is None else checksum_of(values.values()),
            envs.steps,
            envs.episodes,
            envs.changes,
            envs.truncations,
            sorted(envs.autoreset_modes),
            takes_gamma(learner),
        )._asdict()


@dataclass(frozen=True)
class InterfaceTrial(LearnerRun):
    """A few steps of a script, to see how far it gets with one of Gym's two interfaces."""

    def result(self, learner: Any) -> dict[str, Any]:
        spaces = Spaces.own(TWIN_PROBE, self.settings.actions, self.settings.observations)
        prints = Fingerprints(MOST_TWIN_UPDATES, (), ())
        envs = TwinEnvs(spaces, self.seed, NO_CHANGE, NO_SCENARIO, prints)
        envs.most_steps, envs.has_time_limits = TRIAL_STEPS, False
        with suppress(Exception, StopRun):
            self.run_script(learner, envs, self.steps, GAMMA)
        return {"steps": envs.steps}
