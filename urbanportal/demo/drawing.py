"""Draw a made-up square kilometre from above and from the street."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

ROOFS = ["#b5654a", "#c98a68", "#8d8f96", "#d8d2c4"]
WALLS = ["#c9a98a", "#a8624c", "#d9d4c7", "#8c9aa8"]
LEAVES = ["#2f6634", "#3d7a3c", "#4f8a45"]


@dataclass(frozen=True)
class Character:
    """Each from 0 to 1."""

    built: float
    green: float
    industrial: float


def draw_overhead(place: Character, size: int, rng: np.random.Generator) -> Image.Image:
    ground = np.array([128, 160, 96]) * (1 - place.built) + np.array([168, 166, 158]) * place.built
    image = Image.new("RGB", (size, size), tuple(int(channel) for channel in ground))
    pen = ImageDraw.Draw(image)
    block = size / 8
    for x, y in np.ndindex(8, 8):
        left, top = x * block, y * block
        if rng.random() < place.built * 1.3:
            pen.rectangle((left, top, left + block, top + block), outline="#6c6e72")
            if rng.random() < place.industrial:
                pen.rectangle(
                    (left + block * 0.15, top + block * 0.2, left + block * 0.85, top + block * 0.8), "#dfe6ec"
                )
                continue
            for dx, dy in np.ndindex(3, 3):
                if rng.random() < 0.3 + place.built:
                    a, b = left + block * (0.13 + 0.27 * dx), top + block * (0.13 + 0.27 * dy)
                    pen.rectangle((a, b, a + block * 0.18, b + block * 0.18), ROOFS[rng.integers(4)])
        for dx, dy in rng.random((rng.poisson(7 * place.green), 2)) * block:
            pen.circle((left + dx, top + dy), block * 0.11, LEAVES[rng.integers(3)])
    return image


def draw_street(place: Character, rng: np.random.Generator) -> Image.Image:
    image = Image.new("RGB", (400, 300), "#b9d8f2")
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 190, 400, 300), "#83a763" if place.green > place.built else "#b9b5ab")
    pen.polygon([(185, 190), (215, 190), (370, 300), (30, 300)], "#55575c")
    pen.line((200, 196, 200, 300), "#eeeeee", 2)
    for near in (0.25, 0.45, 0.7, 1.0):
        for side in (-1, 1):
            x, foot = 200 + side * 185 * near, 185 + 60 * near
            if rng.random() < 0.15 + place.built:
                is_shed = rng.random() < place.industrial
                top = foot - near * (70 if is_shed else 60 + 220 * place.built * rng.uniform(0.6, 1))
                pen.rectangle(
                    (x - 42 * near, top, x + 42 * near, foot), "#9aa3aa" if is_shed else WALLS[rng.integers(4)]
                )
                for y in [] if is_shed else np.arange(top + 8 * near, foot - 20 * near, 24 * near):
                    for a in (x - 30 * near, x - 6 * near, x + 18 * near):
                        pen.rectangle((a, y, a + 12 * near, y + 14 * near), "#3b4a5c")
            if rng.random() < place.green:
                x -= side * 45 * near
                pen.line((x, foot + 8, x, foot - 55 * near), "#5a4030", int(2 + 6 * near))
                pen.circle((x, foot - 75 * near), 36 * near, LEAVES[rng.integers(3)])
    pen.text((6, 285), "synthetic", "#ffffff")
    return image
