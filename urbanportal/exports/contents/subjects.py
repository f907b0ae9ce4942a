"""The columns and credits that tables take from regions and photos."""

from collections.abc import Mapping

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


def region_rows(keys: list[int], columns: Mapping[str, str]) -> dict[int, Row]:
    """With the kind of geometry that ``columns`` has, if any."""
    regions = Region.objects.filter(pk__in=keys)
    found = regions.values("pk", "area_km2", "lon", "lat", region_id=F("code"), credit=F("satellite_credit"))
    rows = _by_key([dict(row) for row in found], columns)
    if columns.get("geometry") == "area":
        for key, shape in zip(*read_shapes(regions), strict=True):
            rows[key]["geometry"] = shape
    return rows


def photo_rows(keys: list[int], columns: Mapping[str, str]) -> dict[int, Row]:
    found = Photo.objects.filter(pk__in=keys).values("pk", "code", "region__code", "credit", "licence", "lon", "lat")
    return _by_key([{**row, "photo_id": row["code"], "region_id": row["region__code"]} for row in found], columns)


def _by_key(rows: list[Row], columns: Mapping[str, str]) -> dict[int, Row]:
    if rows and columns.get("geometry") == "point":
        points = shapely.points([(row["lon"] or 0, row["lat"] or 0) for row in rows])
        for row, point in zip(rows, points, strict=True):
            row["geometry"] = None if row["lon"] is None else point
    return {row["pk"]: row for row in rows}


def photo_credits(city: City) -> list[str]:
    pairs = city.photos.order_by().values_list("credit", "licence").distinct()
    return sorted({", ".join(filter(None, pair)) for pair in pairs} - {""})


def imagery_credits(city: City) -> list[str]:
    return list(dict.fromkeys(distinct_texts(city.regions.all(), "satellite_credit") + photo_credits(city)))
