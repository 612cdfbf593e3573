"""What each failed check means, and which other failures that would account for."""

from fnmatch import fnmatchcase
from typing import NamedTuple


class Cause(NamedTuple):
    """A bug, and the evidence by which it is known. Checks are named as "probe/check", or by pattern.

    Attributes:
        failed: The check that must have failed.
        kinds: The kind of fault, and then any others that the evidence does not tell from it.
        words: Ends the sentence "That is what you get if".
        given: What else must hold: that a check was right or wrong, or a trait of the learner.
        upsets: The checks that such a learner may fail too, as symptoms.
    """

    failed: str
    kinds: tuple[str, ...]
    words: str
    given: tuple[str, ...] = ()
    upsets: tuple[str, ...] = ()

    def is_shown_by(self, check: str) -> bool:
        return fnmatchcase(check, self.failed)

    def accounts_for(self, check: str) -> bool:
        return any(fnmatchcase(check, pattern) for pattern in (self.failed, *self.upsets))

    def holds(self, facts: set[str]) -> bool:
        return all(any(fnmatchcase(fact, one) for fact in facts) for one in self.given)


_ALL, _VALUES = ("*",), ("*/values*",)
_AT_THE_ENDS = "first-step/*", "last-step/*", "truncation/*", "rollout-*", "shifted-rewards/*"
_LONG = "tightrope/*", "discount/*"
_STALE_MEMORY = "memory is not cleared where an episode ends"
_UNEXPLORED = "it always takes the action that looks best"
_UNSCALED = "actions are squashed or scaled wrongly on their way to the env"
_OWN_OBSERVATION = "the target bootstraps from another observation than the next one"
_MIXED_UP = "steps are paired with the actions or rewards of others, or a loss broadcasts"


def _if_no_choice_is_learned(kinds: str, words: str, *given: str) -> Cause:
    return Cause("choice/choices", tuple(kinds.split()), words, given, _ALL)


