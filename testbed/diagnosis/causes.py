"""The table of causes: which failed check shows which bug, and which other failures it explains."""

from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple


class Cause(NamedTuple):
    """A bug, and the evidence by which it is known. A check is named by a pattern of "probe/check".

    Attributes:
        failed: The check that must have failed.
        named: The kind of fault, and then any others that the evidence does not tell from it.
        words: Ends the sentence "That is what you get if".
        given: What else must hold, between commas: how a check went, or a trait of the learner.
        upsets: The checks that such a learner may fail too, as symptoms. By default it is any.
    """

    failed: str
    named: str
    words: str
    given: str = ""
    upsets: str = "*"

    @property
    def kinds(self) -> list[str]:
        return self.named.split(" or ")

    def is_shown_by(self, check: str) -> bool:
        return fnmatchcase(check, self.failed)

    def accounts_for(self, check: str) -> bool:
        return any(fnmatchcase(check, pattern) for pattern in [self.failed, *self.upsets.split()])

    def holds(self, facts: set[str]) -> bool:
        needed = filter(None, self.given.split(", "))
        return all(any(fnmatchcase(fact, pattern) for fact in facts) for pattern in needed)


_VALUES, _LONG = "*/values*", "tightrope/* discount/*"
_ENDS = "first-step/* last-step/* truncation/* rollout-*"
_STALE_MEMORY = "memory is not cleared where an episode ends"
_GREEDY = "it always takes the action that looks best"
_COLLAPSES = "the policy collapses onto one action before it knows which is better"
_UNSCALED = "actions are squashed or scaled wrongly on their way to the env"
_WRONG_NEXT = "the target bootstraps from another observation than the next one"
_MIXED_UP = "steps are paired with the actions or rewards of others, or a loss broadcasts"
_STALE = "observations are ignored, stale, or overwritten after they are stored"
_NOT_RETURNED = "the returned policy is not the one that played in training, or gets other inputs"
_NO_GRADIENT = "no useful update reaches the policy"
_FORWARDS = "returns are summed forwards, or take in the reward of the step before"
_END_LOST = "the end of an episode is dropped, or its rewards are multiplied by `1 - done`"
_NO_BOOTSTRAP_AT_THE_END = (
    "the last step of a rollout does not add the value of the next observation"
)
_AFTER_A_ROLLOUT = f"rollout-end/* {_LONG} {_VALUES}"
_FRACTIONS_LOST = "rewards lose their fractions"
_LEARNS_BLIND = "bandit/choices right"
_LEARNS_FAR_FROM_ENDS = "long-episodes/choices right"
_NO_LEAK = "termination/values right"
_BLIND_CRITIC = "values are all alike, bandit/values right"

