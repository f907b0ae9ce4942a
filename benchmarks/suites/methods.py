"""Needs only torch, transformers, NumPy, SciPy and scikit-learn, so that it runs on a bare GPU machine."""

import shutil
import string
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch

from benchmarks.bench import PHOTOS_A_REGION, Bench
from benchmarks.figures import Figure, seconds
from benchmarks.pictures import open_jpeg, write_jpegs
from benchmarks.plain.models import images_a_second, regions_a_second
from benchmarks.random_encoder import chosen_encoder
from training.backbones.encoder import Encoder, Opener
from training.backbones.prefetch import prefetch
from training.backbones.views import cut_views
from training.urbanvlp.pretraining.corpus import build_corpus
from training.urbanvlp.pretraining.examples import Picture, RegionExample
from training.urbanvlp.pretraining.model import UrbanVLP
from training.urbanvlp.pretraining.recipe import Recipe
from training.urbanvlp.pretraining.trainer import Trainer

TITLE = "On a GPU, through the method packages"
THROUGH = "package"
WARM_UP_STEPS = 3


def _sizes(bench: Bench) -> tuple[int, int]:
    return bench.count(40_000, least=8), bench.count(5120, least=8)


def size(bench: Bench) -> str:
    return "{:,} images to embed, and {:,} regions to train on".format(*_sizes(bench))


def _embedding(source: str, folder: Path, count: int) -> Iterator[Figure]:
    encoder, photos = Encoder(source), write_jpegs(folder, (640, 480))
    encoder.compile()
    originals = [partial(open_jpeg, path, encoder.size) for path in photos]
    for path, opener in zip(photos, originals, strict=True):
        np.save(path.with_suffix(".npy"), cut_views(opener(), "photo", encoder.size))
    copies = [partial(np.load, path.with_suffix(".npy")) for path in photos]

    def rate(openers: list[Opener], images: int) -> float:
        return images / seconds(list, encoder.encode_files(islice(cycle(openers), images), "photo"))

    rate(copies, 2 * encoder.batch_size + 2)
    common = {"unit": "images/s", "plain": images_a_second(source, list(islice(cycle(photos), count // 20 + 1)))}
    yield Figure("`embed`, from 640 × 480 photos", THROUGH, rate(originals, count), limit=2500, **common)
    yield Figure("`embed`, from cached copies", THROUGH, rate(copies, count), limit=8000, **common)


def _regions(folder: Path, count: int) -> list[RegionExample]:
    random = np.random.default_rng(0)
    tiles, photos = write_jpegs(folder, (256, 256)), write_jpegs(folder, (640, 480))

    def picture(paths: list[Path]) -> Picture:
        caption = "".join(random.choice(list(string.ascii_lowercase), random.integers(30, 64)))
        lat, lon = random.uniform(0, 0.5, 2)
        return Picture(caption, partial(open_jpeg, paths[random.integers(len(paths))]), lat, lon, caption)

    counts = random.multinomial(round(PHOTOS_A_REGION * count), np.full(count, 1 / count))
    return [RegionExample(str(i), picture(tiles), [picture(photos) for _ in range(n)]) for i, n in enumerate(counts)]


def _rate_of_steps(trainer: Trainer, batch_size: int, steps: int) -> float:
    """With reading and augmenting each batch."""
    batches = prefetch(trainer.batches.__getitem__, range(len(trainer.batches)), threads=2)

    def train(count: int) -> None:
        for batch in islice(batches, count):
            trainer.step(batch)

    train(WARM_UP_STEPS)
    return batch_size * steps / seconds(train, steps)


def _pretraining(source: str, folder: Path, count: int) -> Iterator[Figure]:
    plain, on_gpu = regions_a_second(source, min(64, count), steps=3), torch.cuda.is_available()
    model, regions = UrbanVLP(source, Recipe()), _regions(folder, count)
    corpus = build_corpus(folder / "corpus", regions, [], model, lambda done, total: None)
    model.encoder.compile()
    for wanted in (64, 256):
        batch_size = min(wanted, count)
        model.recipe = replace(model.recipe, batch_size=batch_size, epochs=1000)
        if on_gpu:
            torch.cuda.reset_peak_memory_stats()
        rate = _rate_of_steps(Trainer(model, corpus, folder), batch_size, count // batch_size)
        peak = torch.cuda.max_memory_allocated() / 2**20 if on_gpu else None
        yield Figure(f"`pretrain`, batches of {wanted}", THROUGH, rate, "regions/s", plain, peak, limit=450)


def measure(bench: Bench) -> Iterator[Figure]:
    """Nothing without a GPU, except with toy models."""
    if torch.cuda.is_available() or bench.tiny_models:
        shutil.rmtree(bench.subfolder("methods"))
        source, folder, (images, regions) = chosen_encoder(bench), bench.subfolder("methods"), _sizes(bench)
        yield from _embedding(source, folder, images)
        yield from _pretraining(source, folder, regions)
