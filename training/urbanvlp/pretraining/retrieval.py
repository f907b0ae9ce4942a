"""How well the held-out images and their captions find each other."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from training.urbanvlp.pretraining.batches import layout_of
from training.urbanvlp.pretraining.corpus import NONE, Corpus
from training.urbanvlp.pretraining.model import UrbanVLP

MAX_PAIRS = 5000
AT_ONCE = 16


@dataclass(frozen=True)
class Retrieval:
    """Means over both directions: image to caption, and caption to image."""

    pairs: int
    recall_at_1: float
    recall_at_5: float
    recall_at_10: float
    mean_reciprocal_rank: float


def retrieval(images: Tensor, texts: Tensor) -> Retrieval:
    """Row ``i`` of each is a pair. A match that ties with others, as repeated captions do, takes their middle rank."""
    similarity = images.double() @ texts.double().T
    gaps = torch.cat([similarity, similarity.T]) - similarity.diagonal().repeat(2)[:, None]
    ranks = (gaps > 1e-9).sum(1) + ((gaps.abs() <= 1e-9).sum(1) + 1) / 2
    at_1, at_5, at_10 = ((ranks <= k).float().mean().item() for k in (1, 5, 10))
    return Retrieval(len(images), at_1, at_5, at_10, ranks.reciprocal().mean().item())


@torch.no_grad()
def held_out_retrieval(model: UrbanVLP, corpus: Corpus) -> dict[str, Retrieval]:
    """For ``satellite`` images, fused ``region`` vectors and street ``photo``s, where there are at least two pairs."""
    regions = np.arange(corpus.training_regions, len(corpus.region_satellite))
    satellites = corpus.region_satellite[regions]
    satellites = satellites[satellites != NONE]
    photos = corpus.photos_of(regions)
    photo_vectors = _vectors(model, corpus, "photo", photos)
    results = {}
    if len(satellites) > 1:
        images, texts = (_vectors(model, corpus, tower, satellites) for tower in ("satellite", "text"))
        layout, inside = layout_of(corpus, regions, photos, model.device)
        results["satellite"] = retrieval(images, texts)
        results["region"] = retrieval(model.fusion(images, photo_vectors[inside], layout), texts)
    paired = np.flatnonzero(corpus.photo_caption[photos] != NONE)[:MAX_PAIRS]
    if len(paired) > 1:
        texts = _vectors(model, corpus, "text", corpus.photo_caption[photos[paired]])
        results["photo"] = retrieval(photo_vectors[paired], texts)
    return results


def overall(results: dict[str, Retrieval]) -> float:
    """Mean reciprocal rank over all pairs of a single image and its caption: the vectors that ``Encoder`` gives."""
    single = [result for name, result in results.items() if name != "region"]
    return float(np.average([r.mean_reciprocal_rank for r in single], weights=[r.pairs for r in single]))


def _vectors(model: UrbanVLP, corpus: Corpus, tower: str, items: np.ndarray) -> Tensor:
    """Unit vectors of stored items. An image's is the mean of its views'."""
    store = corpus.stores[tower]
    sums = torch.zeros(len(items), model.dim, device=model.device)
    owners = np.repeat(np.arange(len(items)), store.counts[items])
    rows = store.starts[items][owners] + np.arange(len(owners)) - np.searchsorted(owners, owners)
    for start in range(0, len(rows), AT_ONCE):
        part = slice(start, start + AT_ONCE)
        inputs = store.rows[rows[part]].to(model.device)
        if tower == "text":
            lengths = torch.from_numpy(corpus.caption_length[items[part]]).to(model.device)
            (vectors,) = model.encode_texts(inputs, lengths)
        else:
            (vectors,) = model.encode_images(tower, inputs)
        sums.index_add_(0, torch.from_numpy(owners[part]).to(model.device), vectors)
    return normalize(sums, dim=1)
