from typing import Any

from django.db.models import F, Q, QuerySet

from training.models import ScoredCaption
from urbanportal.exports.contents.subjects import (
    PHOTO_COLUMNS,
    imagery_credits,
    photo_rows,
    photos_inside,
    position,
    region_rows,
    regions_inside,
)
from urbanportal.exports.table import Box, Row, Table


class Captions(Table):
    name = "captions"
    title = "Captions"
    summary = "The accepted description of each satellite image and photo, with its writer and its score."
    choices = ("bbox",)
    when_empty = "An admin can run the caption job."
    columns = {
        "region_id": "string",
        "photo_id": "string",
        "kind": "string",
        "caption": "string",
        "score": "number",
        "score_name": "string",
        "model_version": "string",
        **PHOTO_COLUMNS,
    }

    def subjects(self) -> QuerySet[Any]:
        # A caption of an image that has since been replaced describes nothing in the city.
        of_photo = Q(photo__city=self.city, image=F("photo__image"))
        of_region = Q(region__city=self.city, image=F("region__satellite"))
        return ScoredCaption.objects.filter(of_photo | of_region, is_accepted=True)

    def inside(self, box: Box) -> Q:
        return photos_inside(box, "photo__") | regions_inside(box, "region__")

    def rows(self, keys: list[int]) -> list[Row]:
        captions = list(ScoredCaption.objects.filter(pk__in=keys).order_by("pk"))
        photos = {
            key: row | {"kind": "photo"}
            for key, row in photo_rows([one.photo_id for one in captions if one.photo_id]).items()
        }
        regions = {
            key: row | {"kind": "satellite", "photo_id": None, "licence": "", "geometry": position(row)}
            for key, row in region_rows([one.region_id for one in captions if one.region_id]).items()
        }
        return [
            {
                **(photos[one.photo_id] if one.photo_id else regions[one.region_id or 0]),
                "caption": one.text,
                "score": one.score,
                "score_name": one.score_name,
                "model_version": one.writer or "imported",
            }
            for one in captions
        ]

    def provenance(self) -> dict[str, Any]:
        note = "Captions are machine-written, except where model_version says imported."
        return {"note": note, "credits": imagery_credits(self.city)}
