"""Agreement with held-out judgements, with 95 % intervals from resampling photos."""

import numpy as np
from scipy.stats import rankdata

from perception.urbanalign.labels import Pairs

RESAMPLES = 400
PROBABILITY_BINS = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)

Estimate = dict[str, float]
"""``value``, ``low`` and ``high``."""


def _estimate(values: np.ndarray) -> Estimate:
    """``values[0]`` is from the data as they are, and the rest from resamples."""
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return {"value": float(values[0]), "low": float(low), "high": float(high)}


def _resampled_photos(photos: int) -> np.ndarray:
    """``(1 + RESAMPLES, photos)`` Bayesian bootstrap weights, the first row all ones."""
    weights = np.random.default_rng(0).standard_exponential((1 + RESAMPLES, photos), np.float32)
    weights[0] = 1
    return weights


def agreement(predicted: np.ndarray, pairs: Pairs, from_votes: bool) -> dict[str, Estimate]:
    """Accuracy and Cohen's κ of winners (1, -1 or 0) on decisive pairs, where a predicted tie is wrong.

    A pair may occur once for each repeat of the cross-validation; resampling by photo keeps its copies together.
    Most of a vote's error is the voter's own, whereas a rating's error enters every pair that its photo is in.
    """
    cells = np.eye(6, dtype=np.float32)[(3 * (pairs.target > 0) + predicted + 1).astype(int)]
    photos = _resampled_photos(max(pairs.left.max(), pairs.right.max()) + 1)
    counts = np.array([(row[pairs.left] * (1 if from_votes else row[pairs.right])) @ cells for row in photos], float)
    shares = (counts / counts.sum(1, keepdims=True)).reshape(-1, 2, 3)
    accuracy = shares[:, 0, 0] + shares[:, 1, 2]
    chance = (shares.sum(2) * shares.sum(1)[:, [0, 2]]).sum(1)
    return {"accuracy": _estimate(accuracy), "kappa": _estimate((accuracy - chance) / np.maximum(1 - chance, 1e-9))}


def spearman(predicted: np.ndarray, rated: np.ndarray) -> Estimate:
    """The mean rank correlation of ``(repeats, photos)`` held-out scores with the photos' ratings."""
    weights = _resampled_photos(len(rated)).astype(float)
    weights /= weights.sum(1, keepdims=True)

    def standardised(values: np.ndarray) -> np.ndarray:
        centred = (ranks := rankdata(values)) - (weights @ ranks)[:, None]
        return centred / np.sqrt(np.maximum((weights * centred**2).sum(1, keepdims=True), 1e-9))

    truth = weights * standardised(rated)
    return _estimate(np.mean([(truth * standardised(repeat)).sum(1) for repeat in predicted], axis=0))


def reliability(probability: np.ndarray, pairs: Pairs) -> list[dict[str, float]]:
    """For each band of confidence, how sure the calibration was and how often it was right."""
    confidence = np.maximum(probability, 1 - probability)
    right = (probability - 0.5) * pairs.target > 0
    band = np.digitize(confidence, PROBABILITY_BINS[1:-1])
    return [
        {"said": float(confidence[rows].mean()), "right": float(right[rows].mean()), "share": float(rows.mean())}
        for rows in (band == number for number in np.unique(band))
    ]
