"""Pairs compared in a second, given the photos' scores and 10,000 reference votes. The data are random."""

import time

import numpy as np

from perception.urbanalign.calibrator import Calibrator
from perception.urbanalign.concepts import bank
from perception.urbanalign.labels import Pairs
from perception.urbanalign.local import LocalSettings, References
from perception.urbanalign.tuning import NEIGHBOURS

PHOTOS, VOTES, QUERIES, CONCEPTS = 8000, 10_000, 20_000, 50
TARGET = 5000


def main() -> None:
    rng = np.random.default_rng(0)
    embeddings = rng.normal(0, 0.02, (PHOTOS, 768)).astype(np.float32)
    scores = rng.uniform(1, 10, (PHOTOS, CONCEPTS))
    votes = Pairs.of(*rng.integers(PHOTOS, size=(2, VOTES)), rng.integers(-1, 2, VOTES))
    references = References.prepare(votes, scores[votes.left] - scores[votes.right], votes.target, embeddings)
    left, right = rng.integers(PHOTOS, size=(2, QUERIES))
    for settings in (LocalSettings(), LocalSettings(neighbours=max(NEIGHBOURS))):
        calibrator = Calibrator(bank()[:CONCEPTS], rng.normal(0, 0.02, CONCEPTS), 2.5, settings, references)
        start = time.process_time()
        calibrator.compare(scores[left] - scores[right], embeddings, left, right)
        rate = QUERIES / (time.process_time() - start)
        print(f"{settings.neighbours} neighbours: {rate:,.0f} pairs a CPU second, with indexing (target {TARGET:,})")


if __name__ == "__main__":
    main()
