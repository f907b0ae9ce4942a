"""Pretraining from end to end: regions in, an encoder's folder out."""

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from training.backbones.device import best_device
from training.urbanvlp.pretraining.corpus import build_corpus
from training.urbanvlp.pretraining.examples import RegionExample, split_examples
from training.urbanvlp.pretraining.model import UrbanVLP
from training.urbanvlp.pretraining.recipe import PretrainingError, Recipe
from training.urbanvlp.pretraining.retrieval import Retrieval, held_out_retrieval, overall
from training.urbanvlp.pretraining.torchrun import RUN_FILE, train_in_processes
from training.urbanvlp.pretraining.trainer import Losses, OnStep, Trainer


@dataclass(frozen=True)
class Outcome:
    training_regions: int
    held_out_regions: int
    before: dict[str, Retrieval]
    after: dict[str, Retrieval]
    history: list[Losses]

    @property
    def improved(self) -> bool:
        return overall(self.after) > overall(self.before)


def pretrain(
    regions: Sequence[RegionExample],
    source: str,
    recipe: Recipe,
    *,
    work: Path,
    output: Path,
    device: torch.device | None = None,
    processes: int = 1,
    on_prepare: Callable[[int, int], None] = lambda done, total: None,
    on_step: OnStep = lambda history, steps: None,
) -> Outcome:
    """Train the encoder ``source`` on ``regions`` and write the new one into ``output``.

    ``work`` keeps the prepared inputs and the checkpoint, and is the caller's to delete. Called again with the same
    inputs, the run resumes from there. Either callback stops the run by raising.
    """
    device = device or best_device()
    training, held_out = split_examples(regions, recipe)
    model = UrbanVLP(source, recipe, device)
    work = _run_folder(work, source, recipe, [*training, *held_out])
    corpus = build_corpus(work, training, held_out, model, on_prepare)
    before = held_out_retrieval(model, corpus)
    if not before:
        raise PretrainingError("The held-out regions have too few captions to measure anything. Caption more images.")
    if processes > 1:
        train_in_processes(work, processes, device, on_step)
    # After other processes' work there is no step left, and this only reads their checkpoint.
    trainer = Trainer(model, corpus, work)
    trainer.train(on_step)
    output.mkdir(parents=True, exist_ok=True)
    model.encoder.save_branches(output)
    model.fusion.save(output)
    return Outcome(len(training), len(held_out), before, held_out_retrieval(model, corpus), trainer.history)


def _run_folder(work: Path, source: str, recipe: Recipe, regions: Sequence[RegionExample]) -> Path:
    """The folder of exactly this run. What an earlier attempt made from other inputs is deleted."""
    run = json.dumps({"source": source, "recipe": asdict(recipe)})
    folder = work.resolve() / f"run-{hashlib.sha256(f'{run}{regions!r}'.encode()).hexdigest()[:16]}"
    for stale in folder.parent.glob("run-" + "[0-9a-f]" * 16):
        if stale != folder:
            shutil.rmtree(stale)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / RUN_FILE).write_text(run)
    return folder
