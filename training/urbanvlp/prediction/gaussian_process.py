"""The default predictor: a Gaussian process over own features, neighbours' features and distance.

    value = city's level + features · coefficients + spatial field + noise

Each group of features, each spatial range and each source of noise has a variance, chosen by marginal likelihood.
The features have a bounded number of columns and the field a sparse inverse, so time and memory are linear in the
number of regions.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, lapack
from scipy.spatial import KDTree

from training.urbanvlp.prediction.features import Design
from training.urbanvlp.prediction.inputs import PARTS, Estimate, Labels, Regions
from training.urbanvlp.prediction.kriging import RANGES, Field, correlations, pairwise_distances
from training.urbanvlp.prediction.splits import compact_groups
from training.urbanvlp.prediction.variance_components import JITTER, Tile, fit_variances

# No city's labels can tell how far another city's level lies, so this is fixed: as far as its own regions vary.
CITY_VARIANCE = 1.0
# Variances are chosen on all labels at once up to this many, and beyond it on a sample of tiles across the city.
MOST_AT_ONCE = 1400
TILE_SIZE = 500
MOST_TILES = 10
ROWS_AT_ONCE = 8192


class GaussianProcess:
    def __init__(self, regions: Regions, location: bool = True) -> None:
        """Without ``location`` a region is predicted from its own images alone."""
        self.regions = regions
        self.location = location
        self.design = Design.of(regions, surroundings=location)
        self.positions = regions.positions / regions.spacing

    def fit(self, labels: Labels) -> "Posterior":
        labels = replace(labels, values=without_spikes(labels.values, self.positions[labels.rows]))
        groups = compact_groups(self.positions[labels.rows], TILE_SIZE if len(labels) > MOST_AT_ONCE else MOST_AT_ONCE)
        chosen = np.linspace(0, len(groups) - 1, min(MOST_TILES, len(groups))).round().astype(int)
        fitted = fit_variances([self._tile(labels[groups[i]]) for i in chosen])
        features, spatial, noise = np.split(fitted, np.cumsum([len(self.design.parts), len(RANGES)]))
        typical_noise = float(np.mean(noise @ noise_sources(labels)))
        return Posterior(self, Variances(features, spatial * self.location, noise, typical_noise), labels)

    def _tile(self, labels: Labels) -> Tile:
        design, rows, size = self.design, labels.rows, len(labels)
        groups = len(design.parts)
        kernels = np.zeros((groups + len(RANGES), size, size), np.float32)
        for group in range(groups):
            columns = design.columns[np.ix_(rows, design.group_of_column == group)]
            kernels[group] = columns @ columns.T
        if self.location:
            for index, correlation in enumerate(correlations(pairwise_distances(self.positions[rows])), groups):
                kernels[index] = correlation
        diagonals = np.vstack([design.unseen[:, rows], np.zeros((len(RANGES), size)), noise_sources(labels)])
        city = self.regions.city[rows]
        return Tile(labels.values, CITY_VARIANCE * (city[:, None] == city), kernels, diagonals)


def without_spikes(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Cut off a lone extreme, such as a power plant's emissions, which would lift all its neighbours.

    A value is kept up to its highest neighbour's, so a town centre stays, and up to a fence that lies three
    deviations above the mean of a normal distribution, and further out for a longer tail.
    """
    high, higher = np.percentile(np.unique(values), [95, 99])
    neighbours = KDTree(positions).query(positions, np.arange(2, min(9, len(values)) + 1))[1]
    return np.minimum(values, np.maximum(2 * higher - high, values[neighbours].max(1)))


def noise_sources(labels: Labels) -> np.ndarray:
    """``(3, labels)``: noise that all values share, that of a small sample, and that of a partly covered region."""
    sampling = np.nan_to_num(1 / np.maximum(labels.sample_size, 1))
    return np.array([np.ones(len(labels)), sampling, 1 - labels.covered.clip(0, 1)])


@dataclass(frozen=True)
class Variances:
    features: np.ndarray
    spatial: np.ndarray
    noise: np.ndarray
    typical_noise: float
    """What an interval allows for, since nobody knows how well an unobserved region would be measured."""


@dataclass(frozen=True)
class _Coefficients:
    mean: np.ndarray
    root: np.ndarray
    """``root @ root.T`` is their covariance."""


