"""Boxes of west, south, east and north, which is how services are asked about an area."""

import numpy as np

from regions.models import City

Box = tuple[float, float, float, float]


def city_box(city: City) -> Box:
    """Around all its regions, which may reach past the boundary."""
    edges = np.array(city.regions.values_list("west", "south", "east", "north"))
    (west, south), (east, north) = edges[:, :2].min(axis=0).tolist(), edges[:, 2:].max(axis=0).tolist()
    return west, south, east, north


def longer_side(box: Box) -> float:
    return max(box[2] - box[0], box[3] - box[1])


def quarters(box: Box) -> list[Box]:
    west, south, east, north = box
    x, y = (west + east) / 2, (south + north) / 2
    return [(west, south, x, y), (x, south, east, y), (west, y, x, north), (x, y, east, north)]


def as_parameter(box: Box) -> str:
    return ",".join(f"{edge:.7f}" for edge in box)
