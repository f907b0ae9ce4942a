"""Pack polygons into typed arrays, which a browser draws without making an object for each."""

import json
from typing import Any

import numpy as np
import shapely

MERCATOR_LIMIT = 85.0511


def to_world(lon_lat: np.ndarray) -> np.ndarray:
    """Web Mercator, from 0 to 1 eastwards and southwards."""
    lat = np.radians(np.clip(lon_lat[:, 1], -MERCATOR_LIMIT, MERCATOR_LIMIT))
    return np.column_stack([lon_lat[:, 0] / 360 + 0.5, 0.5 - np.arcsinh(np.tan(lat)) / (2 * np.pi)])


def pack_shapes(keys: np.ndarray, shapes: np.ndarray, properties: dict[str, Any]) -> bytes:
    """Little-endian, in this order:

    - float64: the numbers of shapes, rings and points, and the origin's x and y (see ``to_world``)
    - float64: each shape's id
    - uint32: each shape's first ring, then the number of rings
    - uint32: each ring's first point, then the number of points
    - float32: each point's x and y from the origin; rings are left open, and holes run the other way round
    - ``properties`` as JSON
    """
    polygons, shape_of_polygon = shapely.get_parts(shapes, return_index=True)
    rings, polygon_of_ring = shapely.get_rings(shapely.orient_polygons(polygons), return_index=True)
    lon_lat, ring_of_point = shapely.get_coordinates(rings, return_index=True)
    is_open = np.diff(ring_of_point, append=-1) == 0
    points = to_world(lon_lat[is_open])
    origin = points[0] if len(points) else np.zeros(2)
    arrays = [
        np.array([len(shapes), len(rings), len(points), *origin], "<f8"),
        keys.astype("<f8"),
        np.searchsorted(shape_of_polygon[polygon_of_ring], np.arange(len(shapes) + 1)).astype("<u4"),
        np.searchsorted(ring_of_point[is_open], np.arange(len(rings) + 1)).astype("<u4"),
        (points - origin).astype("<f4"),
    ]
    return b"".join(array.tobytes() for array in arrays) + json.dumps(properties, separators=(",", ":")).encode()
