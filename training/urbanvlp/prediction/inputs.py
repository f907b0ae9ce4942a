"""What a predictor is given, and what it gives back."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from scipy.spatial import KDTree

EARTH_RADIUS_KM = 6371.0
# Cities are stacked this far apart on a third axis, so that nothing spatial reaches from one to another.
CITY_GAP_KM = 1e6
PARTS = ("imagery", "photos", "surroundings")


@dataclass(frozen=True)
class Modality:
    """Features of the regions that have one kind of image."""

    rows: np.ndarray
    """``(m,)`` indices into the regions."""
    embedding: np.ndarray
    """``(m, dim)``"""
    detail: np.ndarray
    """``(m, any)``, possibly in half precision."""


@dataclass(frozen=True)
class Regions:
    """The regions of one city or several, labelled or not."""

    lonlat: np.ndarray
    """``(n, 2)`` centres in degrees."""
    area: np.ndarray
    """``(n,)`` km²."""
    city: np.ndarray
    """``(n,)`` numbered from 0."""
    satellite: Modality | None = None
    photos: Modality | None = None
    fusion_terms: tuple[np.ndarray, np.ndarray] | None = None
    """For the paper's head: a pretrained model's aggregated street and location features, ``(n, dim)`` each."""

    def __len__(self) -> int:
        return len(self.lonlat)

    @cached_property
    def positions(self) -> np.ndarray:
        """``(n, 3)``: kilometres east and north of the city's middle, and the city's place in the stack."""
        positions = np.empty((len(self), 3))
        for city in np.unique(self.city):
            positions[self.city == city, :2] = _tangent_plane(self.lonlat[self.city == city])
        positions[:, 2] = self.city * CITY_GAP_KM
        return positions

    @cached_property
    def spacing(self) -> float:
        """The side of a typical region in km: the unit of every spatial scale."""
        return float(np.sqrt(np.median(self.area)))

    def distance_to(self, sources: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Kilometres from each of ``rows`` to the nearest of ``sources``."""
        return KDTree(self.positions[sources]).query(self.positions[rows])[0]


def _tangent_plane(lonlat: np.ndarray) -> np.ndarray:
    lon, lat = np.radians(lonlat).T
    lon = lon - np.arctan2(np.sin(lon).mean(), np.cos(lon).mean())
    middle = lat.mean()
    north = np.cos(middle) * np.sin(lat) - np.sin(middle) * np.cos(lat) * np.cos(lon)
    return EARTH_RADIUS_KM * np.column_stack([np.cos(lat) * np.sin(lon), north])


@dataclass(frozen=True)
class Labels:
    """The observed values of one indicator."""

    rows: np.ndarray
    """``(m,)`` indices into the regions."""
    values: np.ndarray
    sample_size: np.ndarray
    """Points behind each value; NaN where it does not come from a sample."""
    covered: np.ndarray
    """The share of each region that the source covers."""
    is_total: bool = False

    @classmethod
    def of(cls, values: np.ndarray, is_total: bool = False) -> Self:
        """From one value a region, NaN where it is missing."""
        rows = np.flatnonzero(np.isfinite(values))
        return cls(rows, values[rows], np.full(len(rows), np.nan), np.ones(len(rows)), is_total)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray) -> Self:
        columns = {name: getattr(self, name)[chosen] for name in ("rows", "values", "sample_size", "covered")}
        return replace(self, **columns)


@dataclass(frozen=True)
class Estimate:
    """Predictions on the scale that the predictor was fitted on."""

    mean: np.ndarray
    spread: np.ndarray
    """Proportional to the expected error; held-out errors set the factor."""
    parts: np.ndarray
    """``(n, 3)``: how far each of ``PARTS`` moves the prediction from the labels' mean."""


class Fitted(Protocol):
    def predict(self, rows: np.ndarray) -> Estimate:
        """Estimates for regions that were not among the labels."""

    def predict_left_out(self, labels: Labels, chosen: np.ndarray) -> Estimate:
        """Estimates for ``labels[chosen]``, after a fit to all the rest. Each may use every value but its own."""


class Predictor(Protocol):
    """Holds whatever can be worked out from the regions alone, for all indicators and folds."""

    @property
    def regions(self) -> Regions: ...

    def fit(self, labels: Labels) -> Fitted:
        """``labels.values`` are standardised."""
