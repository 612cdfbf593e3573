"""The compiled step of a single episode."""

from ..arrays import Array, Ints
from .jit import compiled
from .rules import Rules
from .streams import STREAM, substream

DEAL, LOOK = -1, -2  # In place of an action. One kernel serves all, as it compiles sooner.


@compiled
def show(rules: Rules, state: Ints, over: bool, obs: Array, mask: Array) -> None:
    rules.observe(state, obs)
    for action in range(rules.choices()):
        mask[action] = over | rules.allows(state, action)


def advance(
    rules: Rules,
    state: Ints,
    report: Array,
    action: int,
    key: int,
    deal: int,
    obs: Array,
    mask: Array,
) -> tuple[float, bool]:
    reward, over = 0.0, False
    if action == DEAL:
        state[STREAM] = substream(key, deal)
        rules.deal(state)
    elif action != LOOK:
        reward, over = rules.step(state, action)
        if over:
            rules.report(state, report)
    show(rules, state, over, obs, mask)
    return reward, over
