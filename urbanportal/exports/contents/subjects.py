"""The columns and credits that tables take from regions and photos."""

from collections.abc import Mapping
from typing import Any

import shapely
from django.db.models import F, Q

from regions.geometry import read_shapes
from regions.models import City, Photo, Region
from urbanportal.exports.table import Box, Row, box_filter, distinct_texts

REGION_COLUMNS = {"area_km2": "number", "lon": "number", "lat": "number", "geometry": "area"}
PHOTO_COLUMNS = {"credit": "string", "licence": "string", "lon": "number", "lat": "number", "geometry": "point"}


def regions_inside(box: Box, path: str = "") -> Q:
    return box_filter(box, *(path + side for side in ("west", "south", "east", "north")))


def photos_inside(box: Box, path: str = "") -> Q:
    return box_filter(box, *(path + axis for axis in ("lon", "lat", "lon", "lat")))


def region_rows(keys: list[int]) -> dict[int, Row]:
    regions = Region.objects.filter(pk__in=keys)
    found = regions.values("pk", "area_km2", "lon", "lat", region_id=F("code"), credit=F("satellite_credit"))
    rows: dict[int, Row] = {row["pk"]: dict(row) for row in found}
    for key, shape in zip(*read_shapes(regions), strict=True):
        rows[key]["geometry"] = shape
    return rows


def photo_rows(keys: list[int]) -> dict[int, Row]:
    found = Photo.objects.filter(pk__in=keys).values("pk", "code", "region__code", "credit", "licence", "lon", "lat")
    return {
        row["pk"]: {**row, "photo_id": row["code"], "region_id": row["region__code"], "geometry": position(row)}
        for row in found
    }


def position(row: Mapping[str, Any]) -> shapely.Point | None:
    return None if row["lon"] is None else shapely.Point(row["lon"], row["lat"])


def photo_credits(city: City) -> list[str]:
    pairs = city.photos.order_by().values_list("credit", "licence").distinct()
    return sorted({", ".join(filter(None, pair)) for pair in pairs} - {""})


def imagery_credits(city: City) -> list[str]:
    return list(dict.fromkeys(distinct_texts(city.regions.all(), "satellite_credit") + photo_credits(city)))