@dataclass
class Posterior:
    process: GaussianProcess
    variances: Variances
    labels: Labels

    def predict(self, rows: np.ndarray) -> Estimate:
        coefficients, count = self._coefficients, 2 * self._neighbours
        residuals = self.labels.values - self._labelled @ coefficients.mean
        mean, variance, parts = np.empty(len(rows)), np.empty(len(rows)), np.empty((len(rows), len(PARTS)))
        for chunk in _chunks(len(rows)):
            weights, remaining = self._field.krige(self.process.positions[rows[chunk]], count)
            columns = self._columns(rows[chunk])
            mean[chunk] = columns @ coefficients.mean + weights @ residuals
            variance[chunk] = remaining + (((columns - weights @ self._labelled) @ coefficients.root) ** 2).sum(1)
            parts[chunk] = self._parts(columns * coefficients.mean, mean[chunk])
        return Estimate(mean, np.sqrt(variance + self._unseen(rows) + self.variances.typical_noise), parts)

    def predict_left_out(self, labels: Labels, chosen: np.ndarray) -> Estimate:
        # The other labels stay as they were fitted: which of them is a spike must not depend on a chosen value.
        # The chosen ones may rise a deviation above them: room for a town centre, but not for a spike.
        values = np.minimum(labels.values, self.labels.values.max() + 1)
        values[np.delete(np.arange(len(labels)), chosen)] = self.labels.values
        return Posterior(self.process, self.variances, replace(labels, values=values)).leave_one_out(chosen)

    def leave_one_out(self, chosen: np.ndarray) -> Estimate:
        """In closed form (Rasmussen and Williams, section 5.4.2), with the coefficients integrated out."""
        coefficients, values = self._coefficients, self.labels.values
        own = self._whitener.T.tocsr()[chosen]
        pulls = own @ self._whitened @ coefficients.root
        precision = own.multiply(own).sum(1) - (pulls**2).sum(1)
        errors = own @ (self._whitener @ values - self._whitened @ coefficients.mean) / precision
        mean = values[chosen] - errors
        without_own = coefficients.mean - (pulls * errors[:, None]) @ coefficients.root.T
        own_noise = self.variances.noise @ noise_sources(self.labels[chosen])
        variance = (1 / precision - own_noise).clip(0) + self.variances.typical_noise
        return Estimate(mean, np.sqrt(variance), self._parts(self._labelled[chosen] * without_own, mean))

    @property
    def _neighbours(self) -> int:
        """Dense labels screen off those behind them, so a large city loses little by looking at fewer."""
        return 32 if len(self.labels) < 10_000 else 12

    def _columns(self, rows: np.ndarray) -> np.ndarray:
        """The features, then a level for each city, scaled so that every coefficient has a prior variance of 1."""
        design, city = self.process.design, self.process.regions.city
        features = design.columns[rows] * np.sqrt(self.variances.features)[design.group_of_column]
        return np.hstack([features, CITY_VARIANCE**0.5 * (city[rows, None] == np.arange(city.max() + 1))])

    def _unseen(self, rows: np.ndarray) -> np.ndarray:
        return self.variances.features @ self.process.design.unseen[:, rows]

    def _parts(self, terms: np.ndarray, mean: np.ndarray) -> np.ndarray:
        design = self.process.design
        part_of_column = np.array(design.parts, str)[design.group_of_column]
        imagery, photos = (terms[:, np.flatnonzero(part_of_column == part)].sum(1) for part in PARTS[:2])
        return np.column_stack([imagery, photos, mean - imagery - photos])

    @cached_property
    def _labelled(self) -> np.ndarray:
        return self._columns(self.labels.rows)

    @cached_property
    def _field(self) -> Field:
        noise = self.variances.noise @ noise_sources(self.labels) + self._unseen(self.labels.rows) + JITTER
        return Field(self.variances.spatial, self.process.positions[self.labels.rows], noise)

    @cached_property
    def _whitener(self) -> sparse.csr_array:
        return self._field.whitener(self._neighbours)

    @cached_property
    def _whitened(self) -> np.ndarray:
        return self._whitener @ self._labelled

    @cached_property
    def _coefficients(self) -> _Coefficients:
        precision = self._whitened.T @ self._whitened + np.eye(self._whitened.shape[1])
        root = lapack.dtrtri(cholesky(precision))[0]
        return _Coefficients(root @ (root.T @ (self._whitened.T @ (self._whitener @ self.labels.values))), root)


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + ROWS_AT_ONCE) for start in range(0, count, ROWS_AT_ONCE)]
