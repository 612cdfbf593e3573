"""Trains the learner on one probe, and reads what it did and what it learned."""

import math
from dataclasses import dataclass
from typing import Any

from gymnasium.spaces import flatdim

from .learner_run import LearnerRun, takes_gamma
from .measures import MEASURES, UNCLEAR, Reading, RunRecord, mean_share
from .optimizers import optimizers_that_step
from .probe import CLOSING, OPENING, Move, Probe, ProbeState, is_of_values
from .probe_env import ProbeEnvs
from .spaces import Spaces, has_fractions
from .thresholds import GAMMA


@dataclass(frozen=True)
class ProbeRun(LearnerRun):
    probe: Probe

    def result(self, learner: Any) -> dict[str, Any]:
        spaces = Spaces.own(self.probe, self.settings.actions, self.settings.observations)
        envs = ProbeEnvs(self.probe, spaces, self.seed)
        if self.settings.episodes and self.probe.can_repeat:
            envs.least_length = math.ceil(self.steps / self.settings.episodes)
        with optimizers_that_step() as stepped:
            policy = self.train(learner, envs)
        gamma = GAMMA if takes_gamma(learner) else policy.gamma if policy else None
        values = policy.all_values() if policy and self.settings.reads_critic else None
        run = RunRecord(envs, policy, values, gamma)
        readings = {
            name: MEASURES[check.measure](run, check)
            for name, check in self.probe.checks.items()
            if values is not None or not is_of_values(name)
        }
        if self.settings.has_optimizer and not stepped:  # It may be waiting for some condition.
            readings = dict.fromkeys(readings, Reading(UNCLEAR, "its optimizer never took a step"))
        return {"traits": _traits(run), "readings": readings, "situations": _situations(run)}


def _traits(run: RunRecord) -> dict[str, Any]:
    """Return what the run showed about the learner, by which the other probes are chosen."""
    envs, policy = run.envs, run.policy
    return {
        "steps": envs.steps,
        "episodes": envs.episodes + 1,
        "gamma": run.gamma,
        "why_no_critic": policy.why_no_critic if policy else "a script shows only what it does",
        "has_memory": bool(policy and policy.has_memory),
        "has_reset": bool(policy and policy.has_reset),
        "takes_mask": bool(policy and policy.takes_mask),
        "is_continuous": envs.spaces.is_continuous,
        "has_fractions": has_fractions(envs.spaces.observations),
        "has_time_limits": envs.has_time_limits,
        "inputs": flatdim(envs.spaces.observations),
        "observations": envs.spaces.observation_count,
        "autoreset_modes": sorted(envs.autoreset_modes),
        "repeats_a_seed": envs.repeats_a_seed,
    }


def _situations(run: RunRecord) -> list[dict[str, Any]]:
    """Return a row of the report for each situation.

    True values are given only where a check reads them, as elsewhere they depend on the policy.
    """
    probe, rows, has_values = run.envs.probe, [], run.action_values is not None
    checks = [check for name, check in probe.checks.items() if is_of_values(name) and check.kinds]
    measured = {name for check in checks for name in check.situations if has_values}
    for name, situation in probe.situations.items():
        best, truth = run.best_action(name), run.true_values(name)
        true_range = [float(truth.min()), float(truth.max())]
        late_share = mean_share(run.played_late(name))
        rows.append(
            {
                "name": name,
                "rules": _rules_in_words(situation, best),
                "value": run.value(name) if has_values else None,
                "true_values": true_range if name in measured else None,
                "share": late_share if best is None else mean_share(run.answers(name)),
                "late_share": late_share,
                "best_action": best,
                "untried": [action for action in (0, 1) if run.hardly_tried(name, action)],
            }
        )
    return [row for row in rows if row["name"] not in (OPENING, CLOSING)]


def _rules_in_words(situation: ProbeState, best_action: int | None) -> str:
    if situation.target is not None:
        return f"The best action lies {situation.target:.0%} of the way through its range."
    better, worse = map(_move_in_words, situation.moves[:: -1 if best_action else 1])
    if situation.allowed_action is not None:
        return f"The mask allows only the action that {better}."
    if best_action is None:
        return f"Either action {better}."
    return f"The better action {better}. The other {worse}."


def _move_in_words(move: Move) -> str:
    parts = [f"pays {move.reward:g}"]
    if ahead := " or ".join(f'"{name}"' for name in dict.fromkeys(move.to) if name != CLOSING):
        parts.append(f"{'may lead' if CLOSING in move.to else 'leads'} to {ahead}")
    if move.truncates or not move.to:
        parts.append("meets a time limit" if move.truncates else "ends the episode")
    afterwards = f'; the next episode starts at "{move.next_start}"' if move.next_start else ""
    return " and ".join(parts) + afterwards
