import numpy as np
import pytest
import trueskill

from perception.urbanalign.labels import Labels, Pairs, photo_folds
from perception.urbanalign.ratings import Ratings, exemplars, rate_votes
from tests.perception.streets import votes_on


def test_ratings_agree_with_trueskill():
    votes = votes_on(np.linspace(0, 3, 12), 60).votes
    oracle = trueskill.TrueSkill(tau=0, draw_probability=0.1)
    expected = [oracle.create_rating() for _ in range(12)]
    for left, right, target in zip(votes.left, votes.right, votes.target, strict=True):
        first, second = (left, right) if target >= 0 else (right, left)
        expected[first], expected[second] = trueskill.rate_1vs1(
            expected[first], expected[second], not target, env=oracle
        )

    ratings = rate_votes(votes, 13)

    assert ratings.mean[:12] == pytest.approx([rating.mu for rating in expected], abs=0.01)
    assert ratings.sigma[:12] == pytest.approx([rating.sigma for rating in expected], abs=0.01)
    assert np.isnan(ratings.mean[12])


def test_exemplars_are_extreme_and_confident():
    mean = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, np.nan])
    sigma = np.array([9, 1, 1, 1, 9, 9, 1, 1, 9, np.nan])
    high, low = exemplars(Ratings(mean, sigma))
    assert (high.tolist(), low.tolist()) == ([7, 6], [1, 2])


@pytest.mark.parametrize("seed", range(3))
def test_folds_are_even_keep_most_votes_and_ignore_who_won(seed):
    labels = votes_on(np.zeros(1000), 1100, seed=seed)
    votes = labels.votes
    folds = photo_folds(labels, 5, np.random.default_rng(seed))

    sizes = np.bincount(folds[labels.photos])
    assert sizes.max() < 1.15 * sizes.min()
    assert (folds[votes.left] == folds[votes.right]).mean() > 0.7
    reversed_outcomes = Labels(labels.ratings, Pairs.of(votes.left, votes.right, -votes.target))
    assert (photo_folds(reversed_outcomes, 5, np.random.default_rng(seed)) == folds).all()
    assert not np.isin(labels.within(folds != 0).photos, np.flatnonzero(folds == 0)).any()


def test_rating_pairs_do_not_depend_on_the_scale_and_skip_missing_ratings():
    ratings = np.array([1, 4, np.nan, 2, 9.0])
    pairs = Labels(ratings).pairs()
    assert Labels(1000 + 7 * ratings).pairs().target == pytest.approx(pairs.target)
    assert 2 not in {*pairs.left, *pairs.right}
    assert pairs.weight.sum() == 4
