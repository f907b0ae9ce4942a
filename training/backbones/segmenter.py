"""What callers need from a street segmenter. Imports no torch."""

from collections.abc import Sequence
from typing import Protocol

from PIL import Image

Shares = dict[str, float]
"""Each of the 13 street features, with the part of the photo that it takes up. They add up to at most 1."""


class Segmenter(Protocol):
    is_approximate: bool

    def shares(self, photos: Sequence[Image.Image]) -> list[Shares]:
        """A panorama is measured on the band around its horizon."""
        ...
