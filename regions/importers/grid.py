"""Cut an area into squares."""

import math

import numpy as np
import pandas as pd
import shapely

from regions.importers import limits
from regions.progress import Progress

# Less than this is the rounding of coordinates, not a part of the city.
SLIVER = 1e-3
ADVICE = "Check the coordinates, or choose a smaller area or larger cells."


def square_grid(outline: shapely.Geometry, side: int, progress: Progress) -> pd.DataFrame:
    """The code, geometry and inside_share of each square that the outline, in metres, reaches into.

    Squares lie on whole multiples of ``side`` and are named for their south-west corner, so ids outlast a new outline.
    """
    limits.check_limit(outline.area / side**2, limits.MAX_REGIONS, "The grid would have", "regions", ADVICE)
    west, south, east, north = outline.bounds
    rows = range(math.ceil(north / side) - 1, math.floor(south / side) - 1, -1)
    least = SLIVER * min(1, outline.area / side**2)
    found: list[tuple[int, int, float]] = []
    for done, row in enumerate(rows):
        progress("Laying out the grid", done, len(rows))
        # A strip at a time, so that a detailed coastline is not met by every square.
        strip = outline.intersection(shapely.box(west - side, row * side, east + side, (row + 1) * side))
        if not strip.area:
            continue
        columns = np.arange(math.floor(strip.bounds[0] / side), math.ceil(strip.bounds[2] / side))
        shares = shapely.area(shapely.intersection(_squares(columns, row, side), strip)) / side**2
        found += [(column, row, share) for column, share in zip(columns, shares, strict=True) if share > least]
        limits.check_limit(len(found), limits.MAX_REGIONS, "The grid would have at least", "regions", ADVICE)
    cells = pd.DataFrame(found, columns=["column", "row", "share"])
    return pd.DataFrame(
        {
            "code": [f"E{column}N{row}" for column, row, _ in found],
            "geometry": _squares(cells["column"].to_numpy(), cells["row"].to_numpy(), side),
            "inside_share": cells["share"].where(cells["share"] < 1 - SLIVER, 1),
        }
    )


def _squares(columns: np.ndarray, rows: np.ndarray | int, side: int) -> np.ndarray:
    return shapely.box(columns * side, rows * side, (columns + 1) * side, (rows + 1) * side)