# The first that fits is named, so a fault comes before all those that it can be mistaken for.
CAUSES = [
    Cause(
        "choice/sign", ("sign",), "a sign is wrong, or the worst is taken for the best", (), _ALL
    ),
    _if_no_choice_is_learned(
        "action-scale", _UNSCALED, "action-scale/reach wrong", "bandit/choices right"
    ),
    _if_no_choice_is_learned(
        "memory",
        "memory is kept otherwise in training than in the policy that is returned",
        *("choice/training right", "has_memory"),
    ),
    _if_no_choice_is_learned(
        "no-learning",
        "the returned policy is not the one that played in training, or gets other inputs",
        "choice/training right",
    ),
    _if_no_choice_is_learned(
        "observations",
        "observations are ignored, stale, or overwritten after they are stored",
        *("bandit/choices right", "choice/values wrong"),
    ),
    _if_no_choice_is_learned(
        "exploration no-learning",
        "the policy collapses onto one action before it knows which is better",
        *("exploration/keeps trying wrong", "choice/values right"),
    ),
    _if_no_choice_is_learned(
        "observations alignment",
        "observations are ignored or stale, or belong to other steps",
        "bandit/choices right",
    ),
    _if_no_choice_is_learned(
        "no-learning alignment",
        "no gradient reaches the actor, or its loss broadcasts",
        *("choice/values right", "choice/settles right"),
    ),
    _if_no_choice_is_learned("alignment", _MIXED_UP, "bandit/values right"),
    _if_no_choice_is_learned("no-learning", "no update reaches the weights", "bandit/values wrong"),
    _if_no_choice_is_learned("alignment no-learning", _MIXED_UP, "choice/settles wrong"),
    _if_no_choice_is_learned("exploration no-learning", _UNEXPLORED, "exploration/tries wrong"),
    _if_no_choice_is_learned("no-learning alignment", "no useful update reaches the policy"),
    Cause("exploration/tries", ("exploration",), _UNEXPLORED, (), _ALL),
    Cause("action-scale/*", ("action-scale",), _UNSCALED, (), _ALL),
    Cause("memory/reset", ("memory",), _STALE_MEMORY, (), _ALL),
    Cause("memory/recall", ("memory",), "memory is lost from one step to the next", (), _ALL),
    Cause(
        "first-step/*",
        ("observations",),
        "an episode begins with the last one's final observation, and not with that from reset",
        ("forgetting/carried wrong", "not has_memory"),
        ("forgetting/*", "truncation/*", "rollout-*", *_VALUES),
    ),
    Cause("forgetting/carried", ("memory",), _STALE_MEMORY, (), _ALL),
    Cause(
        "credit/*",
        ("termination",),
        "`done` is used where `1 - done` is meant, or belongs to another step or env",
        ("termination/choices wrong",),
        _ALL,
    ),
    Cause(
        "credit/*",
        ("observations", "alignment"),
        "most observations are stale, or overwritten after they are stored",
        ("values are all alike", "bandit/values right"),
        _ALL,
    ),
    Cause("credit/*", ("alignment",), _OWN_OBSERVATION, ("values grow with later steps",), _ALL),
    Cause("credit/*", ("credit",), "later rewards never enter the target", (), _ALL),
    Cause(
        "hindsight/choices",
        ("credit",),
        "returns or advantages are summed forwards, or take in the reward of the step before",
        ("small-rewards/fraction right",),
        _ALL,
    ),
    Cause(
        "large-rewards/*",
        ("rewards",),
        "rewards are clipped, or only their sign is kept",
        ("small-rewards/size wrong",),
        ("small-rewards/*", "shifted-rewards/*", "backup/*", "masks/*", *_LONG, *_VALUES),
    ),
    Cause("large-rewards/*", ("rewards",), "rewards are clipped", (), ("choice/values",)),
    Cause("small-rewards/fraction", ("rewards",), "rewards lose their fractions", (), _ALL),
    Cause(
        "termination/*",
        ("termination",),
        "the bootstrap, the return or the trace runs on past the end of an episode",
        upsets=(*_AT_THE_ENDS, *_LONG, *_VALUES),
    ),
    Cause(
        "autoreset/choices",
        ("autoreset",),
        "it learns from the step that only resets an env",
        upsets=("first-step/*", "last-step/*", "rollout-*", *_VALUES),
    ),
    Cause(
        "choice/values",
        ("alignment", "critic"),
        _OWN_OBSERVATION,
        ("values grow with later steps",),
        _ALL,
    ),
    Cause(
        "choice/values",
        ("alignment", "critic"),
        "the critic's loss broadcasts, so that every value is fitted to every target",
        ("values are all alike", "bandit/values right"),
        _ALL,
    ),
    Cause(
        "choice/values", ("critic",), "the critic is fitted to other values, or to none", (), _ALL
    ),
    Cause(
        "*/values*",
        ("critic",),
        "the critic is fitted to the advantages, and not to the returns",
        ("values are halved",),
        ("truncation/*", "rollout-*"),
    ),
    Cause(
        "rollout-*/values goes on",
        ("alignment",),
        "the last step of a rollout bootstraps from its own observation",
        ("rollout-*/values stay small wrong",),
        ("rollout-*", *_LONG, *_VALUES),
    ),
    Cause(
        "last-step/*",
        ("rewards", "termination"),
        "the last step of an episode is dropped, or its reward is multiplied by `1 - done`",
        upsets=("truncation/*", "rollout-*"),
    ),
    Cause(
        "rollout-*/*goes on",
        ("credit",),
        "the last step of a rollout is not bootstrapped from the next observation",
        upsets=(*_LONG, *_VALUES),
    ),
    Cause(
        "rollout-*/*ends",
        ("termination",),
        "an ending is missed at a rollout's last step",
        (),
        _VALUES,
    ),
    Cause(
        "first-step/*",
        ("autoreset", "observations"),
        "the step after an ending is skipped, though under SameStep that env is already reset",
        ("SameStep",),
        ("rollout-*",),
    ),
    Cause(
        "first-step/*",
        ("observations", "alignment"),
        "the first step of an episode is stored with another observation, or is dropped",
        upsets=("truncation/*", "rollout-*", *_VALUES),
    ),
    Cause("fractions/*", ("observations",), "observations are stored as whole numbers", (), _ALL),
    Cause("small-rewards/*", ("rewards",), "small rewards are rounded or enlarged", (), _ALL),
    Cause("shifted-rewards/*", ("rewards",), "a constant is added to each reward", (), _LONG),
    Cause(
        "discount/*",
        ("discount",),
        "the discount is left out, is applied twice, or is another number than `gamma`",
        upsets=("tightrope/*", *_VALUES),
    ),
    Cause(
        "backup/*",
        ("backup",),
        "the target takes another action's value than the best, or the mean of all",
        upsets=("tightrope/*", "masks/choices", "masks/values"),
    ),
    Cause(
        "truncation/values",
        ("truncation",),
        "`truncated` is stored as `done`, or a time limit bootstraps from another observation",
        upsets=("truncation/*",),
    ),
    Cause(
        "truncation/values traced",
        ("truncation",),
        "the return or the trace runs on through a time limit",
        upsets=("truncation/choices",),
    ),
    Cause(
        "truncation/choices",
        ("truncation",),
        "`truncated` is stored as `done`, or the next episode is taken for what follows",
    ),
    Cause("masks/played", ("masks",), "the choice of an action ignores the mask", (), ("masks/*",)),
    Cause("masks/*", ("masks",), "the target takes the best of all actions, the masked ones too"),
    Cause("chance/values", ("critic",), "the loss is the absolute error, which learns medians"),
    Cause(
        "tightrope/choices",
        ("credit", "exploration", "alignment"),
        "a fault shows only in long episodes, or on data that early play does not reach",
    ),
    Cause(
        "hindsight/choices", ("credit", "rewards"), "a later reward is lost, or an earlier counts"
    ),
]
