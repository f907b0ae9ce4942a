"""Ways to hold regions out. A split gives each label a fold, or ``ALWAYS_TRAIN``."""

import numpy as np

from training.urbanvlp.prediction.inputs import Regions

FOLDS = 5
BLOCK_KM = 5.0
BLOCK_REGIONS = 4
FEWEST_BLOCKS = 10
ALWAYS_TRAIN = -1


def random_folds(count: int, rng: np.random.Generator) -> np.ndarray:
    """A fifth is tested at a time. With the eighth of the rest that the paper's head validates on, that is 7:1:2."""
    return rng.permutation(count) % FOLDS


def block_folds(regions: Regions, rows: np.ndarray) -> np.ndarray:
    """Whole 5 km squares dealt into folds: larger ones for large regions, smaller ones in a small town.

    The deal takes no seed, so that all model versions of a city are judged on the same folds.
    """
    positions = regions.positions[rows] - regions.positions[rows].min(0)
    side = max(BLOCK_KM, BLOCK_REGIONS * regions.spacing)
    while True:
        block = np.unique((positions + regions.spacing / 2) // side, axis=0, return_inverse=True)[1]
        if block.max() + 1 >= FEWEST_BLOCKS:
            break
        if side < regions.spacing / 2:
            block = np.arange(len(rows))
            break
        side *= 0.8
    sizes = np.bincount(block)
    fold_of_block, filled = np.empty(len(sizes), int), np.zeros(FOLDS)
    for index in np.random.default_rng(0).permutation(len(sizes)):
        fold_of_block[index] = filled.argmin()
        filled[fold_of_block[index]] += sizes[index]
    return fold_of_block[block]


def compact_groups(positions: np.ndarray, size: int) -> list[np.ndarray]:
    """Indices in groups of at most ``size`` that lie together, by cutting across the longest side."""

    def cut(indices: np.ndarray) -> list[np.ndarray]:
        pieces = -(-len(indices) // size)
        if pieces <= 1:
            return [indices]
        points = positions[indices]
        ordered = indices[np.argsort(points[:, np.ptp(points, axis=0).argmax()], kind="stable")]
        middle = len(indices) * (pieces // 2) // pieces
        return cut(ordered[:middle]) + cut(ordered[middle:])

    return cut(np.arange(len(positions)))
