"""Renders a scene in each of Gymnasium's render modes."""

from typing import Any

from ..checks import one_of
from .scene import Scene

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2


def checked_render_mode(mode: str | None) -> str | None:
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES)


def render(scene: Scene, mode: str) -> Any:
    """Returns the scene as an image or as text. The mode "human" prints the text instead."""
    if mode == "rgb_array":
        from .canvas import paint

        return paint(scene)
    if mode == "human":
        print(scene.text())
        return None
    return scene.text()
