"""Reference-free caption scores, each between 0 and 1 (UrbanVLP, equation 1).

A photo's score is the mean of CLIPScore and a term that compares street features. That term is the paper's
CycleScore where there is a text-to-image model, and otherwise FeatureScore, which reads them from the text.
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from training.backbones.segmenter import Segmenter, Shares
from training.urbanvlp.captions.features import FEATURES, mentions
from training.urbanvlp.captions.subject import Subject

if TYPE_CHECKING:
    from training.backbones.encoder import Encoder

CLIP_WEIGHT = 2.5
# CLIP gives a good caption a cosine near 0.3, or 0.75 once weighted. SigLIP's even odds are put at the same score.
GOOD_MATCH = 0.75
REMEMBERED_SENTENCES = 10_000
# The share from which a feature is prominent enough to expect a word about it.
PROMINENT = dict.fromkeys(FEATURES, 0.02) | dict.fromkeys(("facade", "road", "sidewalk", "tree", "grass", "sky"), 0.1)


def cycle_score(original: Shares, redrawn: Shares) -> float:
    """One minus the mean absolute difference between the shares of a photo and of the picture drawn from its text."""
    return 1 - float(np.mean([abs(original[name] - redrawn[name]) for name in FEATURES]))


def feature_score(shares: Shares, text: str) -> float:
    """One minus the mean absolute difference between being named (0 or 1) and being prominent (0 to 1)."""
    prominence = {name: min(1.0, shares[name] / PROMINENT[name]) for name in FEATURES}
    named = {max(mention, key=prominence.__getitem__) for mention in mentions(text)}
    return 1 - float(np.mean([abs((name in named) - prominence[name]) for name in FEATURES]))


class TextMatcher:
    """CLIPScore. Captions outgrow an encoder's context, so a text's vector is the mean of its sentences' vectors."""

    def __init__(self, encode: Callable[[list[str]], np.ndarray], weight: float) -> None:
        self._encode = encode
        self.weight = weight
        self._vectors: OrderedDict[str, np.ndarray] = OrderedDict()

    @classmethod
    def of_encoder(cls, encoder: "Encoder") -> "TextMatcher":
        bias = encoder.model.logit_bias.item() if hasattr(encoder.model, "logit_bias") else 0.0
        even_odds = -bias / encoder.model.logit_scale.float().exp().item()
        return cls(encoder.encode_texts, GOOD_MATCH / even_odds if even_odds > 0 else CLIP_WEIGHT)

    def vectors(self, sentences: Sequence[str]) -> np.ndarray:
        """Models repeat themselves from image to image, so recent sentences are remembered."""
        if new := [sentence for sentence in dict.fromkeys(sentences) if sentence not in self._vectors]:
            self._vectors.update(zip(new, self._encode(new), strict=True))
        found = np.array([self._vectors[sentence] for sentence in sentences])
        while len(self._vectors) > REMEMBERED_SENTENCES:
            self._vectors.popitem(last=False)
        return found

    def clip_score(self, embedding: np.ndarray, sentences: Sequence[str]) -> float:
        text = self.vectors(sentences).sum(0)
        return float(np.clip(self.weight * embedding @ text / np.linalg.norm(text), 0, 1))


@dataclass(frozen=True)
class Cycle:
    draw: Callable[[Sequence[str]], list[Image.Image]]
    segmenter: Segmenter


@dataclass(frozen=True)
class Scorer:
    matcher: TextMatcher
    cycle: Cycle | None = None

    def name(self, subject: Subject) -> str:
        if subject.kind == "satellite":
            return "CLIPScore"
        return "PerceptionScore" if self.cycle else "GroundedScore"

    def score(self, subject: Subject, sentences: Sequence[str]) -> float:
        return self.assess(subject, sentences)[0]

    def assess(self, subject: Subject, sentences: Sequence[str]) -> tuple[float, float]:
        """The score, and the value to hold against a threshold.

        They differ for PerceptionScore. Shares add up to at most 1, so CycleScore is never under 11/13 and would
        pass a picture that has nothing in common with the photo. For the threshold it is stretched to start at 0.
        """
        if not sentences:
            return 0.0, 0.0
        match = self.matcher.clip_score(subject.embedding, sentences)
        if subject.kind == "satellite":
            return match, match
        text = " ".join(sentences)
        if self.cycle is None:
            grounded = (match + feature_score(subject.shares, text)) / 2
            return grounded, grounded
        (redrawn,) = self.cycle.segmenter.shares(self.cycle.draw([text]))
        cycle = cycle_score(subject.shares, redrawn)
        stretched = 1 - (1 - cycle) * len(FEATURES) / 2
        return (match + cycle) / 2, (match + stretched) / 2
