"""Image files for the benchmarks: speed does not depend on what they show."""

from pathlib import Path

import numpy as np
from PIL import Image


def write_jpegs(folder: Path, size: tuple[int, int], count: int = 32) -> list[Path]:
    """Blotches with grain, which compress about as a street photo does."""
    random = np.random.default_rng(0)
    paths = [folder / f"{size[0]}x{size[1]}-{i}.jpg" for i in range(count)]
    for path in paths:
        blotches = Image.fromarray(random.integers(20, 235, (size[1] // 16, size[0] // 16, 3), dtype=np.uint8))
        grain = random.integers(-10, 10, (size[1], size[0], 1))
        Image.fromarray((np.asarray(blotches.resize(size)) + grain).clip(0, 255).astype(np.uint8)).save(
            path, quality=85
        )
    return paths


def open_jpeg(path: Path, size: int) -> Image.Image:
    """As the site opens a stored image for an encoder of ``size`` pixels."""
    with Image.open(path) as image:
        image.draft("RGB", (2 * size, 2 * size))
        return image.convert("RGB")
