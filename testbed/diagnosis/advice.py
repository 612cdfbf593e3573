"""The kinds of fault, and what to look for in the code of a learner that has one."""

# Each holds for any method. What holds only for some is added by the learner's traits, below.
ADVICE = {
    "no-learning": (
        "Check that the update changes what the returned policy uses, with a learning rate above 0."
    ),
    "sign": (
        "Check the sign of the update and of any loss, and that the best action is found by argmax."
    ),
    "observations": (
        "Check that obs is updated after every step and every reset, that it is copied when it is "
        "stored, and that it is stored as floats."
    ),
    "rewards": (
        "Check for clipping, storage as whole numbers, a constant or a mean taken off, and a "
        "(1 - done) that also multiplies the reward. If it is meant, ignore this kind."
    ),
    "alignment": (
        "Check that observations, actions, rewards and dones share their indices and are flattened "
        "and shuffled alike, and that no shape (n,) is subtracted from a shape (n, 1)."
    ),
    "credit": (
        "Check that every step is learned from, the last before an update too, and that its target "
        "adds the discounted value of the next observation, from values that are kept up to date."
    ),
    "backup": (
        "Check that the target takes the value of the best next action, or of the policy's own, "
        "and over the right axis."
    ),
    "discount": (
        "Check that gamma is applied once for each step that a reward lies ahead, and that no "
        "other number is written in its place."
    ),
    "termination": (
        "Check that all that is added from later steps is multiplied by (1 - terminated) of the "
        "same step, the last before an update included."
    ),
    "truncation": (
        "Store terminated alone as done. At a time limit, add the discounted value of the real "
        "last observation, add nothing from the next episode, and reset."
    ),
    "autoreset": (
        "Under Gymnasium 1.x's default, NextStep, the step after an ending ignores its action and "
        "only resets that env. Leave exactly those steps out, and none under SameStep."
    ),
    "exploration": (
        "Check that training samples its actions or adds noise, that this does not fade faster "
        "than you meant, and that ties between actions are broken at random."
    ),
    "masks": (
        "Set masked actions to minus infinity, and not to 0, in the greedy choice, in random "
        "choices, and in any target, with the mask of the next observation."
    ),
    "action-scale": (
        "Map an action a from -1 to 1 by low + (a + 1) * (high - low) / 2, once, and alike in "
        "training, in what is stored and in the returned policy."
    ),
    "memory": (
        "Carry the hidden state from step to step, and clear it exactly where an episode ends, in "
        "training and in reset(). A policy without memory can say memoryless = True."
    ),
    "critic": (
        "Check that the values are fitted to returns, by a squared error, and that nothing "
        "squashes them. If the learner normalises its targets, ignore this kind."
    ),
}

WHOLE_EPISODES = "learns from whole episodes"
# A Monte Carlo learner has no value of the next observation to add.
_FOR_WHOLE_EPISODES = {
    "credit": "Check that each step's return sums the rewards from that step on, backwards.",
    "termination": "Check that the stored steps and the return are cleared where an episode ends.",
    "truncation": "End the episode and reset when `terminated or truncated` is true.",
}
_FOR_TRAITS = {
    ("no-learning", "has an optimizer"): (
        "The optimizer must hold those weights, and nothing may detach the loss."
    ),
    ("sign", "has an optimizer"): "An optimizer descends, so an objective must be negated once.",
    ("exploration", "has an optimizer"): "Any entropy term must be a bonus, and not a penalty.",
    ("termination", "may keep a table"): (
        "A table that starts at 0 comes to no harm where play never goes on from a terminal "
        "observation, as in FrozenLake and Taxi. If you rely on that, ignore this kind."
    ),
    ("truncation", "SameStep"): 'Under SameStep, that observation is info["final_obs"].',
    ("truncation", "uses old Gym"): (
        'In Gym before 0.26, terminated is `done and not info.get("TimeLimit.truncated")`.'
    ),
}


def advice_for(kind: str, facts: set[str]) -> str:
    """Return the advice that fits a learner of which these facts are known."""
    if WHOLE_EPISODES in facts and kind in _FOR_WHOLE_EPISODES:
        return _FOR_WHOLE_EPISODES[kind]
    more = [_FOR_TRAITS.get((kind, fact)) for fact in sorted(facts)]
    return " ".join([ADVICE[kind], *filter(None, more)])
