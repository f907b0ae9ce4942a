"""Choose the local settings, the tie rule and the probability scale on validation pairs."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_expit

from perception.urbanalign.labels import Pairs
from perception.urbanalign.local import LocalRidge, LocalSettings, References, winners

VISUAL_SHARES = (0.3, 0.7)
NEIGHBOURS = (20, 50, 200, 400)
TEMPERATURES = (0.3, 1.0)
RIDGES = (1.0, 100.0, 1000.0, 5000.0, 30_000.0, 100_000.0)
TIE_MARGINS = (0.0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)
TIE_SHARES = (0.3, 0.4, 0.5, 0.6, 0.8, 1.0)
# The best of many candidates wins by luck alone, unless it has to win by this many standard errors.
CLEAR_WIN = 2.5
FEWEST_PAIRS = 50
# A margin estimates the mean vote, which implies about this slope before any validation pair is seen.
USUAL_SLOPE, SLOPE_SPREAD = 2.5, 1.0


def clearly_best(losses: np.ndarray, pairs: Pairs) -> int:
    """The row of ``(candidates, pairs)`` losses to adopt: row 0, unless another is clearly lower."""
    gain = (losses[0] - losses) @ pairs.weight
    error = np.sqrt((losses[0] - losses) ** 2 @ pairs.weight)
    return int(np.where(gain > CLEAR_WIN * error, gain, 0).argmax())


def search_settings(
    references: References, weights: np.ndarray, pairs: Pairs, difference: np.ndarray, embeddings: np.ndarray
) -> tuple[LocalSettings, np.ndarray]:
    """The settings that predict the validation pairs best, and the margins that they give."""
    default = LocalSettings()
    if len(pairs) < FEWEST_PAIRS:
        return default, difference @ weights
    visual = (embeddings[pairs.left] - embeddings[pairs.right]) @ references.visual_axes
    tried = {}
    for visual_share in VISUAL_SHARES:
        local = LocalRidge(references, visual_share)
        found = local.search(visual, difference, max(NEIGHBOURS))
        for count, temperature in product(NEIGHBOURS, TEMPERATURES):
            nearest = found.nearest(count)
            moments, equal_share = local.moments(nearest, temperature), local.equal_share(nearest)
            for ridge in RIDGES:
                margin = ((weights + local.adjustment(moments, ridge)) * difference).sum(1)
                tried[LocalSettings(count, temperature, ridge, visual_share)] = margin, equal_share
    candidates = [default, *tried]
    best = candidates[clearly_best(np.array([(tried[c][0] - pairs.target) ** 2 for c in candidates]), pairs)]
    return choose_tie_rule(best, *tried[best], pairs), tried[best][0]


def choose_tie_rule(settings: LocalSettings, margin: np.ndarray, share: np.ndarray, pairs: Pairs) -> LocalSettings:
    """Call ties only where that clearly matches more judgements, equal ones included, than always picking a side."""
    rules = [settings, *(replace(settings, tie_margin=m, tie_share=s) for m, s in product(TIE_MARGINS, TIE_SHARES))]
    wrong = np.array([winners(margin, share, rule) != np.sign(pairs.target) for rule in rules], float)
    return rules[clearly_best(wrong, pairs)]


def fit_slope(margin: np.ndarray, pairs: Pairs) -> float:
    """Platt scaling of held-out margins, through the origin so that swapped photos get the opposite probability."""
    decisive = pairs.target != 0
    agreement, weight = (margin * np.sign(pairs.target))[decisive], pairs.weight[decisive]

    def loss(slope: float) -> float:
        return -weight @ log_expit(slope * agreement) + ((slope - USUAL_SLOPE) / SLOPE_SPREAD) ** 2 / 2

    return float(minimize_scalar(loss, bounds=(0.05, 20), method="bounded").x)
