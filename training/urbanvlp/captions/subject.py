"""An image to describe, with what is known about it."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from training.backbones.segmenter import Shares
from training.backbones.views import ImageKind


@dataclass(frozen=True)
class Subject:
    key: str
    """Names the image for whoever keeps the answers."""
    kind: ImageKind
    image: Image.Image
    embedding: np.ndarray
    """Unit length, from the encoder that scores the text."""
    shares: Shares = field(default_factory=dict)
    """Empty for a satellite image."""
    city: str = ""
    position: tuple[float, float] | None = None
    """Longitude, then latitude."""
