"""The interface of concept scorers, and the default one, which reads concepts off a photo's embedding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from perception.urbanalign.concepts import Concept

MID_SCORE = 5.5
HALF_RANGE = 4.5
# A photo this many standard deviations from the usual scores about 9 or 2; the scale flattens beyond.
SATURATION = 3.0

Transcript = list[dict[str, str]]
"""What each agent said, in order, as ``{"role": ..., "text": ...}``."""


@dataclass(frozen=True)
class PairScores:
    """``(pairs, concepts)`` scores from 1 to 10. A pair that could not be scored is a row of NaN."""

    left: np.ndarray
    right: np.ndarray
    transcripts: list[Transcript] | None = None

    @property
    def difference(self) -> np.ndarray:
        return self.left - self.right


class Scorer(Protocol):
    def score(self, concepts: Sequence[Concept], left: np.ndarray, right: np.ndarray) -> PairScores:
        """Score pairs of numbered photos. Swapping a pair swaps its scores."""
        ...


@dataclass(frozen=True)
class Axis:
    """A concept in one encoder's space: ``embedding @ direction - offset`` is in standard deviations."""

    direction: np.ndarray
    offset: float


def fit_axes(
    concepts: Sequence[Concept], encode_texts: Callable[[list[str]], np.ndarray], embeddings: np.ndarray
) -> dict[Concept, Axis]:
    """Each concept's high indicators minus its low ones, standardised over these photos. Uses no labels."""
    texts = sorted({text for concept in concepts for end in concept.prompts() for text in end})
    vectors = dict(zip(texts, encode_texts(texts), strict=True)) if texts else {}
    axes = {}
    for concept in concepts:
        high, low = (np.mean([vectors[text] for text in end], axis=0) for end in concept.prompts())
        along = embeddings @ (high - low)
        spread = float(along.std()) or 1.0
        axes[concept] = Axis((high - low) / spread, float(along.mean()) / spread)
    return axes


def concept_scores(embeddings: np.ndarray, axes: Sequence[Axis]) -> np.ndarray:
    """``(photos, concepts)`` scores from 1 to 10."""
    directions = np.stack([axis.direction for axis in axes], axis=1, dtype=float)
    deviations = embeddings @ directions - [axis.offset for axis in axes]
    return MID_SCORE + HALF_RANGE * np.tanh(deviations / SATURATION)


class EmbeddingScorer:
    """Scores every photo once, so a pair costs two look-ups."""

    def __init__(
        self,
        embeddings: np.ndarray,
        axes: dict[Concept, Axis],
        encode_texts: Callable[[list[str]], np.ndarray] | None = None,
    ) -> None:
        """``encode_texts`` is needed only for concepts that have no axis yet."""
        self.embeddings = embeddings
        self.axes = dict(axes)
        self._encode_texts = encode_texts
        self._scores: dict[Concept, np.ndarray] = {}

    def score_photos(self, concepts: Sequence[Concept]) -> np.ndarray:
        if unscored := [concept for concept in concepts if concept not in self._scores]:
            if self._encode_texts:
                self.axes |= fit_axes([c for c in unscored if c not in self.axes], self._encode_texts, self.embeddings)
            scores = concept_scores(self.embeddings, [self.axes[concept] for concept in unscored])
            self._scores.update(zip(unscored, scores.T.copy(), strict=True))
        return np.stack([self._scores[concept] for concept in concepts], axis=1)

    def score(self, concepts: Sequence[Concept], left: np.ndarray, right: np.ndarray) -> PairScores:
        scores = self.score_photos(concepts)
        return PairScores(scores[left], scores[right])
