import json

import numpy as np
import shapely
from pyproj import Transformer

from urbanportal.map.shapes import pack_shapes

EQUATOR = 40_075_016.686


def test_packed_shapes_keep_their_parts_and_holes_to_within_centimetres():
    ring = shapely.box(116.3, 39.9, 116.4, 40).difference(shapely.box(116.33, 39.93, 116.36, 39.96))
    islands = shapely.MultiPolygon([shapely.box(116.5, 39.9, 116.51, 39.91), shapely.Point(116.6, 40).buffer(0.01)])
    packed = pack_shapes(np.array([7, 2**40]), np.array([ring, islands]), {"names": ["环", "islands"]})

    count, rings, points, *origin = np.frombuffer(packed, "<f8", 5)
    offset, arrays = 40, []
    for kind, length in [("<f8", count), ("<u4", count + 1), ("<u4", rings + 1), ("<f4", 2 * points)]:
        arrays.append(np.frombuffer(packed, kind, int(length), offset))
        offset += arrays[-1].nbytes
    keys, first_ring, first_point, places = arrays
    assert (list(keys), list(first_ring)) == ([7, 2**40], [0, 2, 4])
    assert json.loads(packed[offset:]) == {"names": ["环", "islands"]}

    metres = (places.reshape(-1, 2) + np.array(origin) - 0.5) * [EQUATOR, -EQUATOR]
    outer, hole, *parts = map(shapely.LinearRing, np.split(metres, first_point[1:-1]))
    assert outer.is_ccw != hole.is_ccw
    mercator = Transformer.from_crs(4326, 3857, always_xy=True).transform
    expected = shapely.transform([ring, islands], mercator, interleaved=False)
    found = [shapely.Polygon(outer, [hole]), shapely.MultiPolygon(map(shapely.Polygon, parts))]
    assert shapely.hausdorff_distance(found, expected).max() < 0.01
