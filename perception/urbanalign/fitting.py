"""Fit a calibrator on the labels of some photos, tuning on a part of those photos only."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from perception.urbanalign.calibrator import Calibrator
from perception.urbanalign.concepts import Concept
from perception.urbanalign.labels import Labels, Pairs, photo_folds
from perception.urbanalign.local import PAPER_SETTINGS, References
from perception.urbanalign.mining import BankProposer, Proposer, Trial, search_concepts
from perception.urbanalign.ratings import Ratings, rate
from perception.urbanalign.scoring import EmbeddingScorer, Scorer
from perception.urbanalign.tuning import USUAL_SLOPE, fit_slope, search_settings
from perception.urbanalign.weights import Prior, fit_weights, project, second_opinion, thin

VALIDATION_FOLDS = 4
MOST_VALIDATION_PAIRS = 1200
MOST_REFERENCE_PAIRS = 20_000
# With this many, even small weights are more signal than noise, and a fit needs no help from a prior.
MANY_LABELS = 2500

PhotoMargins = np.ndarray
"""A number for every photo, higher for a street that should win."""


@dataclass(frozen=True)
class Study:
    """One category's labels on numbered photos, and all that may be used to explain them."""

    labels: Labels
    photos: EmbeddingScorer
    scorer: Scorer
    concepts: Sequence[Concept]
    """What to use or, unless ``selection`` is "all", to choose from."""
    selection: str = "thinned"
    """One of "all", "thinned" (as many as help) and "mined" (five to ten, by the paper's search)."""
    trials: int = 15
    start: Calibrator | None = None
    """An earlier calibration to stay near."""
    hints: Sequence[PhotoMargins] = ()
    related: Sequence[Labels] = ()
    """The same photos' labels in other categories."""
    _beliefs: dict[tuple[Concept, ...], Prior] = field(default_factory=dict, init=False)

    def difference(self, concepts: Sequence[Concept], pairs: Pairs) -> np.ndarray:
        """A pair that the scorer failed on shows no difference, which carries no evidence."""
        return np.nan_to_num(self.scorer.score(concepts, pairs.left, pairs.right).difference)

    def prior(self, concepts: Sequence[Concept], keep: np.ndarray) -> Prior:
        """Earlier weights only carry over between embedding scores: a VLM's are on a scale of its own."""
        if self.scorer is not self.photos:
            return Prior()
        if (key := tuple(concepts)) not in self._beliefs:
            scores = self.photos.score_photos(concepts)
            start = carry_over(self.start, concepts, self.photos) if self.start else None
            self._beliefs[key] = Prior(start, [project(hint, scores) for hint in self.hints])
        related = [pairs for labels in self.related if len(pairs := labels.within(keep).pairs())]
        learnt = [fit_weights(self.difference(concepts, pairs), pairs) for pairs in related]
        return replace(self._beliefs[key], hints=[*self._beliefs[key].hints, *learnt])


def carry_over(earlier: Calibrator, concepts: Sequence[Concept], photos: EmbeddingScorer) -> np.ndarray:
    """``earlier``'s weights for these concepts. Those that it used and these lack pass theirs to their look-alikes."""
    known = dict(zip(earlier.concepts, earlier.weights, strict=True))
    weights = np.array([known.pop(concept, 0.0) for concept in concepts])
    if not known:
        return weights
    return weights + project(photos.score_photos(list(known)) @ list(known.values()), photos.score_photos(concepts))


def split(labels: Labels, keep: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, Pairs]:
    """A mask of reference photos, and validation pairs among the other photos of ``keep``."""
    validating = photo_folds(labels.within(keep), VALIDATION_FOLDS, rng) == 0
    return keep & ~validating, labels.within(keep & validating).pairs().sample(MOST_VALIDATION_PAIRS, rng)


def mine(
    study: Study, keep: np.ndarray, rng: np.random.Generator, proposer: Callable[[Ratings], Proposer] | None = None
) -> list[Trial]:
    """The concept search. Exemplars come from reference photos, and trials are judged on validation pairs."""
    reference, validation = split(study.labels, keep, rng)
    labels = study.labels.within(reference)
    pairs, decisive = labels.pairs(), validation[validation.target != 0]

    def validate(concepts: list[Concept]) -> tuple[float, np.ndarray]:
        difference = study.difference(concepts, pairs)
        weights = fit_weights(difference, pairs)
        right = study.difference(concepts, decisive) @ weights * decisive.target > 0
        return float(right.sum() / max(1, len(right))), np.abs(difference * weights).sum(0)

    proposer = proposer or partial(BankProposer, study.concepts, study.photos.score_photos(study.concepts), rng=rng)
    return search_concepts(proposer(rate(labels)), validate, study.trials, rng)


def best_concepts(trials: list[Trial]) -> list[Concept]:
    return max(trials, key=lambda trial: trial.accuracy).concepts


def fit_global(study: Study, concepts: Sequence[Concept], keep: np.ndarray, rng: np.random.Generator) -> Calibrator:
    """Global weights, with reference pairs for local ones but settings that are not yet tuned."""
    pairs = study.labels.within(keep).pairs()
    weights = fit_weights(study.difference(concepts, pairs), pairs, study.prior(concepts, keep))
    if study.selection == "thinned":
        scores = study.photos.score_photos(concepts)
        if study.start is None and pairs.weight.sum() >= MANY_LABELS:
            fewer = thin((weights + second_opinion(study.photos.embeddings, pairs, scores)) / 2, scores, loss=0)
        else:
            fewer = thin(weights, scores)
        if fewer.any():
            concepts, weights = [concepts[used] for used in np.flatnonzero(fewer).tolist()], fewer[fewer != 0]
    references = _references(study, concepts, pairs.sample(MOST_REFERENCE_PAIRS, rng), weights)
    axes = tuple(study.photos.axes[concept] for concept in concepts) if study.scorer is study.photos else ()
    return Calibrator(tuple(concepts), weights, USUAL_SLOPE, references=references, axes=axes)


def fit(study: Study, concepts: Sequence[Concept], keep: np.ndarray, rng: np.random.Generator) -> Calibrator:
    """Tune on validation pairs, then refit on every label within the mask ``keep``."""
    reference, validation = split(study.labels, keep, rng)
    trial, final = (fit_global(study, concepts, photos, rng) for photos in (reference, keep))
    if not trial.references:
        return final
    difference = study.difference(trial.concepts, validation)
    settings, margin = search_settings(trial.references, trial.weights, validation, difference, study.photos.embeddings)
    return replace(final, settings=settings, slope=fit_slope(margin, validation))


def fit_as_the_paper(study: Study, concepts: Sequence[Concept], keep: np.ndarray) -> Calibrator:
    """The paper's defaults: no global weights, and twenty neighbours' rating differences as the target."""
    labels = study.labels.within(keep)
    pairs, ratings = labels.pairs().sample(MOST_REFERENCE_PAIRS, np.random.default_rng(0)), rate(labels).mean
    pairs = replace(pairs, weight=np.ones(len(pairs)))
    weights = np.zeros(len(concepts))
    if references := _references(study, concepts, pairs, weights):
        references = replace(references, residual=ratings[pairs.left] - ratings[pairs.right])
    return Calibrator(tuple(concepts), weights, 1.0, PAPER_SETTINGS, references)


def _references(study: Study, concepts: Sequence[Concept], pairs: Pairs, weights: np.ndarray) -> References | None:
    if not len(pairs):
        return None
    difference = study.difference(concepts, pairs)
    return References.prepare(pairs, difference, pairs.target - difference @ weights, study.photos.embeddings)
