"""Accuracy on real cities, through the product's own importers and jobs: ``seattle`` or ``china``."""

import argparse
import os
import tempfile
import time
from typing import Any

import django
import numpy as np
from django.core.management import call_command

from benchmarks.real_data import real_data

SEEDS = 5


def seattle() -> None:
    """Cross-validate on the data set's own folds of 5 km blocks, beside the baselines and ablations."""
    from training.models import Score

    data = real_data("seattle")
    for command in (
        ["add_city", "seattle", "--regions", data / "regions.geojson"],
        ["import_satellite", "seattle", data / "satellite"],
        ["import_photos", "seattle", data / "photos", "--table", data / "photos.csv"],
        ["import_indicator", "seattle", "house_price", data / "sales.csv", "--column=price", "--aggregate=median"],
        ["import_indicator", "seattle", "population", data / "tracts.gpkg", "--aggregate=sum"],
        ["import_indicator", "seattle", "poi", data / "tracts.gpkg", "--aggregate=sum"],
        ["job", "embed", "seattle"],
        ["job", "finetune", "seattle"],
        ["job", "evaluate", "seattle", f"--set=folds={data / 'folds.csv'}"],
    ):
        start = time.process_time()
        call_command(*command)
        print(f"{command[0]} {command[1]}: {time.process_time() - start:.0f} CPU s")
    for score in Score.objects.filter(estimate__version__live__city__name="seattle", method="model"):
        r2, coverage = score.values["r2"], score.values["coverage"]
        print(f"{score.estimate.indicator} on {score.split}: R² {r2:.3f}, coverage {coverage:.1%}")


def china() -> None:
    """Beijing, with no images: the paper's random 7:1:2 splits, spatial blocks, and a transfer to Shanghai."""
    from django.conf import settings

    from regions.models import City
    from training.urbanvlp.prediction.baselines import Interpolation
    from training.urbanvlp.prediction.estimation import estimate_indicator, spatial_folds
    from training.urbanvlp.prediction.gaussian_process import GaussianProcess
    from training.urbanvlp.prediction.validation import hold_out
    from training.versions.assembly import assemble

    for name in ("beijing", "shanghai"):
        call_command("add_city", name, "--regions", real_data("china") / f"{name}.geojson", "--crs", "BD-09")
    beijing = assemble(City.objects.named("beijing"), settings.ENCODER)
    regions = beijing.regions
    for target in beijing.targets:
        for predictor in (GaussianProcess(regions), Interpolation(regions)):
            random = np.mean([paper_split_r2(predictor, target.labels, seed) for seed in range(SEEDS)])
            blocks = hold_out(predictor, target.labels, spatial_folds(regions, target.labels))
            print(
                f"{target.name}, {type(predictor).__name__}: R² {random:.3f} random, "
                f"{blocks.scores(regions, target.labels)['r2']:.3f} on blocks, coverage {blocks.coverage():.1%}"
            )

    both = assemble(City.objects.named("shanghai"), settings.ENCODER, [City.objects.named("beijing")])
    for target in both.targets:
        is_shanghai = both.regions.city[target.labels.rows] == 0
        if is_shanghai.any():
            estimate = estimate_indicator(GaussianProcess(both.regions), target.labels[~is_shanghai])
            rows, values = target.labels.rows[is_shanghai], target.labels.values[is_shanghai]
            inside = (estimate.low[rows] <= values) & (values <= estimate.high[rows])
            print(f"{target.name}, from Beijing to Shanghai: coverage {inside.mean():.1%}")


def paper_split_r2(predictor: Any, labels: Any, seed: int) -> float:
    """R² of log1p values on the last fifth. The tenth for validation is not used at all."""
    from sklearn.metrics import r2_score

    from training.urbanvlp.prediction.validation import Model

    order = np.random.default_rng(seed).permutation(len(labels))
    train, _, test = np.split(order, [int(0.7 * len(order)), int(0.8 * len(order))])
    predicted = Model.fit(predictor, labels[train]).predict(labels.rows[test]).values()
    return r2_score(np.log1p(labels.values[test]), np.log1p(predicted))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["seattle", "china"])
    parser.add_argument("--home", help="keep the site, and its embeddings, in this folder for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(URBANPORTAL_HOME=options.home or scratch, DJANGO_SETTINGS_MODULE="urbanportal.settings")
        os.environ["DATABASE_URL"] = ""
        django.setup()
        call_command("migrate", verbosity=0)
        {"seattle": seattle, "china": china}[options.data]()
