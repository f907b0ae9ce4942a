"""Fit on some labels, predict the others, and score the result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from training.urbanvlp.prediction.inputs import Estimate, Fitted, Labels, Predictor, Regions
from training.urbanvlp.prediction.scale import Scale
from training.urbanvlp.prediction.splits import ALWAYS_TRAIN

COVERAGE = 0.9
Tick = Callable[[], None]
"""Called after each fit, to show progress or to cancel by raising."""


@dataclass(frozen=True)
class Forecast:
    """An estimate together with the scale that turns it into the indicator's own unit."""

    rows: np.ndarray
    scale: Scale
    estimate: Estimate

    def values(self, spreads: float = 0.0) -> np.ndarray:
        return self.scale.backward(self.estimate.mean + spreads * self.estimate.spread, self.rows)

    def surprises(self, observed: np.ndarray) -> np.ndarray:
        """Each error as a multiple of the spread."""
        return np.abs(self.scale.forward(observed, self.rows) - self.estimate.mean) / self.estimate.spread

    def parts(self) -> np.ndarray:
        """In the indicator's own unit: they add up to the prediction less that for a typical region of this size."""
        typical = self.scale.backward(np.zeros(len(self.rows)), self.rows)
        mean = self.estimate.mean
        slope = np.divide(self.values() - typical, mean, out=np.zeros(len(mean)), where=mean != 0)
        return self.estimate.parts * slope[:, None]


@dataclass(frozen=True)
class Model:
    """A predictor fitted to labels in their own unit. Even the scale comes from those labels alone."""

    scale: Scale
    fitted: Fitted

    @classmethod
    def fit(cls, predictor: Predictor, labels: Labels) -> Self:
        scale = Scale.of(predictor.regions, labels)
        return cls(scale, predictor.fit(scale.standardise(labels)))

    def predict(self, rows: np.ndarray) -> Forecast:
        return Forecast(rows, self.scale, self.fitted.predict(rows))

    def predict_left_out(self, labels: Labels, chosen: np.ndarray) -> Forecast:
        estimate = self.fitted.predict_left_out(self.scale.standardise(labels), chosen)
        return Forecast(labels.rows[chosen], self.scale, estimate)


def fit_folds(
    predictor: Predictor, labels: Labels, folds: np.ndarray, tick: Tick = lambda: None
) -> Iterator[tuple[np.ndarray, Model]]:
    """For each fold, the indices of its labels and a model fitted without them."""
    for fold in np.unique(folds[folds != ALWAYS_TRAIN]):
        yield np.flatnonzero(folds == fold), Model.fit(predictor, labels[folds != fold])
        tick()


@dataclass(frozen=True)
class HeldOut:
    """Predictions of labels that were not fitted on, pooled over folds."""

    rows: np.ndarray
    observed: np.ndarray
    predicted: np.ndarray
    surprises: np.ndarray
    folds: np.ndarray

    @classmethod
    def pool(cls, labels: Labels, folds: Sequence[tuple[np.ndarray, Forecast]]) -> Self:
        pieces = [
            (labels.rows[held], observed, forecast.values(), forecast.surprises(observed), np.full(len(held), fold))
            for fold, (held, forecast) in enumerate(folds)
            for observed in [labels.values[held]]
        ]
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))

    def coverage(self) -> float | None:
        """The share inside their interval, when each fold's width is set from the other folds' errors."""
        if not self.folds.any():
            return None
        widths = np.array([interval_width(self.surprises[self.folds != fold]) for fold in np.unique(self.folds)])
        return float(np.mean(self.surprises <= widths[self.folds]))

    def scores(self, regions: Regions, labels: Labels) -> dict[str, float]:
        """R² and the ``scaled_`` errors are on the indicator's scale (see ``Scale``); the rest in its own unit."""
        scale = Scale.of(regions, labels)
        truth = scale.forward(self.observed, self.rows) * scale.deviation
        scaled_errors = scale.forward(self.predicted, self.rows) * scale.deviation - truth
        errors = self.predicted - self.observed
        return {
            "r2": float(1 - np.mean(scaled_errors**2) / truth.var()) if np.ptp(truth) else 0.0,
            "rmse": float(np.sqrt(np.mean(errors**2))),
            "mae": float(np.mean(np.abs(errors))),
            "scaled_rmse": float(np.sqrt(np.mean(scaled_errors**2))),
            "scaled_mae": float(np.mean(np.abs(scaled_errors))),
            "regions": len(self.rows),
        }


def hold_out(predictor: Predictor, labels: Labels, folds: np.ndarray, tick: Tick = lambda: None) -> HeldOut:
    models = fit_folds(predictor, labels, folds, tick)
    return HeldOut.pool(labels, [(held, model.predict(labels.rows[held])) for held, model in models])


def interval_width(surprises: np.ndarray) -> float:
    """The multiple of the spread that would have covered ``COVERAGE`` of these: split conformal prediction."""
    rank = min(len(surprises), int(np.ceil((len(surprises) + 1) * COVERAGE)))
    return float(np.sort(surprises)[rank - 1])
