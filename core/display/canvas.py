"""Paints a scene with Pillow, which needs no display."""

import math
import textwrap
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..arrays import Array
from .scene import Look, Scene, Tile

WIDTH, HEIGHT = 640, 480  # Multiples of 16, which video encoders want.
_MARGIN, _BANNER, _LINE = 16, 52, 32
_PAPER, _INK = "#faf8f3", "#26241f"
_SMALLEST_TEXT = 8


def paint(scene: Scene) -> Array:
    """Returns a scene as an RGB image."""
    image = Image.new("RGB", (WIDTH, HEIGHT), _PAPER)
    pen = ImageDraw.Draw(image)
    room_x, room_y = WIDTH - 2 * _MARGIN, HEIGHT - 2 * (_BANNER + _LINE)
    _draw_text(pen, scene.title, (WIDTH / 2, _BANNER / 2), room_x, 24, _INK)
    _draw_legend(pen, scene.legend, _BANNER + _LINE / 2)
    _draw_text(pen, scene.move, (WIDTH / 2, HEIGHT - _BANNER / 2), room_x, 24, Look.FOCUS.fill)
    if not scene.tiles:
        _draw_paragraph(pen, scene.caption, room_x, room_y)
        return np.array(image)
    _draw_text(pen, scene.caption, (WIDTH / 2, HEIGHT - _BANNER - _LINE / 2), room_x, 20, _INK)

    count = len(scene.tiles)
    columns = count if count <= 6 else min(count, 5 * math.ceil(math.sqrt(count) / 5))
    rows = math.ceil(count / columns)
    width = min(room_x / columns, 180)
    height = min(room_y / rows, 1.6 * width)
    left, top = (WIDTH - columns * width) / 2, (HEIGHT - rows * height) / 2
    for index, tile in enumerate(scene.tiles):
        row, column = divmod(index, columns)
        _draw_tile(pen, tile, left + column * width, top + row * height, width, height)
    return np.array(image)


def _draw_legend(pen: ImageDraw.ImageDraw, legend: tuple[tuple[Look, str], ...], y: float) -> None:
    size, gap = 16, 24
    widths = [1.5 * size + _font(size).getlength(words) + gap for _, words in legend]
    x = (WIDTH - sum(widths) + gap) / 2
    for (look, words), width in zip(legend, widths, strict=True):
        pen.rounded_rectangle((x, y - size / 2, x + size, y + size / 2), 3, look.fill)
        pen.text((x + 1.5 * size, y), words, _INK, _font(size), anchor="lm")
        x += width


def _draw_paragraph(pen: ImageDraw.ImageDraw, text: str, room_x: float, room_y: float) -> None:
    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, 48) or [""]]
    height = min(40, room_y / max(1, len(lines)))
    for row, line in enumerate(lines):
        centre = WIDTH / 2, HEIGHT / 2 + (row - (len(lines) - 1) / 2) * height
        _draw_text(pen, line, centre, room_x, int(0.7 * height), _INK)


def _draw_tile(
    pen: ImageDraw.ImageDraw, tile: Tile, x: float, y: float, width: float, height: float
) -> None:
    fill, ink = tile.look.fill, tile.look.ink
    gap = min(width, height) * 0.05
    pen.rounded_rectangle((x + gap, y + gap, x + width - gap, y + height - gap), gap, fill)
    if tile.badge:
        badge_fill, badge_ink = Look.FOCUS.fill, Look.FOCUS.ink
        bottom = y + gap + height * 0.16
        pen.rounded_rectangle((x + gap, y + gap, x + width - gap, bottom), gap, badge_fill)
        centre = x + width / 2, (y + gap + bottom) / 2
        _draw_text(pen, tile.badge, centre, width - 4 * gap, int(min(height * 0.14, 28)), badge_ink)
    lines = [(tile.label, 0.36, 0.42), (tile.note, 0.72, 0.32)]  # In shares of the height.
    for text, level, size in lines if tile.note else [(tile.label, 0.5, 0.5)]:
        centre = (x + width / 2, y + height * level)
        _draw_text(pen, text, centre, width - 4 * gap, int(min(height, 100) * size), ink)


def _draw_text(
    pen: ImageDraw.ImageDraw,
    text: str,
    centre: tuple[float, float],
    room: float,
    largest: int,
    ink: str,
) -> None:
    """Draws text as large as fits in `room` pixels, or not at all if it would be too small."""
    for size in range(largest, _SMALLEST_TEXT - 1, -1):
        if _font(size).getlength(text) <= room:
            pen.text(centre, text, ink, _font(size), anchor="mm")
            return


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
