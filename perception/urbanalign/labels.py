"""Human labels as arrays over numbered photos, and how they are split by photo."""

from dataclasses import dataclass, field

import numpy as np

# Pairing every rated photo this often makes a fit on pairs almost as precise as one on the ratings themselves.
RATING_ROUNDS = 8
CLUSTERS_PER_FOLD = 3


@dataclass(frozen=True)
class Pairs:
    """Judged pairs. A vote's ``target`` is 1 (left), -1 (right) or 0 (equal); all targets have about unit variance."""

    left: np.ndarray
    right: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    """How much of one independent label each pair is worth."""

    @classmethod
    def of(cls, left: object = (), right: object = (), target: object = (), weight: float = 1.0) -> "Pairs":
        targets = np.asarray(target, float)
        return cls(np.asarray(left, int), np.asarray(right, int), targets, np.full(len(targets), weight))

    @classmethod
    def joined(cls, parts: "list[Pairs]") -> "Pairs":
        columns = zip(*((p.left, p.right, p.target, p.weight) for p in parts), strict=True)
        return cls(*(np.concatenate(column) for column in columns))

    def __len__(self) -> int:
        return len(self.target)

    def __getitem__(self, rows: np.ndarray | slice) -> "Pairs":
        return Pairs(self.left[rows], self.right[rows], self.target[rows], self.weight[rows])

    def sample(self, limit: int, rng: np.random.Generator) -> "Pairs":
        return self if len(self) <= limit else self[np.sort(rng.choice(len(self), limit, replace=False))]


@dataclass(frozen=True)
class Labels:
    """All that people said in one category."""

    ratings: np.ndarray
    """One a photo, on any scale, NaN where there is none."""
    votes: Pairs = field(default_factory=Pairs.of)

    def __len__(self) -> int:
        return len(self.votes) + len(self.rated)

    @property
    def rated(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.ratings))

    @property
    def photos(self) -> np.ndarray:
        """The photos that have any label."""
        return np.unique(np.concatenate([self.rated, self.votes.left, self.votes.right]))

    def within(self, keep: np.ndarray) -> "Labels":
        """The labels that involve no photo outside the mask."""
        return Labels(np.where(keep, self.ratings, np.nan), self.votes[keep[self.votes.left] & keep[self.votes.right]])

    def rating_pairs(self, rounds: int = RATING_ROUNDS) -> Pairs:
        """Rated photos in random rings, each against the next. The same ratings always give the same pairs."""
        rated = self.rated
        spread = self.ratings[rated].std() if len(rated) else 0
        if not spread:
            return Pairs.of()
        rng = np.random.default_rng(0)
        rings = np.stack([rng.permutation(rated) for _ in range(rounds)])
        left, right = rings.ravel(), np.roll(rings, 1, axis=1).ravel()
        return Pairs.of(left, right, (self.ratings[left] - self.ratings[right]) / (spread * 2**0.5), 1 / rounds)

    def pairs(self) -> Pairs:
        return Pairs.joined([self.votes, self.rating_pairs()])


def photo_folds(labels: Labels, folds: int, rng: np.random.Generator) -> np.ndarray:
    """A fold for every photo.

    A vote across two folds can serve neither, and random folds would lose most votes that way. So photos that were
    compared are first gathered into small clusters, blind to who won, and whole clusters are dealt out.
    """
    from scipy.cluster.hierarchy import DisjointSet

    count = len(labels.ratings)
    largest = max(2, len(labels.photos) // (folds * CLUSTERS_PER_FOLD))
    clusters = DisjointSet(range(count))
    shuffled = labels.votes[rng.permutation(len(labels.votes))]
    for left, right in zip(shuffled.left.tolist(), shuffled.right.tolist(), strict=True):
        if clusters.subset_size(left) + clusters.subset_size(right) <= largest:
            clusters.merge(left, right)
    roots = np.array([clusters[photo] for photo in range(count)])
    sizes = np.bincount(roots[labels.photos], minlength=count)
    order = rng.permutation(count)
    fold_of_root, filled = np.zeros(count, int), [0] * folds
    for root in order[np.argsort(-sizes[order], kind="stable")][: np.count_nonzero(sizes)]:
        fold_of_root[root] = emptiest = filled.index(min(filled))
        filled[emptiest] += sizes[root]
    return fold_of_root[roots]
