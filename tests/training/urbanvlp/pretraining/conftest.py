import numpy as np
import pytest
from PIL import Image

from training.urbanvlp.pretraining.examples import Picture, RegionExample

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220), "white": (240, 240, 240)}


@pytest.fixture
def narrow_location_encoder(monkeypatch):
    """At its real width it would be most of a tiny model's work."""
    monkeypatch.setattr("training.urbanvlp.pretraining.location.WIDTH", 8)


@pytest.fixture(scope="session")
def regions():
    """Captions name their image's colour. Some regions lack a tile, photos or captions, and some photos are wide."""
    random = np.random.default_rng(0)

    def picture(key, shape, captioned=True):
        colour = random.choice(list(COLOURS))
        pixels = (COLOURS[colour] + random.integers(-15, 15, (*shape, 3))).astype(np.uint8)
        caption = f"{colour} {colour}" if captioned else ""
        return Picture(key, lambda size: Image.fromarray(pixels), 47 + random.random(), random.random() - 122, caption)

    return [
        RegionExample(
            str(i),
            picture(f"tile {i}", (64, 64)) if i % 7 else None,
            [picture(f"photo {i} {j}", (32, 128 if j == 2 else 40), captioned=j != 1) for j in range(i % 4)],
        )
        for i in range(40)
    ]