_no_choice = partial(Cause, "choice/choices")
_against_its_critic = partial(Cause, "termination/choices")
# The first that fits is named, so a fault comes before all those that it can be mistaken for.
CAUSES = [
    Cause("all-rewards/*", "rewards or no-learning", "the env's rewards are replaced, or not used"),
    Cause("choice/sign", "sign", "a sign is wrong, or the worst action is taken for the best"),
    Cause("spillover/choices", "alignment or termination", _MIXED_UP),
    _no_choice("action-scale", _UNSCALED, f"action-scale/reach wrong, {_LEARNS_BLIND}"),
    _no_choice("memory", _NOT_RETURNED, "choice/training right, has memory"),
    _no_choice("no-learning", _NOT_RETURNED, "choice/training right"),
    _no_choice("alignment", _MIXED_UP, f"{_LEARNS_FAR_FROM_ENDS}, long-episodes/values wrong"),
    _no_choice("rewards or termination", _END_LOST, _LEARNS_FAR_FROM_ENDS),
    _no_choice("alignment", _MIXED_UP, "bandit/values right, bandit/values apart wrong"),
    _no_choice("observations", _STALE, f"{_LEARNS_BLIND}, choice/values wrong"),
    _no_choice(
        "exploration or no-learning",
        _COLLAPSES,
        "exploration/keeps trying wrong, choice/values right",
    ),
    _no_choice("observations or alignment", _STALE, _LEARNS_BLIND),
    _no_choice(
        "no-learning or alignment", _NO_GRADIENT, "choice/values right, choice/settles right"
    ),
    _no_choice("alignment", _MIXED_UP, "bandit/values right"),
    _no_choice("no-learning", "no update changes what it has learned", "bandit/values wrong"),
    _no_choice("alignment or no-learning", _MIXED_UP, "choice/settles wrong"),
    _no_choice("exploration or no-learning", _GREEDY, "exploration/samples wrong"),
    _no_choice("no-learning or alignment", _NO_GRADIENT),
    Cause("exploration/*", "exploration", _GREEDY),
    Cause("own-env/*", "exploration", "exploration fades before it finds a reward", upsets=""),
    Cause("action-scale/*", "action-scale", _UNSCALED),
    Cause("memory/reset", "memory", _STALE_MEMORY),
    Cause("memory/recall", "memory", "memory is lost from one step to the next"),
    Cause(
        "first-step/*",
        "observations",
        "an episode begins with the last one's final observation, and not with that from reset",
        "forgetting/carried wrong, has no memory",
        f"forgetting/* {_ENDS} {_VALUES}",
    ),
    Cause("forgetting/carried", "memory", _STALE_MEMORY),
    Cause("credit/*", "observations or alignment", _STALE, _BLIND_CRITIC),
    Cause("credit/*", "termination", "`done` stands for `1 - done`", "termination/choices wrong"),
    Cause("credit/*", "alignment", _WRONG_NEXT, "values feed on themselves"),
    Cause(
        "credit/*",
        "critic or rewards",
        "the critic's output is squashed, so that it cannot fit even a final reward",
        "choice/values at the end wrong",
    ),
    Cause("credit/*", "credit", "later rewards never enter the target"),
    Cause("hindsight/choices", "credit", _FORWARDS, "small-rewards/fraction right"),
    Cause(
        "large-rewards/*",
        "rewards",
        "only the sign of a reward is kept",
        "small-rewards/size wrong",
        f"*-rewards/* *backup/* hindsight/* {_LONG} {_VALUES}",
    ),
    Cause("large-rewards/*", "rewards", "rewards are clipped", upsets="choice/values"),
    Cause("small-rewards/twin*", "rewards", _FRACTIONS_LOST),
    Cause("small-rewards/fraction", "rewards", _FRACTIONS_LOST),
    Cause(
        "last-step/twin*",
        "rewards or termination",
        _END_LOST,
        upsets=f"termination/* {_ENDS} {_VALUES}",
    ),
    Cause("hindsight/choices", "credit or rewards", _FORWARDS),
    Cause("termination/*", "alignment", _MIXED_UP, "hindsight/values wrong"),
    _against_its_critic("exploration", _COLLAPSES, f"{_NO_LEAK}, exploration/keeps trying wrong"),
    _against_its_critic(
        "alignment or termination",
        "the policy's loss broadcasts, or the advantage alone runs on past the end of an episode",
        _NO_LEAK,
    ),
    Cause(
        "termination/*",
        "termination",
        "values or rewards from after the end of an episode are counted",
        upsets=f"shifted-rewards/* centred-rewards/* {_ENDS} {_LONG} {_VALUES}",
    ),
    Cause(
        "autoreset/choices",
        "autoreset",
        "it learns from the step that only resets an env",
        upsets=f"first-step/* last-step/* rollout-* {_VALUES}",
    ),
    Cause(
        "choice/values",
        "alignment or critic or rewards",
        f"{_WRONG_NEXT}, or a reward is counted again at later steps",
        "values feed on themselves",
    ),
    Cause("choice/values", "alignment or critic", "the critic's loss broadcasts", _BLIND_CRITIC),
    Cause("choice/values", "critic", "the critic is fitted to other values, or to none"),
    Cause(_VALUES, "critic", "the critic is fitted to the advantages", "values are halved"),
    Cause("last-step/*", "rewards or termination", _END_LOST, upsets="truncation/* rollout-*"),
    Cause(
        "rollout-end/*reward",
        "credit",
        "the loop over a rollout leaves out its last step, so that nothing is learned from it",
        upsets=_AFTER_A_ROLLOUT,
    ),
    Cause("rollout-end/*", "credit", _NO_BOOTSTRAP_AT_THE_END, upsets=_AFTER_A_ROLLOUT),
    Cause("rollout-*/*goes on", "credit", _NO_BOOTSTRAP_AT_THE_END, upsets=_AFTER_A_ROLLOUT),
    Cause("rollout-*/*ends", "termination", "an ending there is missed", upsets=_VALUES),
    Cause(
        "first-step/*",
        "autoreset or observations",
        "the step after an ending is skipped, though under SameStep that env is already reset",
        "SameStep",
        "rollout-*",
    ),
    Cause(
        "first-step/*",
        "observations or alignment",
        "the first step of an episode is stored with another observation, or is dropped",
        upsets=f"{_ENDS} {_VALUES}",
    ),
    Cause("fractions/*", "observations", "observations are stored as whole numbers"),
    Cause("small-rewards/*", "rewards", "small rewards are rounded or enlarged"),
    Cause(
        "shifted-rewards/*",
        "rewards",
        "a constant is added to each reward",
        upsets=f"centred-rewards/* {_LONG}",
    ),
    Cause("centred-rewards/*", "rewards", "the mean is taken off the rewards", upsets=_LONG),
    Cause("discount/twin*", "discount", "`gamma` is never used", upsets=f"{_LONG} {_VALUES}"),
    Cause(
        "discount/*",
        "credit",
        "a return of several steps is never bootstrapped, or the target network is never updated",
        "discount/values 1 right, discount/values reach far wrong, truncation/values wrong",
    ),
    Cause(
        "discount/*",
        "discount",
        "the discount is left out, is applied twice, or is another number than `gamma`",
        upsets=f"{_LONG} {_VALUES}",
    ),
    Cause(
        "*backup/*",
        "backup",
        "the target takes another action's value than the best, or the mean of all",
        upsets="tightrope/* masks/choices",
    ),
    Cause(
        "truncation/twin*flag",
        "truncation",
        "`truncated` is stored as `done`",
        upsets="truncation/*",
    ),
    Cause(
        "truncation/values traced",
        "truncation",
        "rewards from the next episode are counted after a time limit",
        "truncation/values right",
        "truncation/*",
    ),
    Cause(
        "truncation/*",
        "truncation",
        "`truncated` is stored as `done`, or the next episode is taken for what follows",
        upsets="",
    ),
    Cause("masks/played", "masks", "the choice of an action ignores the mask", upsets="masks/*"),
    Cause("masks/choices", "masks", "the target counts the masked actions too", upsets=""),
    Cause("chance/values", "critic", "the loss is the absolute error", upsets=""),
    Cause(
        "tightrope/choices",
        "credit or exploration or alignment",
        "a fault shows only in long episodes, or in what early play does not reach",
    ),
]
