"""Mend and refine polygons without losing any of their area."""

import numpy as np
import shapely


def repaired(shapes: np.ndarray) -> np.ndarray:
    """Valid polygons or multipolygons, which are empty where there was no area."""
    shapes = shapes.copy()
    mixed = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
    for position in np.flatnonzero(mixed | ~shapely.is_valid(shapes)):
        parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapes[position], method="structure")))
        areas = parts[shapely.area(parts) > 0]
        shapes[position] = shapely.union_all(areas) if len(areas) else shapely.Polygon()
    return shapes


def with_short_edges(shapes: np.ndarray, longest: float) -> np.ndarray:
    """Add corners before a change of CRS, since what is straight in one is curved in another.

    Invalid shapes are left for ``repaired``: GEOS would drop one loop of a figure of eight here.
    """
    shapes, lengths = shapes.copy(), shapely.length(shapes)
    chosen = lengths > 2 * longest
    chosen[chosen] = shapely.is_valid(shapes[chosen])
    # The second term keeps a mistyped coordinate from making millions of corners.
    shapes[chosen] = shapely.segmentize(shapes[chosen], np.maximum(longest, lengths[chosen] / 5000))
    return shapes
