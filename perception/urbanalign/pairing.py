"""Choose the next pair for a voter."""

import numpy as np

CANDIDATE_PHOTOS = 12
# Were every pair a close call, nothing would show whether the calibration gets the clear ones right.
RANDOM_SHARE = 1 / 3


def informative_pair(
    embeddings: np.ndarray,
    chance: np.ndarray,
    shown: np.ndarray,
    judged: list[tuple[int, int]],
    rng: np.random.Generator,
) -> tuple[int, int]:
    """Two seldom shown photos that look unlike each other and yet are expected to be a close call.

    Such a vote says most about the weights. ``chance`` is each photo's of beating a middling street, and ``shown``
    how many votes it has. At least one pair must be missing from ``judged``.
    """
    done = {frozenset(pair) for pair in judged}
    rarest = np.argsort(shown + rng.random(len(shown)))
    # Among this many photos there are more pairs than the voter has judged.
    few = rarest[: max(CANDIDATE_PHOTOS, int((2 * len(done)) ** 0.5) + 2)].tolist()
    left, right = np.array([(a, b) for a in few for b in few if a != b and frozenset((a, b)) not in done]).T
    merit = rng.random(len(left)) * 1e-6
    if rng.random() > RANDOM_SHARE:
        wins, loses = chance[left] * (1 - chance[right]), chance[right] * (1 - chance[left])
        doubt = wins * loses / np.maximum(wins + loses, 1e-9) ** 2
        merit += doubt * (1e-3 + ((embeddings[left] - embeddings[right]) ** 2).sum(1))
    return int(left[merit.argmax()]), int(right[merit.argmax()])
