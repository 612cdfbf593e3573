"""Exploration that reaches the end of a long episode, for a table whose `repeat` is above 0.

Where an action can end the game, a learner that explores at every step never gets far. This one
saves its exploring for a trial: one step at which it plays the choice that its bonus favours. It
gets there by greedy play or by repeating one random choice, and plays greedily afterwards, so that
the return judges the trial alone. A choice has a quota of trials, which spreads them over the rows.

Each rollout's plan is kept in the learner's memory. The plan is all zeros where `repeat` is 0.
"""

import math

from ...core.arrays import Ints
from ...core.engine.jit import compiled
from ...core.engine.rules import UNBOUNDED
from ...core.engine.streams import below, uniform

# The memory's slots after its random stream.
REPEATED = 1  # The choice to repeat, which is the rollout's first.
_REPEATS_UNTIL = 2  # The step at which repeating stops.
_TRIALS_FROM = 3  # The first step that may be a trial, or UNBOUNDED if none is planned.
_LAST_TRIAL = 4  # The last step that was not greedy, or UNBOUNDED while a trial is sought.
_QUOTA = 5  # A choice gets trials until it has this many visits, in units of 1 / _QUOTA_UNIT.
MEMORY_SIZE = 6
_QUOTA_UNIT, _MOST_QUOTA = 1024, 2**52
ANY = -1  # Stands for a choice that is still to be drawn at random.


@compiled
def plan_rollout(memory: Ints, repeat: float, longest: int) -> None:
    """Plans the next rollout. Three in four look for a trial, and the rest measure greedy play.

    `longest` is the most steps that a rollout may take, and `repeat` is the chance that it begins
    by repeating one choice.
    """
    if memory[_TRIALS_FROM] != UNBOUNDED:  # Steer the quota, so that half of the searches succeed.
        change = 1 + memory[_QUOTA] // 256
        change = change if memory[_LAST_TRIAL] == UNBOUNDED else -change
        memory[_QUOTA] = min(max(0, memory[_QUOTA] + change), _MOST_QUOTA)
    repeats = uniform(memory) < repeat
    depth = below(memory, longest) if repeats else 0
    if below(memory, 4):
        memory[_REPEATS_UNTIL], memory[_TRIALS_FROM] = longest * repeats, depth
        memory[_LAST_TRIAL] = UNBOUNDED
    else:
        memory[_REPEATS_UNTIL], memory[_TRIALS_FROM] = depth, UNBOUNDED
        memory[_LAST_TRIAL] = max(0, depth - 1)


@compiled
def is_trial(memory: Ints, step: int, visits: float) -> bool:
    """Whether to try a choice that has had this many visits. If so, the plan records the trial."""
    if step < memory[_TRIALS_FROM]:
        return False
    quota = memory[_QUOTA] / _QUOTA_UNIT
    if memory[_LAST_TRIAL] != UNBOUNDED:  # Allow a few more: some rows lie only beyond a trial.
        quota = min(quota, math.sqrt(quota))
    if visits >= quota or uniform(memory) >= quota - visits:
        return False
    memory[_REPEATS_UNTIL] = memory[_LAST_TRIAL] = step
    return True


@compiled
def last_trial(memory: Ints) -> int:
    """Returns the step of the rollout's last trial, or UNBOUNDED if there has been none."""
    return UNBOUNDED if memory[_TRIALS_FROM] == UNBOUNDED else int(memory[_LAST_TRIAL])


@compiled
def choice_between_trials(memory: Ints, step: int, longest: int, greedy: int) -> int:
    """Returns the repeated choice while the plan repeats, and afterwards the greedy one."""
    if step >= memory[_REPEATS_UNTIL]:
        return greedy
    # A rare random choice leads to the rows that pure repeats never reach.
    return ANY if step == 0 or below(memory, longest) == 0 else int(memory[REPEATED])


@compiled
def first_on_policy_step(memory: Ints, length: int) -> int:
    """Returns the first step after which the plan was greedy, or `length` if there is none."""
    if length <= memory[_REPEATS_UNTIL]:
        return length - 1
    return min(int(memory[_LAST_TRIAL]), length)
