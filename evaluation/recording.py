"""A few games as an animated GIF."""

import io
from typing import Any

from PIL import Image

from ..core.display.canvas import paint
from ..core.display.display import display_of
from ..core.display.scene import Scene
from ..interop.envs.resolved import ResolvedEnv
from ..interop.policies.adapting import agent_and_env
from .playing import moves

_GAMES, _MOST_FRAMES_PER_GAME = 3, 100
_GAME_MS, _SLOWEST_FRAME_MS, _ENDING_MS = 15_000, 1200, 2500


def gif_of(policy: Any, resolved: ResolvedEnv, seed: int, deterministic: bool = True) -> bytes:
    """Draws the first games that this seed deals. A long game keeps only its start and its end."""
    agent, resolved = agent_and_env(policy, resolved)
    if resolved.view:
        raise ValueError(
            "a recording is drawn from the game's own observations; leave out observation="
        )
    display = display_of(resolved.game)
    frames: list[Scene] = []
    durations, first = [], 0
    for move in moves(agent, resolved, _GAMES, seed, deterministic):
        if move.ends or len(frames) - first < _MOST_FRAMES_PER_GAME:
            scene = display.scene(move.inner_obs, move.info_before)
            frames.append(scene._replace(move=display.move_in_words(move.inner_action)))
        if move.ends:
            pace = min(_SLOWEST_FRAME_MS, _GAME_MS // (len(frames) - first))
            durations += [pace] * (len(frames) - first - 1) + [_SLOWEST_FRAME_MS, _ENDING_MS]
            frames.append(display.scene(move.inner_next_obs, move.info))
            first = len(frames)
    opening, *rest = (Image.fromarray(paint(scene)) for scene in frames)
    file = io.BytesIO()
    opening.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()
