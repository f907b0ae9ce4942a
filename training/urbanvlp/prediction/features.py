"""Compress image features, a region's own and its neighbours', into groups of columns for the Gaussian process."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.spatial import KDTree

from training.urbanvlp.prediction.inputs import Modality, Regions

LANDMARKS = 1400
FEWEST_IMAGES = 5
NEIGHBOURS = 120
# The columns kept of a region's own features, then (radius in region sides, columns kept) for its neighbours'.
SATELLITE_COLUMNS = (256, ((1.0, 128), (2.5, 64)))
PHOTO_COLUMNS = (32, ((1.5, 16),))
WIDTH = 4.0


@dataclass(frozen=True)
class Group:
    """Columns that share one prior variance."""

    name: str
    part: str
    columns: np.ndarray
    """``(regions, k)``, with a mean squared row length of 1 over the regions that have the image."""
    unseen: np.ndarray
    """``(regions,)``: 1 where the image is missing, so that what it would have explained counts as uncertainty."""


@dataclass(frozen=True)
class Design:
    """All groups side by side."""

    names: list[str]
    parts: list[str]
    columns: np.ndarray
    group_of_column: np.ndarray
    unseen: np.ndarray
    """``(groups, regions)``"""

    @classmethod
    def of(cls, regions: Regions, neighbours: bool = True) -> Self:
        groups: list[Group] = []
        for part, modality, (own, rings) in (
            ("imagery", regions.satellite, SATELLITE_COLUMNS),
            ("photos", regions.photos, PHOTO_COLUMNS),
        ):
            if modality is not None and len(modality.rows) >= FEWEST_IMAGES:
                groups += _groups(regions, modality, part, own, rings if neighbours else ())
        return cls(
            [group.name for group in groups],
            [group.part for group in groups],
            np.hstack([np.empty((len(regions), 0), np.float32), *(group.columns for group in groups)]),
            np.repeat(np.arange(len(groups)), [group.columns.shape[1] for group in groups]),
            np.array([group.unseen for group in groups]).reshape(len(groups), len(regions)),
        )


def _groups(
    regions: Regions, modality: Modality, part: str, kept: int, rings: tuple[tuple[float, int], ...]
) -> list[Group]:
    components = kernel_components(modality, kept)
    own = np.zeros((len(regions), components.shape[1]), np.float32)
    own[modality.rows] = _unit_mean_square(components)
    unseen = np.ones(len(regions))
    unseen[modality.rows] = 0
    groups = [Group(part, part, own, unseen)]
    for radius, columns in rings:
        around = _neighbour_means(regions, modality.rows, radius) @ components[:, :columns]
        groups.append(Group(f"{part} within {radius:g}", "surroundings", _unit_mean_square(around), 0 * unseen))
    return groups


def kernel_components(modality: Modality, kept: int) -> np.ndarray:
    """Leading components of a Gaussian kernel on the features (Nyström): a linear model of them is non-linear."""
    count = len(modality.rows)
    landmarks = np.sort(np.random.default_rng(0).permutation(count)[:LANDMARKS])
    blocks = [(block, *_moments(block[landmarks])) for block in (modality.embedding, modality.detail) if block.size]

    def standardised(rows: np.ndarray) -> np.ndarray:
        return np.hstack([(block[rows] - mean) / deviation for block, mean, deviation in blocks], dtype=np.float32)

    anchors = standardised(landmarks)

    def similarity(rows: np.ndarray) -> np.ndarray:
        x = standardised(rows)
        squared = (x**2).sum(1)[:, None] + (anchors**2).sum(1) - 2 * x @ anchors.T
        return np.exp(-squared / (2 * len(blocks) * WIDTH))

    among = similarity(landmarks)
    centre = among.mean(0)
    centred = among - centre - centre[:, None] + centre.mean()
    values, vectors = eigh(centred, subset_by_index=(max(0, len(among) - kept), len(among) - 1))
    # Copies of one image leave nothing but rounding error, which must not be blown up into features.
    strong = np.flatnonzero(values > 1e-3)[::-1]
    projection = vectors[:, strong] / np.sqrt(values[strong])
    chunks = np.array_split(np.arange(count), -(-count // 4096))
    return np.vstack([(similarity(rows) - centre) @ projection for rows in chunks])


def _moments(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and divisor that give every column the same variance, and the block a total variance of 1."""
    return block.mean(0), (block.std(0) + 1e-4 * np.abs(block).mean() + 1e-12) * block.shape[1] ** 0.5


def _neighbour_means(regions: Regions, sources: np.ndarray, radius: float) -> sparse.csr_array:
    """Gaussian weights of the other ``sources`` around each region. A row with few of them sums to less than 1."""
    count = min(NEIGHBOURS, len(sources))
    distance, nearest = KDTree(regions.positions[sources]).query(regions.positions, count)
    weights = np.exp(-0.5 * (distance / (radius * regions.spacing)) ** 2)
    weights[sources[nearest] == np.arange(len(regions))[:, None]] = 0
    weights /= weights.sum(1, keepdims=True) + 0.5
    starts = np.arange(len(regions) + 1) * count
    return sparse.csr_array((weights.astype(np.float32).ravel(), nearest.ravel(), starts), (len(regions), len(sources)))


def _unit_mean_square(columns: np.ndarray) -> np.ndarray:
    return columns / (np.sqrt((columns**2).sum(1).mean()) or 1.0)
