"""Global concept weights: a Bayesian ridge on judged pairs, thinned to concepts that pull the way they appear to."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky
from scipy.optimize import nnls

from perception.urbanalign.labels import Pairs

# Variances of the margin that the prior may put on all concepts alike, and on each hint.
FREE_VARIANCES = np.geomspace(0.004, 2, 10)
HINT_VARIANCES = (0.003, 0.02, 0.1)
# What those two are expected to be, from scratch and around a start, and how loosely (in natural logs).
EXPECTED_FROM_SCRATCH, EXPECTED_FROM_START, LOOSENESS = (0.15, 0.02), (0.03, 0.004), 1.2
# Other voters may share the start's taste and yet be more or less of one mind, which scales all its weights.
START_SPREAD = 0.3
# Thinning may change the margins by this share of their variance, beyond what the sign rule costs.
THINNING_LOSS = 0.004
COMPONENTS = 250


@dataclass(frozen=True)
class Prior:
    """What is believed before the labels are seen, as weights on the same concepts."""

    start: np.ndarray | None = None
    """Weights to stay near until the labels say otherwise."""
    hints: Sequence[np.ndarray] = ()
    """Weights of related questions. The labels decide how much of each to take, and with which sign."""


def fit_weights(difference: np.ndarray, pairs: Pairs, prior: Prior | None = None) -> np.ndarray:
    """Posterior mean of ``w`` in ``target ≈ difference @ w``, with the prior's strength chosen by the evidence.

    ``difference`` is ``(pairs, concepts)``. There is no intercept, so contributions add up to the margin.
    """
    prior = prior or Prior()
    concepts = difference.shape[1]
    start = np.zeros(concepts) if prior.start is None else prior.start
    weighted = difference * pairs.weight[:, None]
    gram, count = weighted.T @ difference, pairs.weight.sum()
    if not np.trace(gram):
        return start
    residual = pairs.target - difference @ start
    moment, total = weighted.T @ residual, pairs.weight @ residual**2

    free = np.eye(concepts) * count / np.trace(gram)
    hinted = np.zeros_like(free)
    for hint in prior.hints:
        if (variance := hint @ gram @ hint / count) > 0:
            hinted += np.outer(hint, hint) / variance
    rescaled = np.outer(start, start) * START_SPREAD**2
    expected = EXPECTED_FROM_SCRATCH if prior.start is None else EXPECTED_FROM_START

    def posterior(free_variance: float, hint_variance: float) -> tuple[float, np.ndarray]:
        root = cholesky(free_variance * free + hint_variance * hinted + rescaled, lower=True)
        precision = cho_factor(root.T @ gram @ root + np.eye(concepts))
        change = root @ cho_solve(precision, root.T @ moment)
        # The noise variance is integrated out, under a prior worth one label.
        evidence = -(count + 1) / 2 * np.log(1 + total - moment @ change) - np.log(np.diag(precision[0])).sum()
        surprise = np.log(np.divide((free_variance, hint_variance), expected)) / LOOSENESS
        return evidence - surprise @ surprise / 2, change

    grid = product(FREE_VARIANCES, HINT_VARIANCES if hinted.any() else expected[1:])
    fits = (posterior(*variances) for variances in grid)
    return start + max(fits, key=lambda fit: fit[0])[1]


def project(margins: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The weights on ``(photos, concepts)`` scores that come closest to ranking the photos by ``margins``."""
    return np.linalg.solve(_covariance(scores), (scores - scores.mean(0)).T @ margins / len(scores))


def second_opinion(embeddings: np.ndarray, pairs: Pairs, scores: np.ndarray) -> np.ndarray:
    """The concept weights nearest to a ridge on the embedding itself, whose errors differ from the concepts' own."""
    centred = embeddings - embeddings.mean(0)
    components = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -COMPONENTS:]
    return project(components @ fit_weights(components[pairs.left] - components[pairs.right], pairs), scores)


def thin(weights: np.ndarray, scores: np.ndarray, loss: float = THINNING_LOSS) -> np.ndarray:
    """Nearly the same ranking of the photos from fewer concepts; the rest get weight zero. Uses no labels.

    A ridge spreads weight over correlated concepts and cancels some against others, so that litter may seem to make
    a street safer. Here a concept may only count in the direction in which it goes with the overall score.
    """
    concepts, covariance = len(weights), _covariance(scores)
    signs = np.sign(covariance @ weights)
    root = cholesky(covariance)
    design, wanted = root * signs, root @ weights
    sizes, error = nnls(design, wanted, maxiter=50 * concepts)
    allowed = error**2 + loss * wanted @ wanted
    while len(kept := np.flatnonzero(sizes)) > 1:
        cost = sizes[kept] ** 2 / np.diag(np.linalg.inv(covariance[np.ix_(kept, kept)]))
        kept = np.delete(kept, cost.argmin())
        fewer, error = nnls(design[:, kept], wanted, maxiter=50 * concepts)
        if error**2 > allowed:
            break
        sizes = np.zeros(concepts)
        sizes[kept] = fewer
    return sizes * signs


def _covariance(scores: np.ndarray) -> np.ndarray:
    """Few photos show chance correlations, which must not let one concept stand in for another; hence the floor."""
    covariance = np.atleast_2d(np.cov(scores, rowvar=False, bias=True))
    return covariance + np.eye(len(covariance)) * (np.trace(covariance) + 1) / (10 * len(scores))
