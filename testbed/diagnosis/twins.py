"""Twin runs: trains the learner twice with one seed, and changes one kind of datum the second time.

Equal runs prove that the learner ignored the datum, provided that a control, which changes an
ordinary reward, does show. Different runs are only a lead, for a learning probe to confirm.
"""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise

from . import thresholds as limits
from .launcher import Launcher
from .twin_env import NO_CHANGE, NO_SCENARIO, Change, Scenario
from .twin_run import Trace, TwinRun

_CONTROL = Change("ordinary reward")
# Most rollouts have a power of two or a round number as their length, and so divide one of these.
_LIKELY_PERIODS = 512, 600
# A sound learner ignores these, so equal runs need no further proof.
_MUST_NOT_MATTER = "reset reward", "terminal observation"


@dataclass
class Twins:
    """The twin runs of one diagnosis.

    Attributes:
        matters: For each datum that was decided, whether changing it changed the learner.
        mishaps: For each kind of fault that stopped a run at the end of an episode, the evidence.
        is_repeatable: False if two runs with the same data differed, so that nothing is proved.
        are_usable: Whether it is repeatable, and the control shows.
        base: The unchanged run.
        rollout: The steps of each env between updates, if they were stated or seen.
    """

    launcher: Launcher
    rollout: int | None = None
    matters: dict[str, bool] = field(default_factory=dict)
    mishaps: dict[str, str] = field(default_factory=dict)
    is_repeatable: bool = True
    are_usable: bool = False
    base: Trace | None = None
    runs: int = 0
    steps: int = 0
    _done: dict[TwinRun, Trace | None] = field(default_factory=dict)

    @property
    def reads_weights(self) -> bool:
        return bool(self.base and self.base.weights)

    @property
    def learns_from_whole_episodes(self) -> bool:
        return self.matters.get("unfinished episode") is False

    @property
    def ranks_whole_episodes(self) -> bool:
        """Whether only an episode's total counts, as in the cross-entropy method."""
        return self.matters.get("timing of rewards") is False

    @property
    def may_update_per_episode(self) -> bool:
        """Whether each update may see only a whole episode or a few, where episodes are short."""
        if self.base and self.base.weights:
            return self.learns_from_whole_episodes or not self.base.updates_mid_episode
        return self.learns_from_whole_episodes or not self.is_repeatable

    @property
    def updates_on_several_episodes(self) -> bool:
        """Whether its weights show that it gathers several episodes for each update."""
        if not (self.base and self.base.weights):
            return False
        return self.base.episodes > limits.EPISODES_PER_UPDATE * len(self.base.weights)

    @property
    def compared(self) -> str:
        """What is compared between two runs, in words."""
        has_values = self.base and self.base.values is not None
        others = " and weights" if self.reads_weights else " and values" if has_values else ""
        return f"actions{others}"

    def start(self) -> bool:
        """Find how long the runs must be for the control to show. Return whether it does.

        If it never shows, though the weights keep changing, see whether any reward matters at all.
        """
        for self.steps in limits.TWIN_STEPS:
            if not (base := self._base_run()):
                return False
            [control] = self._traces([self._twin_of(base, self._run(), _CONTROL)])
            if control and _differs_early(base, control):
                [again] = self._traces([self._twin_of(base, self._run(), NO_CHANGE)])
                self.are_usable = self.is_repeatable = bool(again and not _differs(base, again))
                return self.is_repeatable
            ends_by_itself = base.steps < self.steps / 2
            if ends_by_itself:
                break
        assert base
        keeps_updating = len({*base.weights}) >= limits.FEWEST_CHANGES
        if keeps_updating and control and not _differs(base, control):
            [twin] = self._traces([self._twin_of(base, self._run(), Change("any reward"))])
            if twin and not _differs(base, twin):
                self.matters["any reward"] = False
        return False

    def _base_run(self) -> Trace | None:
        """Make the unchanged run. A learner that fails at a time limit gets no more of them."""
        [self.base] = self._traces([self._run()])
        settings = self.launcher.settings
        if "truncation" in self.mishaps and settings.has_time_limits:
            self.launcher.settings = settings._replace(has_time_limits=False)
            [self.base] = self._traces([self._run()])
            if not self.base and "termination" not in self.mishaps:
                del self.mishaps["truncation"]  # It fails without time limits too.
        return self.base

    def test(self, data: list[str]) -> None:
        """Change each of these data in turn, where the learner meets it."""
        assert self.base
        is_met = {
            "gamma": self.base.takes_gamma,
            "reset reward": "NextStep" in self.base.autoreset_modes,
            "truncated flag": self.base.truncations > 0,
            "truncated observation": self.base.truncations > 0,
        }
        changes = [Change(datum) for datum in data if is_met.get(datum, True)]
        twins = self._traces([self._twin_of(self.base, self._run(), change) for change in changes])
        for change, twin in zip(changes, twins, strict=True):
            if twin and _differs(self.base, twin):
                self.matters[change.datum] = True
            elif twin and (change.datum in _MUST_NOT_MATTER or self._is_proved(change, twin)):
                self.matters[change.datum] = False

    def test_learning_mid_episode(self) -> None:
        """See whether rewards matter while an episode goes on, as they do if it bootstraps."""
        assert self.base
        # In a vector env, an update may wait for one episode of each env, while others begin.
        if self.base.updates_mid_episode and not self.base.autoreset_modes:
            self.matters["unfinished episode"] = True
            return
        run = self._run(Scenario("never ends", self.base.last_turn // 2))
        [base] = self._traces([run])
        [twin] = self._traces([self._twin_of(base, run, Change("any reward"))]) if base else [None]
        if base and twin:
            self.matters["unfinished episode"] = _differs(base, twin)

    def handles_own_time_limit(self, time_limit: int) -> bool:
        """Whether it handles episodes that are cut short exactly where its own env cuts them.

        A script that counts its steps, and does not read the flag, misses only earlier limits.
        """
        least = self.base.steps if self.base and self.base.weights else limits.STEPS_TO_CONFIRM
        steps = least + 2 * time_limit
        run = replace(
            self._run(Scenario("time limit", time_limit)), steps=steps, most_updates=steps
        )
        run = replace(run, settings=run.settings._replace(has_time_limits=True))
        had_mishap = "truncation" in self.mishaps
        [base] = self._traces([run])
        if had_mishap or not base:
            return bool(base)
        [twin] = self._traces([self._twin_of(base, run, Change("truncated observation"))])
        return bool(twin and _differs(base, twin))

    def test_rewards_at_rollout_ends(self) -> None:
        """Change the reward of each rollout's last step. The control changes the one before."""
        assert self.base
        period, phase = self.rollout, 0
        if self.reads_weights and not self.rollout:
            turns = self.base.update_turns
            period = math.gcd(*(later - earlier for earlier, later in pairwise(turns)))
            if period < 2:
                return
            phase = turns[0] % period
            self.rollout = None if phase else period
        for length in [period] if period else _LIKELY_PERIODS:
            change = Change("any reward", length, phase)
            control = change._replace(phase=(phase - 1) % length)
            [twin] = self._traces([self._twin_of(self.base, self._run(), change)])
            if twin and _differs(self.base, twin):
                self.matters["rollout's last reward"] = True
            elif twin and self._is_proved_by_a_longer_run(change, control):
                self.matters["rollout's last reward"], self.rollout = False, length
                return

    def test_observations_at_rollout_ends(self) -> None:
        """Change what follows a rollout's last step, and compare right after that update.

        The next rollout trains on that observation in any case, so actions cannot show this. It
        takes weights, or the values that training ends with.
        """
        assert self.base
        if not self.reads_weights and self.base.values is None:
            return
        goes_on = self._at_an_update("goes on", 0)
        if goes_on is False:  # Clipping of the error or of the gradient can hide it once.
            goes_on = self._at_an_update("goes on", 1)
        if goes_on is not None:
            self.matters["observation after a rollout"] = goes_on
            if (ends := self._at_an_update("terminates", 0)) is not None:
                self.matters["observation after a rollout's termination"] = ends

    def _at_an_update(self, event: str, attempt: int) -> bool | None:
        """Return whether the next observation matters, or None if not even the reward does."""
        assert self.base
        update = min(2 + attempt, len(self.base.weights))
        turn = self.base.update_turns[update - 1] if update else self.base.last_turn
        run = self._run(Scenario(event, turn))
        run = replace(run, most_updates=update) if update else replace(run, seed=run.seed + attempt)
        base, twin = self._traces([run, replace(run, change=Change("next observation"))])
        if not (base and twin and twin.changes):
            return None
        if turn != (base.update_turns[-1] if base.weights else base.last_turn):
            return None  # The scenario has moved the update.
        if (base.weights, base.values) != (twin.weights, twin.values):
            return True
        if event == "terminates":
            return False
        [control] = self._traces([replace(run, change=Change("any reward"))])
        shows = control and (base.weights, base.values) != (control.weights, control.values)
        return False if shows else None

    def _is_proved(self, change: Change, twin: Trace) -> bool:
        """Whether a twin that was equal to the base proves that the learner ignores the datum."""
        if self.reads_weights:
            return change.datum == "gamma" or twin.changes >= limits.FEWEST_CHANGES
        return self._is_proved_by_a_longer_run(change, _CONTROL)

    def _is_proved_by_a_longer_run(self, change: Change, control: Change) -> bool:
        """Compare again with another seed, as a small effect may take long to alter an action."""
        run = replace(self._run(), seed=self.launcher.seed_of(1))
        if not self.reads_weights:
            is_rare = change.period > 1
            steps = limits.STEPS_TO_CONFIRM_IF_RARE if is_rare else limits.STEPS_TO_CONFIRM
            run = replace(run, steps=max(self.steps, steps))
        [base] = self._traces([run])
        if not base or (not base.weights and base.steps < limits.FIRST_STEPS):
            return False
        twin, shown = self._traces([self._twin_of(base, run, made) for made in (change, control)])
        return bool(twin and shown and not _differs(base, twin) and _differs_early(base, shown))

    def _run(self, scenario: Scenario = NO_SCENARIO) -> TwinRun:
        settings, seed = self.launcher.settings, self.launcher.seed_of(0)
        return TwinRun(settings, self.steps, seed, scenario=scenario)

    def _twin_of(self, base: Trace, run: TwinRun, change: Change) -> TwinRun:
        actions, weights = tuple(base.actions), tuple(base.weights)
        return replace(run, change=change, expected_actions=actions, expected_weights=weights)

    def _traces(self, runs: list[TwinRun]) -> list[Trace | None]:
        """Do these runs. One that fails gives None, and the probes will report its error."""
        new = [run for run in runs if run not in self._done]
        named = [(f"twin-{self.runs + index + 1}", run) for index, run in enumerate(new)]
        self.runs += len(new)
        for run, outcome in zip(new, self.launcher.launch(named), strict=True):
            if mishap := outcome.result.get("mishap"):
                self.mishaps.setdefault(*mishap)
            self._done[run] = None if mishap or outcome.error else Trace(**outcome.result)
        return [self._done[run] for run in runs]


def _first_difference(first: list[int], second: list[int]) -> float:
    """Return how far through `first` the two part, from 0 to 1, or infinity if they never do."""
    for index, (own, other) in enumerate(zip(first, second, strict=False)):
        if own != other:
            return (index + 1) / len(first)
    return math.inf


def _differs(base: Trace, twin: Trace) -> bool:
    return (base.actions, base.weights, base.values) != (twin.actions, twin.weights, twin.values)


def _differs_early(base: Trace, twin: Trace) -> bool:
    """Whether the runs part so soon that a weaker change would have had time to show as well."""
    if base.weights:
        return _first_difference(base.weights, twin.weights) <= limits.EARLY
    has_other_values = twin.values is not None and twin.values != base.values
    return has_other_values or _first_difference(base.actions, twin.actions) <= limits.EARLY
