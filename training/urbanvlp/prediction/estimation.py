"""From the labels of one indicator to a prediction, with its interval, for every region of a city."""

from dataclasses import dataclass

import numpy as np

from training.urbanvlp.prediction.inputs import PARTS, Labels, Predictor, Regions
from training.urbanvlp.prediction.splits import ALWAYS_TRAIN, FOLDS, block_folds
from training.urbanvlp.prediction.validation import HeldOut, Model, Tick, fit_folds, interval_width

FEWEST_LABELS = 15
FEWEST_DIFFERENT = 5
FITS = FOLDS + 1


@dataclass(frozen=True)
class IndicatorEstimate:
    """Arrays have a row for each region of the first city, in the indicator's own unit."""

    predicted: np.ndarray
    low: np.ndarray
    high: np.ndarray
    parts: np.ndarray
    """``(n, 3)``: what each of ``PARTS`` adds to the prediction for a typical region; NaN for an image it lacks."""
    blocks: HeldOut
    """Predictions with whole blocks of labels held out: the score that planners are shown."""


def why_not_fit(labels: Labels) -> str | None:
    if len(labels) < FEWEST_LABELS:
        return f"it needs values in at least {FEWEST_LABELS} regions and has {len(labels)}"
    if len(labels) - np.unique_counts(labels.values).counts.max() < FEWEST_DIFFERENT:
        return "all or nearly all regions have the same value"
    return None


def is_transfer(regions: Regions, labels: Labels) -> bool:
    """Whether the first city has too few labels of its own to check a model against."""
    return why_not_fit(labels[regions.city[labels.rows] == 0]) is not None


def tested_labels(regions: Regions, labels: Labels) -> np.ndarray:
    """Which labels a model is judged on: the first city's if it has enough, else all."""
    return (regions.city[labels.rows] == 0) | is_transfer(regions, labels)


def spatial_folds(regions: Regions, labels: Labels) -> np.ndarray:
    folds, tested = np.full(len(labels), ALWAYS_TRAIN), tested_labels(regions, labels)
    folds[tested] = block_folds(regions, labels.rows[tested])
    return folds


def estimate_indicator(predictor: Predictor, labels: Labels, tick: Tick = lambda: None) -> IndicatorEstimate:
    """Predict for the first city; labels in the others only teach. Calls ``tick`` ``FITS`` times.

    A labelled region's prediction does not depend on its own value at all: the scale and the hyperparameters come
    from the fold that left its block out, and only then are the other labels brought in.
    """
    regions = predictor.regions
    by_block, one_by_one = [], []
    for held, model in fit_folds(predictor, labels, spatial_folds(regions, labels), tick):
        by_block.append((held, model.predict(labels.rows[held])))
        one_by_one.append((held, model.predict_left_out(labels, held)))
    blocks = HeldOut.pool(labels, by_block)

    near_width = interval_width(HeldOut.pool(labels, one_by_one).surprises)
    forecasts = [(forecast, near_width) for _, forecast in one_by_one]
    unlabelled = np.setdiff1d(np.flatnonzero(regions.city == 0), labels.rows)
    if len(unlabelled):
        forecasts.append((Model.fit(predictor, labels).predict(unlabelled), interval_width(blocks.surprises)))
    tick()

    table = np.full((len(regions), 3 + len(PARTS)), np.nan)
    for forecast, width in forecasts:
        bounds = [forecast.values(spreads) for spreads in (0, -width, width)]
        table[forecast.rows] = np.column_stack([*bounds, forecast.parts()])
    for column, modality in enumerate((regions.satellite, regions.photos), 3):
        table[~np.isin(np.arange(len(regions)), modality.rows if modality else []), column] = np.nan
    table = table[regions.city == 0]
    return IndicatorEstimate(table[:, 0], table[:, 1], table[:, 2], table[:, 3:], blocks)
