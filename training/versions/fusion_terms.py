"""Give the paper's head the street and location features that pretraining learnt. Workers only: this imports torch."""

from dataclasses import replace

import numpy as np
import torch
from django.db.models.functions import Coalesce

from regions.models import Photo
from regions.storage import local_copy
from training.embeddings import load_vectors
from training.models import PretrainedEncoder
from training.urbanvlp.prediction.inputs import Regions
from training.urbanvlp.pretraining.fusion import Fusion, Layout
from training.versions.assembly import Assembly

REGIONS_AT_ONCE = 500


@torch.inference_mode()
def with_fusion_terms(assembly: Assembly, encoder: str) -> Regions:
    """An encoder that was not pretrained here has no such terms, and the regions come back as they are."""
    if not PretrainedEncoder.objects.filter(name=encoder).exists():
        return assembly.regions
    fusion = Fusion.load(local_copy(f"encoders/{encoder}"))
    place = (Coalesce("lat", "region__lat"), Coalesce("lon", "region__lon"))
    terms = []
    for start in range(0, len(assembly.region_ids), REGIONS_AT_ONCE):
        chunk = slice(start, start + REGIONS_AT_ONCE)
        row_of = {key: row for row, key in enumerate(assembly.region_ids[chunk].tolist())}
        photos = list(Photo.objects.filter(region_id__in=row_of).values_list("image_id", "region_id", *place))
        vectors = load_vectors([photo[0] for photo in photos], "photo", encoder)
        photos = [photo for photo, is_encoded in zip(photos, vectors.present, strict=True) if is_encoded]
        layout = Layout(
            centres=torch.tensor(assembly.regions.lonlat[chunk][:, [1, 0]]).float(),
            photo_locations=torch.tensor([photo[2:] for photo in photos]).reshape(-1, 2),
            photo_regions=torch.tensor([row_of[photo[1]] for photo in photos], dtype=torch.long),
        )
        embeddings = vectors.values[vectors.present].reshape(len(photos), fusion.photos.output.out_features)
        terms.append(fusion.parts(torch.from_numpy(embeddings), layout))
    street, location = (np.vstack(part) for part in zip(*terms, strict=True))
    return replace(assembly.regions, fusion_terms=(street, location))
