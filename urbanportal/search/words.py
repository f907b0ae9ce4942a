"""Find the satellite images and photos that a phrase describes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regions.errors import UserError
from regions.models import City
from training.backbones.views import ImageKind
from training.embeddings import load_vectors
from training.encoders import city_encoder
from training.interactive import ask
from urbanportal.search.embedded import embedded_photos, embedded_regions
from urbanportal.search.index import VectorIndex, in_batches
from urbanportal.search.kept import kept


@dataclass(frozen=True)
class Matches:
    """Primary key to cosine, the best first. The two kinds of image score on different scales."""

    encoder: str
    regions: dict[int, float]
    photos: dict[int, float]


@kept(across_revisions=True)
def _image_index(city: City, encoder: str, kind: ImageKind) -> VectorIndex:
    if kind == "satellite":
        rows = list(embedded_regions(city, encoder, "satellite").values_list("pk", "satellite_id"))
    else:
        rows = list(embedded_photos(city.photos.all(), encoder).values_list("pk", "image_id"))

    def batches() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for batch in in_batches(rows):
            keys, hashes = zip(*batch, strict=True)
            found = load_vectors(hashes, kind, encoder)
            yield np.array(keys)[found.present], found.values[found.present]

    return VectorIndex(batches(), len(rows))


def search_in_words(city: City, phrase: str, limit: int) -> Matches:
    encoder = city_encoder(city)
    regions, photos = _image_index(city, encoder, "satellite"), _image_index(city, encoder, "photo")
    if not (regions or photos):
        raise UserError(f"{city.title} has no embedded images to search. An admin can import some and run embed.")
    query = np.array(ask("training.encoders.encode_texts", encoder=encoder, texts=[phrase])[0])
    return Matches(encoder, regions.nearest(query, limit), photos.nearest(query, limit))
