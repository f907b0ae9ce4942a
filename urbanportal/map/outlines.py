"""A city's regions or districts in memory, in key order: the order of every column of values."""

import hashlib
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import shapely
from django.db.models import Count, Max, QuerySet, Sum

from regions.geometry import read_shapes
from regions.models import City
from urbanportal.map.shapes import pack_shapes


def to_equal_area(shapes: Any) -> Any:
    """One projection for the whole globe, so that an area drawn far beyond the city is still measured rightly."""
    from pyproj import Transformer

    return shapely.transform(shapes, Transformer.from_crs(4326, 6933, always_xy=True).transform, interleaved=False)


class Outlines:
    def __init__(self, rows: QuerySet[Any], name_field: str) -> None:
        self.rows = rows
        named = dict(rows.order_by("pk").values_list("pk", name_field))
        self.keys = np.fromiter(named, np.int64, len(named))
        self.names: list[str] = list(named.values())

    def __len__(self) -> int:
        return len(self.keys)

    def column(self, values: Iterable[tuple[int, float]]) -> np.ndarray:
        """``(primary key, value)`` pairs as one value for each outline; NaN is missing."""
        pairs = np.fromiter(values, [("key", np.int64), ("value", np.float64)])
        pairs = pairs[np.isin(pairs["key"], self.keys) & np.isfinite(pairs["value"])]
        column = np.full(len(self), np.nan)
        column[np.searchsorted(self.keys, pairs["key"])] = pairs["value"]
        return column

    @cached_property
    def shapes(self) -> np.ndarray:
        # An import may have changed the rows since their keys were read.
        found = dict(zip(*(array.tolist() for array in read_shapes(self.rows)), strict=True))
        return np.array([found.get(key) for key in self.keys.tolist()], dtype=object)

    @cached_property
    def centres(self) -> np.ndarray:
        """Longitudes and latitudes."""
        return shapely.get_coordinates(shapely.centroid(self.shapes)).round(6)

    @cached_property
    def tree(self) -> shapely.STRtree:
        """Of the shapes in an equal-area projection."""
        return shapely.STRtree(to_equal_area(self.shapes))

    @cached_property
    def packed(self) -> bytes:
        return pack_shapes(self.keys, self.shapes, {"names": self.names})


def regions_stamp(city: City) -> str:
    """Changes with the regions, but not with their values, so that geometry is read and sent once."""
    sums = city.regions.aggregate(Count("pk"), Max("pk"), Sum("lon"), Sum("lat"), Sum("area_km2"))
    figures = [f"{figure or 0:.12g}" for figure in sums.values()]
    return hashlib.sha256(f"{city.pk} {city.created_at} {figures}".encode()).hexdigest()[:16]


@lru_cache(maxsize=8)
def region_outlines(city: City, stamp: str) -> Outlines:
    return Outlines(city.regions.all(), "code")
