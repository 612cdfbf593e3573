"""A short seeded stretch of real play in a user's env, seen from outside and from inside."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from functools import wraps
from typing import Any, NamedTuple

import gymnasium as gym

from .layers import layers_of
from .preserving import ABSENT, changed, others_than, preserved, sealed
from .resolved import ResolvedEnv
from .state import fingerprint, parts_of

_STEPS = 150
_MOST_SLOTS_DEALT = 1_000_000  # A game with a huge state is slow to reset, and gets fewer steps.
_EARLY_STATE_CHECKS = 0, 1, 4  # The layers' state is looked at after these steps, and the last.
SEED = 0


class Event(NamedTuple):
    """A reset, which has no action, or a step."""

    action: Any
    obs: Any
    reward: float = 0.0
    terminated: bool = False


@contextmanager
def spying_on(core: gym.Env[Any, Any]) -> Iterator[list[Event]]:
    """Note what the innermost env is asked and what it answers."""
    events: list[Event] = []
    reset, step = core.reset, core.step

    @wraps(reset)  # Gymnasium's checker looks at the signature.
    def noted_reset(**settings: Any) -> Any:
        answer = reset(**settings)
        events.append(Event(None, deepcopy(answer[0])))
        return answer

    def noted_step(action: Any) -> Any:
        answer = step(action)
        events.append(Event(action, deepcopy(answer[0]), float(answer[1]), bool(answer[2])))
        return answer

    with changed(core, {"reset": noted_reset, "step": noted_step}):
        yield events


class TrialPlay(NamedTuple):
    outer: list[Event]
    inner: list[Event]
    info_has_masks: bool
    live_state: tuple[tuple[Any, list[str]], ...]  # As in `ResolvedEnv`.


def play_at_random(env: gym.Env[Any, Any]) -> TrialPlay:
    layers, outer = layers_of(env), []

    def state_now() -> dict[tuple[int, str], list[Any]]:
        return {
            (place, name): fingerprint(parts_of(value, [layer, *others_than(layer, layers)]))
            for place, layer in enumerate(layers)
            for name, value in vars(layer).items()
        }

    state_size = getattr(getattr(env.unwrapped, "game", None), "state_size", 1)
    steps = max(1, min(_STEPS, _MOST_SLOTS_DEALT // state_size))
    actions = deepcopy(env.action_space)
    actions.seed(SEED)
    with preserved(env), spying_on(env.unwrapped) as inner:
        before, live, over = state_now(), set(), True
        for step in range(steps):
            if over:
                obs, info = env.reset(seed=None if step else SEED)
                outer.append(Event(None, deepcopy(obs)))
            obs, reward, terminated, truncated, info = env.step(action := actions.sample())
            outer.append(Event(action, deepcopy(obs), float(reward), bool(terminated)))
            over = terminated or truncated
            if step in (*_EARLY_STATE_CHECKS, steps - 1):
                live |= {key for key, mark in state_now().items() if mark != before.get(key)}
    names = [[name for at, name in live if at == place] for place in range(len(layers))]
    return TrialPlay(outer, inner, "action_mask" in info, tuple(zip(layers, names, strict=True)))


@contextmanager
def away_from_play(resolved: ResolvedEnv) -> Iterator[None]:
    """Take away what changes in the env during play, so that code which reads it fails.

    An exact value comes from asking about observations that the env is not showing. That is sound
    only for code that never looks at where the env has got to.
    """
    with ExitStack() as stack:
        stack.enter_context(sealed(resolved.unplayed))
        for layer, names in resolved.live_state:
            stack.enter_context(changed(layer, dict.fromkeys(names, ABSENT)))
        yield
