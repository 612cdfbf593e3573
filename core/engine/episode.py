"""The compiled reset and step of a single env."""

from ..arrays import Array, Ints
from .jit import compiled
from .rules import Rules
from .streams import STREAM, substream

# In place of an action: start an episode, or only observe. One kernel compiles sooner than three.
DEAL, LOOK = -1, -2


@compiled
def show(rules: Rules, state: Ints, over: bool, obs: Array, mask: Array) -> None:
    """Writes the observation and the action mask. Nothing is masked once the episode is over."""
    rules.observe(state, obs)
    for action in range(rules.choices()):
        mask[action] = over | rules.allows(state, action)


def advance(
    rules: Rules,
    state: Ints,
    report: Array,
    action: int,
    key: int,
    episode: int,
    obs: Array,
    mask: Array,
) -> tuple[float, bool]:
    """Plays an action, `DEAL` or `LOOK`. Returns the reward and whether the episode ended."""
    reward, over = 0.0, False
    if action == DEAL:
        state[STREAM] = substream(key, episode)
        rules.deal(state)
    elif action != LOOK:
        reward, over = rules.step(state, action)
        if over:
            rules.report(state, report)
    show(rules, state, over, obs, mask)
    return reward, over
