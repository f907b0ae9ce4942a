"""Which regions have vectors from an encoder, branch by branch."""

from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from regions.models import City, Photo, Region
from training.embeddings import Vectors
from training.models import Embedding
from training.region_vectors import RegionVectors

BRANCH_IMAGES = {"fused": "satellite images or photos", "satellite": "satellite images", "street": "photos"}
BRANCHES = list(BRANCH_IMAGES)


def _is_encoded(field: str, kind: str, encoder: str) -> Exists:
    return Exists(Embedding.objects.filter(image=OuterRef(field), encoder=encoder, kind=kind))


def embedded_photos(photos: QuerySet[Any], encoder: str) -> QuerySet[Photo]:
    return photos.filter(_is_encoded("image", "photo", encoder))


def embedded_regions(city: City, encoder: str, branch: str) -> QuerySet[Region]:
    satellite = _is_encoded("satellite", "satellite", encoder)
    street = Exists(embedded_photos(Photo.objects.filter(region=OuterRef("pk")), encoder))
    return city.regions.filter({"fused": satellite | street, "satellite": satellite, "street": street}[branch])


def branch_vectors(vectors: RegionVectors, branch: str) -> Vectors:
    return vectors.fused() if branch == "fused" else getattr(vectors, branch)
