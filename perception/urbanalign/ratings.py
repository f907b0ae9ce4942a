"""Votes as per-photo ratings with uncertainty, and the confident extremes that concepts are mined from."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from perception.urbanalign.labels import Labels, Pairs

START_MEAN = 25.0
START_SIGMA = START_MEAN / 3
PERFORMANCE_SIGMA = START_SIGMA / 2
DRAW_PROBABILITY = 0.10


@dataclass(frozen=True)
class Ratings:
    """One value a photo on the paper's TrueSkill scale, NaN for a photo with no label."""

    mean: np.ndarray
    sigma: np.ndarray


def rate_votes(votes: Pairs, photos: int) -> Ratings:
    """Thurstone-Mosteller ratings, in the order of the votes."""
    from openskill.models import ThurstoneMostellerFull

    draw_margin = ndtri((1 + DRAW_PROBABILITY) / 2) * 2**0.5 * PERFORMANCE_SIGMA
    # With no drift over time and an undamped variance update, a two-photo match is exactly TrueSkill's.
    model = ThurstoneMostellerFull(
        START_MEAN, START_SIGMA, PERFORMANCE_SIGMA, epsilon=draw_margin, tau=0, gamma=lambda *_: 1.0
    )
    rated = {photo: model.rating() for photo in np.union1d(votes.left, votes.right).tolist()}
    for left, right, won in zip(votes.left.tolist(), votes.right.tolist(), np.sign(votes.target).tolist(), strict=True):
        (rated[left],), (rated[right],) = model.rate([[rated[left]], [rated[right]]], ranks=[1 - won, 1 + won])
    mean, sigma = np.full((2, photos), np.nan)
    mean[list(rated)] = [rating.mu for rating in rated.values()]
    sigma[list(rated)] = [rating.sigma for rating in rated.values()]
    return Ratings(mean, sigma)


def rate(labels: Labels) -> Ratings:
    """Ratings from the votes; a photo that people rated directly takes that rating, put on the same scale."""
    ratings = rate_votes(labels.votes, len(labels.ratings))
    given = labels.ratings[labels.rated]
    if len(given) and given.std():
        ratings.mean[labels.rated] = START_MEAN + PERFORMANCE_SIGMA * (given - given.mean()) / given.std()
        ratings.sigma[labels.rated] = PERFORMANCE_SIGMA
    return ratings


def exemplars(ratings: Ratings) -> tuple[np.ndarray, np.ndarray]:
    """The top and the bottom quarter among photos of at most median uncertainty, the most extreme first."""
    known = np.flatnonzero(np.isfinite(ratings.mean))
    if not len(known):
        return known, known
    bottom, top = np.quantile(ratings.mean[known], [0.25, 0.75])
    confident = known[ratings.sigma[known] <= np.median(ratings.sigma[known])]
    rising = confident[np.argsort(ratings.mean[confident], kind="stable")]
    return rising[ratings.mean[rising] >= top][::-1], rising[ratings.mean[rising] <= bottom]
