"""A city's regions as vectors: their satellite image, their photos, and the two fused."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regions.models import City, Photo, Region
from training.embeddings import QUERY_SIZE, Part, Vectors, load_vectors


def _unit(values: np.ndarray) -> np.ndarray:
    return values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-12)


@dataclass(frozen=True)
class RegionVectors:
    """One row a region, in primary-key order."""

    region_ids: np.ndarray
    satellite: Vectors
    street: Vectors
    """The mean over the region's photos."""
    photo_count: np.ndarray

    def fused(self) -> Vectors:
        """The branches added, as in the paper, at unit length. Only the ``embedding`` part shares one space."""
        branches = [_unit(branch.values) for branch in (self.satellite, self.street) if branch.values.size]
        values = _unit(np.sum(branches, axis=0)) if branches else self.satellite.values
        return Vectors(values, self.satellite.present | self.street.present)


def region_vectors(
    city: City, encoder: str, part: Part = "embedding", *, only: Sequence[int] | None = None
) -> RegionVectors:
    """From the cache alone; ``only`` takes some of the city's region keys. Memory does not grow with the photos."""
    wanted = city.regions.all() if only is None else Region.objects.filter(pk__in=only)
    inside = city.photos.exclude(region=None) if only is None else Photo.objects.filter(region_id__in=only)
    regions = list(wanted.order_by("pk").values_list("pk", "satellite_id"))
    region_ids = np.array([pk for pk, _ in regions], dtype=np.int64)
    photos = list(inside.values_list("region_id", "image_id"))
    sums = np.zeros((len(regions), 0), np.float32)
    counts = np.zeros(len(regions), np.int64)
    for start in range(0, len(photos), QUERY_SIZE):
        owners, hashes = zip(*photos[start : start + QUERY_SIZE], strict=True)
        found = load_vectors(hashes, "photo", encoder, part)
        if not found.values.size:
            continue
        if not sums.size:
            sums = np.zeros((len(regions), found.values.shape[1]), np.float32)
        rows = np.searchsorted(region_ids, owners)
        np.add.at(sums, rows, found.values)
        np.add.at(counts, rows, found.present)
    sums /= np.maximum(counts, 1)[:, None]
    satellite = load_vectors([sha256 for _, sha256 in regions], "satellite", encoder, part)
    return RegionVectors(region_ids, satellite, Vectors(sums, counts > 0), counts)
