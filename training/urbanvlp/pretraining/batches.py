"""A step's batch. It follows from the seed and the step's number alone, whichever process makes it and when."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from training.urbanvlp.pretraining.corpus import NONE, Corpus
from training.urbanvlp.pretraining.fusion import Layout
from training.urbanvlp.pretraining.model import Pairing
from training.urbanvlp.pretraining.ranks import Ranks
from training.urbanvlp.pretraining.recipe import Recipe


@dataclass(frozen=True)
class Group:
    """This process's share of the inputs that one tower encodes together."""

    tower: str
    rows: Tensor
    extra: Tensor
    """Augmentation noise for images, lengths for texts."""
    total: int
    """Inputs over all processes."""


@dataclass(frozen=True)
class Batch:
    groups: dict[str, Group]
    """Those that ``Pairing`` names and that are not empty."""
    pairing: Pairing


def layout_of(corpus: Corpus, regions: np.ndarray, photos: np.ndarray, device: torch.device) -> tuple[Layout, Tensor]:
    """The layout of those ascending ``regions`` that have a satellite image, and which of ``photos`` lie in them."""
    fused = regions[corpus.region_satellite[regions] != NONE]
    inside = np.flatnonzero(np.isin(corpus.photo_region[photos], fused))
    arrays = (
        corpus.satellite_location[corpus.region_satellite[fused]],
        corpus.photo_location[photos[inside]],
        np.searchsorted(fused, corpus.photo_region[photos[inside]]),
    )
    return Layout(*(torch.from_numpy(array).to(device) for array in arrays)), torch.from_numpy(inside).to(device)


class Batches:
    def __init__(self, corpus: Corpus, recipe: Recipe, ranks: Ranks, device: torch.device) -> None:
        self.corpus, self.recipe, self.ranks, self.device = corpus, recipe, ranks, device
        self.per_epoch = math.ceil(corpus.training_regions / recipe.batch_size)

    def __len__(self) -> int:
        return self.per_epoch * self.recipe.epochs

    def regions(self, step: int) -> np.ndarray:
        epoch, position = divmod(step, self.per_epoch)
        order = np.random.default_rng([self.recipe.seed, 0, epoch]).permutation(self.corpus.training_regions)
        return np.sort(order[position :: self.per_epoch])

    def __getitem__(self, step: int) -> Batch:
        corpus, regions = self.corpus, self.regions(step)
        random = np.random.default_rng([self.recipe.seed, 1, step])
        satellites = corpus.region_satellite[regions]
        satellites = satellites[satellites != NONE]
        photos = corpus.photos_of(regions)
        paired = random.permutation(photos[corpus.photo_caption[photos] != NONE])[: self.recipe.token_pairs]
        others = np.setdiff1d(photos[corpus.region_satellite[corpus.photo_region[photos]] != NONE], paired)
        captions = corpus.photo_caption[paired]
        members = {
            "satellite": ("satellite", satellites),
            "satellite_text": ("text", satellites),
            "photo": ("photo", paired),
            "photo_text": ("text", captions),
            "other_photo": ("photo", others),
        }
        groups = {name: self._group(tower, items, random) for name, (tower, items) in members.items() if len(items)}
        layout, fused_photos = layout_of(corpus, regions, np.concatenate([paired, others]), self.device)
        lengths = torch.from_numpy(corpus.caption_length[captions]).to(self.device)
        return Batch(groups, Pairing(layout, fused_photos, lengths))

    def _group(self, tower: str, items: np.ndarray, random: np.random.Generator) -> Group:
        """One view of each image, a different one from step to step."""
        store = self.corpus.stores[tower]
        chosen = self.ranks.share(store.starts[items] + random.integers(store.counts[items]))
        shape = store.rows.shape[1:]
        rows = torch.empty((len(chosen), *shape), dtype=store.rows.dtype, pin_memory=self.device.type == "cuda")
        torch.index_select(store.rows, 0, torch.from_numpy(chosen), out=rows)
        if tower == "text":
            extra = self.corpus.caption_length[items]
        else:
            extra = random.random((len(items), shape[0]), dtype=np.float32)
        return Group(tower, rows, torch.from_numpy(self.ranks.share(extra)), len(items))
