"""Turn a region's images, its neighbours' and the lie of the regions into groups of columns for a linear model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from training.urbanvlp.prediction.components import kernel_components, principal_components
from training.urbanvlp.prediction.inputs import Modality, Regions

FEWEST_IMAGES = 5
NEIGHBOURS = 120
KERNEL_WIDTH = 2.0
LAYOUT_RADII = (0.8, 1.5, 3.0)
LAYOUT_COLUMNS = 24


@dataclass(frozen=True)
class Budget:
    """How many columns one kind of image gets."""

    own: int
    """For each of three depths."""
    around: dict[float, int]
    """By the neighbourhood's radius, in region sides."""


BUDGETS = {"imagery": Budget(120, {1.0: 320, 3.0: 32}), "photos": Budget(12, {1.5: 16})}


@dataclass(frozen=True)
class Group:
    """Columns that share one prior variance."""

    part: str
    columns: np.ndarray
    """``(regions, k)``"""
    unseen: np.ndarray | bool = False
    """Where the image is missing, so that what it would have explained counts as uncertainty."""


@dataclass(frozen=True)
class Design:
    """All groups side by side."""

    parts: list[str]
    """Of each group."""
    columns: np.ndarray
    group_of_column: np.ndarray
    unseen: np.ndarray
    """``(groups, regions)``"""

    @classmethod
    def of(cls, regions: Regions, surroundings: bool = True) -> Self:
        neighbourhoods = Neighbourhoods(regions) if surroundings else None
        groups = [neighbourhoods.layout()] if neighbourhoods else []
        for part, modality in (("imagery", regions.satellite), ("photos", regions.photos)):
            if modality is not None and len(modality.rows) >= FEWEST_IMAGES:
                own = _own_groups(len(regions), modality, part)
                groups += own + (neighbourhoods.around(own, BUDGETS[part]) if neighbourhoods else [])
        return cls(
            [group.part for group in groups],
            np.hstack([np.empty((len(regions), 0), np.float32), *(group.columns for group in groups)]),
            np.repeat(np.arange(len(groups)), [group.columns.shape[1] for group in groups]),
            np.reshape([group.unseen + np.zeros(len(regions)) for group in groups], (len(groups), len(regions))),
        )


def _own_groups(count: int, modality: Modality, part: str) -> list[Group]:
    """One for each depth of the encoder, from texture to meaning: which tells most differs by indicator."""
    early, middle, late = np.array_split(modality.detail, 3, axis=1)
    unseen = ~np.isin(np.arange(count), modality.rows)
    groups = []
    for blocks in ([early], [middle], [late, modality.embedding]):
        components = principal_components(blocks, BUDGETS[part].own)
        columns = np.zeros((count, components.shape[1]), np.float32)
        columns[modality.rows] = components
        groups.append(Group(part, columns, unseen))
    return groups


class Neighbourhoods:
    """Each region with those nearest to it. Nothing here is made from labels, so no held-out value can leak in."""

    def __init__(self, regions: Regions) -> None:
        self.regions = regions
        positions = regions.positions / regions.spacing
        distance, self.nearest = KDTree(positions).query(positions, np.arange(min(NEIGHBOURS, len(regions))) + 1)
        self.distance = distance.astype(np.float32)

    def layout(self) -> Group:
        """The region's size, and how much around it is other regions: shores, forests and the city's edge are not."""
        crowding = [self._weights(radius).sum(1) for radius in LAYOUT_RADII]
        logs = np.log(np.column_stack([*crowding, self.regions.area / self.regions.spacing**2]))
        return Group("surroundings", kernel_components(logs, LAYOUT_COLUMNS, KERNEL_WIDTH))

    def around(self, own: list[Group], budget: Budget) -> list[Group]:
        """The neighbourhood's mean look. With few images in it, it leans towards the city's."""
        columns, seen = np.hstack([group.columns for group in own]), np.logical_not(own[0].unseen)
        groups = []
        for radius, kept in budget.around.items():
            weights = self._weights(radius)
            means = weights @ columns / (weights @ seen + 0.5)[:, None]
            groups.append(Group("surroundings", kernel_components(means, kept, KERNEL_WIDTH)))
        return groups

    def _weights(self, radius: float) -> sparse.csr_array:
        count, neighbours = self.nearest.shape
        weights = np.exp(-0.5 * (self.distance / radius) ** 2)
        weights[weights < 1e-4] = 0
        return sparse.csr_array((weights.ravel(), self.nearest.ravel(), np.arange(count + 1) * neighbours))
