"""Score a predictor beside the baselines and the paper's ablations, on several splits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from training.urbanvlp.prediction.baselines import Interpolation, LinearProbe, Mean
from training.urbanvlp.prediction.estimation import spatial_folds, tested_labels, why_not_fit
from training.urbanvlp.prediction.gaussian_process import GaussianProcess
from training.urbanvlp.prediction.inputs import Labels, Predictor, Regions
from training.urbanvlp.prediction.splits import ALWAYS_TRAIN, random_folds
from training.urbanvlp.prediction.validation import HeldOut, Tick, hold_out

PredictorName = Literal["gaussian_process", "paper_head"]
ABLATIONS = ("no_satellite", "no_street", "no_location", "no_text")
# With few regions, noise alone can explain this much.
CLEAR_R2_GAP = 0.02


def make_predictor(name: PredictorName, regions: Regions, seed: int = 0, location: bool = True) -> Predictor:
    if name == "gaussian_process":
        return GaussianProcess(regions, location)
    # Importing torch takes longer than fitting a small town, so only the head's users pay for it.
    from training.urbanvlp.prediction.paper_head import PaperHead

    return PaperHead(regions, seed, location)


def rivals(
    name: PredictorName, regions: Regions, frozen: Regions, seed: int, ablations: bool
) -> dict[str, Callable[[], Predictor]]:
    """The methods to compare, each built on demand because it holds a copy of the features.

    ``frozen`` has the features of the encoder before pretraining on captions; pass ``regions`` if there was none.
    An ablation of something that the model does not have is left out.
    """
    methods: dict[str, Callable[[], Predictor]] = {
        "model": lambda: make_predictor(name, regions, seed),
        "mean": lambda: Mean(regions),
        "interpolation": lambda: Interpolation(regions),
    }
    if frozen.satellite or frozen.photos:
        methods["frozen_encoder"] = lambda: LinearProbe(frozen)
    if name != "paper_head":
        methods["paper_head"] = lambda: make_predictor("paper_head", regions, seed)
    if ablations:
        if regions.satellite:
            methods["no_satellite"] = lambda: make_predictor(name, replace(regions, satellite=None), seed)
        if regions.photos:
            methods["no_street"] = lambda: make_predictor(name, replace(regions, photos=None), seed)
        methods["no_location"] = lambda: make_predictor(name, regions, seed, location=False)
        if frozen is not regions:
            methods["no_text"] = lambda: make_predictor(name, frozen, seed)
    return methods


def standard_splits(regions: Regions, labels: Labels, seed: int) -> dict[str, np.ndarray]:
    """Spatial blocks, random folds and, where several cities have labels, one city at a time."""
    tested, random = tested_labels(regions, labels), np.full(len(labels), ALWAYS_TRAIN)
    random[tested] = random_folds(tested.sum(), np.random.default_rng(seed))
    splits = {"spatial": spatial_folds(regions, labels), "random": random}
    if (cities := city_folds(regions, labels)) is not None:
        splits["city"] = cities
    return splits


def city_folds(regions: Regions, labels: Labels) -> np.ndarray | None:
    """Each city that a model is judged on is one fold, provided the other cities can be fitted without it."""
    city = regions.city[labels.rows]
    held = [one for one in np.unique(city[tested_labels(regions, labels)]) if not why_not_fit(labels[city != one])]
    return np.where(np.isin(city, held), city, ALWAYS_TRAIN) if held else None


@dataclass(frozen=True)
class Trial:
    """One method on one split of one indicator."""

    method: str
    indicator: str
    split: str
    folds: np.ndarray

    @property
    def fits(self) -> int:
        return len(np.unique(self.folds[self.folds != ALWAYS_TRAIN]))


def plan_trials(methods: list[str], splits: dict[str, dict[str, np.ndarray]]) -> list[Trial]:
    """``splits`` is by indicator. Ablations skip the random split, and nothing can be interpolated across cities."""
    return [
        Trial(method, indicator, split, folds)
        for method in methods
        for indicator, by_name in splits.items()
        for split, folds in by_name.items()
        if not (method in ABLATIONS and split == "random") and (method, split) != ("interpolation", "city")
    ]


def run_trials(
    trials: list[Trial], methods: dict[str, Callable[[], Predictor]], labels: dict[str, Labels], tick: Tick
) -> Iterator[tuple[Trial, HeldOut]]:
    for method, build in methods.items():
        predictor = build()
        for trial in trials:
            if trial.method == method:
                yield trial, hold_out(predictor, labels[trial.indicator], trial.folds, tick)


def beats_mean(r2: float, mean_r2: float) -> bool:
    """The training folds' mean scores below zero on held-out blocks, and beating only that shows nothing."""
    return r2 > max(0.0, mean_r2) + CLEAR_R2_GAP
