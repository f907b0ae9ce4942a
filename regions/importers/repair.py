"""Make polygons valid without losing any of their area."""

import numpy as np
import shapely


def repaired(shapes: np.ndarray) -> np.ndarray:
    """Valid polygons or multipolygons, which are empty where there was no area."""
    shapes = shapes.copy()
    mixed = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
    for position in np.flatnonzero(mixed | ~shapely.is_valid(shapes)):
        # The first method drops where two parts overlap, and the second can drop one loop of a figure of eight.
        versions = [shapely.make_valid(shapes[position], method=method) for method in ("linework", "structure")]
        parts = shapely.get_parts(shapely.get_parts(versions))
        areas = parts[shapely.area(parts) > 0]
        shapes[position] = shapely.union_all(areas) if len(areas) else shapely.Polygon()
    return shapes
