"""Move geometries between the database and shapely, which does the bulk work."""

from typing import Any

import numpy as np
import shapely
from django.contrib.gis.geos import GEOSGeometry
from django.db import connection
from django.db.models import BinaryField, ExpressionWrapper, F, QuerySet
from django.db.models.functions import Cast

NO_SHAPE = np.array(None)
"""A missing geometry, as an element of an array."""


def to_database(shape: shapely.Geometry) -> GEOSGeometry:
    return GEOSGeometry(memoryview(shape.wkb), srid=4326)


def read_shapes(rows: QuerySet[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Primary keys and shapely geometries, in key order, without building a model or GEOS object for each row."""
    blob = BinaryField()
    ewkb = ExpressionWrapper(F("geometry"), blob) if connection.vendor == "sqlite" else Cast("geometry", blob)
    found = list(rows.order_by("pk").values_list("pk", ewkb))
    keys = np.array([key for key, _ in found], dtype=np.int64)
    return keys, shapely.from_wkb(np.array([bytes(shape) for _, shape in found], dtype=object))
