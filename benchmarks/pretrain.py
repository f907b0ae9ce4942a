"""Regions a second in pretraining, at 2.7 captioned photos a region, beside a plain fp32 loop.

Ours includes reading and augmenting each batch. The plain loop is given tensors that are already on the device.
"""

import string
import tempfile
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import normalize
from transformers import AutoModel

from benchmarks.random_encoder import chosen_encoder, encoder_options, open_jpeg, write_jpegs
from training.backbones.prefetch import prefetch
from training.urbanvlp.pretraining.corpus import Corpus, build_corpus
from training.urbanvlp.pretraining.examples import Picture, RegionExample
from training.urbanvlp.pretraining.losses import contrast, global_loss
from training.urbanvlp.pretraining.model import UrbanVLP
from training.urbanvlp.pretraining.recipe import Recipe
from training.urbanvlp.pretraining.trainer import Trainer

PHOTOS_A_REGION = 2.7


def generated_regions(scratch: Path, count: int) -> list[RegionExample]:
    random = np.random.default_rng(0)
    tiles, photos = write_jpegs(scratch, (256, 256)), write_jpegs(scratch, (640, 480))

    def picture(paths: list[Path]) -> Picture:
        caption = "".join(random.choice(list(string.ascii_lowercase), random.integers(30, 64)))
        lat, lon = random.uniform(0, 0.5, 2)
        return Picture(caption, partial(open_jpeg, paths[random.integers(len(paths))]), lat, lon, caption)

    counts = random.multinomial(round(PHOTOS_A_REGION * count), np.full(count, 1 / count))
    return [RegionExample(str(i), picture(tiles), [picture(photos) for _ in range(n)]) for i, n in enumerate(counts)]


def seconds_a_step(step: Callable[[], object], warm_up: int, steps: int) -> float:
    for _ in range(warm_up):
        step()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    return (time.perf_counter() - start) / steps


def plain_rate(source: str, device: torch.device, regions: int) -> float:
    model = AutoModel.from_pretrained(source, dtype=torch.float32).to(device)
    satellite = deepcopy(model.vision_model)
    model.text_model.embeddings.token_embedding.requires_grad_(False)
    optimizer = torch.optim.AdamW([*model.parameters(), *satellite.parameters()], lr=3e-6)
    side, images = model.config.vision_config.image_size, round((1 + PHOTOS_A_REGION) * regions)
    pixels = torch.randn(images, 3, side, side, device=device)
    ids = torch.randint(3, 20, (images, 64), device=device)

    def step() -> float:
        tiles, photos, texts = satellite(pixels[:regions]), model.vision_model(pixels[regions:]), model.text_model(ids)
        fused = tiles.pooler_output + photos.pooler_output[:regions]
        loss = global_loss(normalize(fused), normalize(texts.pooler_output[:regions]), torch.tensor(50.0))
        patches, words = photos.last_hidden_state, texts.last_hidden_state[regions:]
        table = torch.einsum("ipd,twd->itpw", normalize(patches, dim=2), normalize(words, dim=2))
        loss = loss + contrast(50 * table.max(3).values.mean(2), 50 * table.max(2).values.mean(2).T)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return regions / seconds_a_step(step, warm_up=1, steps=3)


def report_ours(model: UrbanVLP, corpus: Corpus, scratch: Path, batch_size: int, steps: int, label: str) -> None:
    on_gpu = model.device.type == "cuda"
    model.recipe = replace(model.recipe, batch_size=batch_size, epochs=1000)
    trainer = Trainer(model, corpus, scratch)
    batches = prefetch(trainer.batches.__getitem__, range(len(trainer.batches)), threads=2)
    start = time.perf_counter()
    for batch in islice(batches, 3):
        trainer.step(batch)
    warm_up = time.perf_counter() - start
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    rate = batch_size / seconds_a_step(lambda: trainer.step(next(batches)), warm_up=0, steps=steps)
    memory = f", {torch.cuda.max_memory_allocated() / 2**30:.0f} GiB at chunk {trainer.chunk}" if on_gpu else ""
    print(f"{rate:8.1f} regions/s  batch {batch_size}, {label}{memory}, warm after {warm_up:.0f} s", flush=True)


def main(scratch: Path) -> None:
    parser = encoder_options(__doc__)
    parser.add_argument("--batches", type=int, nargs="+", default=[64, 256])
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--trained-blocks", type=int, help="train only these last blocks, as on a CPU")
    options = parser.parse_args()
    source, small = chosen_encoder(options, scratch), min(options.batches)
    print(f"{plain_rate(source, options.device, small):8.1f} regions/s  batch {small}, plain fp32", flush=True)

    model = UrbanVLP(source, Recipe(trained_blocks=options.trained_blocks), options.device)
    regions = generated_regions(scratch, 4 * max(options.batches))
    start = time.perf_counter()
    corpus = build_corpus(scratch / "corpus", regions, [], model, lambda done, total: None)
    print(f"{len(regions) / (time.perf_counter() - start):8.1f} regions/s  preparing the files, once a run", flush=True)
    report_ours(model, corpus, scratch, small, options.steps, "eager")
    model.encoder.compile()
    label = "compiled" if model.towers["photo"].compiled else "eager"
    for batch_size in options.batches:
        report_ours(model, corpus, scratch, batch_size, options.steps, label)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
