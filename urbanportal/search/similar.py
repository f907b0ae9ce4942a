"""Regions that look alike, and the plane in which a city's regions differ most."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from django.conf import settings

from regions.errors import UserError
from regions.models import City, Region
from training.embeddings import Vectors
from training.encoders import city_encoder
from training.region_vectors import RegionVectors, region_vectors
from urbanportal.search.embedded import BRANCH_IMAGES, embedded_regions
from urbanportal.search.index import BATCH_SIZE, VectorIndex, in_batches
from urbanportal.search.kept import kept

PLOT_SAMPLE = 20_000


def _unit(values: np.ndarray) -> np.ndarray:
    return values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-6)


def _spread(count: int, most: int) -> np.ndarray:
    """Evenly spaced positions, so that a sample covers the city and is the same every time."""
    return np.linspace(0, count - 1, min(count, most)).astype(np.int64)


def _embedded_keys(city: City, encoder: str, branch: str) -> np.ndarray:
    return np.fromiter(embedded_regions(city, encoder, branch).order_by("pk").values_list("pk", flat=True), np.int64)


@dataclass(frozen=True)
class Plot:
    x: list[float]
    y: list[float]
    explained: list[float]


class RegionSpace:
    """A city's regions, each as its difference from the city's typical one.

    An encoder puts all satellite images close together, and all photos close together somewhere else. Without
    taking each branch's mean away, regions would resemble one another mostly by having photos or not.
    """

    def __init__(self, city: City, encoder: str, branch: str) -> None:
        self.city, self.encoder = city, encoder
        found = {
            name: _embedded_keys(city, encoder, name) for name in ("satellite", "street") if branch in (name, "fused")
        }
        self.means = {name: self._mean(name, keys) for name, keys in found.items() if len(keys)}
        keys = np.unique(np.concatenate(list(found.values()))).tolist()
        self.index = VectorIndex(map(self._placed, in_batches(keys)), len(keys))

    def _read(self, keys: list[int]) -> RegionVectors:
        return region_vectors(self.city, self.encoder, only=keys)

    def _mean(self, branch: str, keys: np.ndarray) -> np.ndarray:
        sample = getattr(self._read(keys[_spread(len(keys), BATCH_SIZE)].tolist()), branch)
        # One more in the divisor leaves a direction to the only region that has the branch.
        return _unit(sample.values).sum(axis=0) / (len(sample.values) + 1)

    def _placed(self, keys: list[int]) -> tuple[np.ndarray, np.ndarray]:
        vectors = self._read(keys)
        placed = self.place(vectors)
        return vectors.region_ids[placed.present], placed.values[placed.present]

    def place(self, vectors: RegionVectors) -> Vectors:
        """Regions of any city, by the branches that they share with this one."""
        present = np.zeros(len(vectors.region_ids), bool)
        parts = []
        for name, mean in self.means.items():
            branch = getattr(vectors, name)
            if branch.present.any():
                parts.append(_unit(_unit(branch.values) - mean) * branch.present[:, None])
                present |= branch.present
        return Vectors(_unit(np.sum(parts, axis=0)) if parts else np.zeros((len(present), 0), np.float32), present)

    @cached_property
    def plot(self) -> Plot:
        """The first two principal components, in the order of ``index.keys``."""
        count = len(self.index)
        if count < 2:
            return Plot([0.0] * count, [0.0] * count, [0.0, 0.0])
        sample = self.index.vectors(_spread(count, PLOT_SAMPLE))
        centre = sample.mean(axis=0)
        sample -= centre
        variances, directions = np.linalg.eigh(sample.T @ sample)
        axes = directions[:, :-3:-1]
        # An axis has no sign of its own; fixing one keeps the plot from flipping between builds.
        axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
        points = np.concatenate([(self.index.vectors(rows) - centre) @ axes for rows in in_batches(range(count))])
        shares = variances[:-3:-1].clip(0) / max(variances.sum(), 1e-12)
        x, y = points.T.astype(float).round(3).tolist()
        return Plot(x, y, shares.astype(float).round(4).tolist())


@kept(across_revisions=True)
def region_space(city: City, encoder: str, branch: str) -> RegionSpace:
    return RegionSpace(city, encoder, branch)


def similar_regions(city: City, region: Region, among: City, branch: str, limit: int) -> tuple[str, dict[int, Any]]:
    """The encoder that both sides were read from, and region key to similarity, the most alike first."""
    images = BRANCH_IMAGES[branch]
    has_vector = False
    # The searched city's own encoder comes first, as the one that has seen the most of it.
    for encoder in dict.fromkeys([city_encoder(among), settings.ENCODER, city_encoder(city)]):
        if not embedded_regions(city, encoder, branch).filter(pk=region.pk).exists():
            continue
        has_vector = True
        space = region_space(among, encoder, branch)
        query = space.place(region_vectors(city, encoder, only=[region.pk]))
        if query.present[0]:
            found = space.index.nearest(query.values[0], limit + 1)
            return encoder, dict([pair for pair in found.items() if pair[0] != region.pk][:limit])
    if has_vector:
        raise UserError(
            f"{among.title} has no {images} that can be compared with this region's: both need the same kind of "
            "image, embedded by the same encoder. An admin can run the embed job with that encoder."
        )
    raise UserError(f"This region has no embedded {images}. An admin can import some and run the embed job.")
