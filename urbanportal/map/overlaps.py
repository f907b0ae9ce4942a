"""How regions fall into larger areas, and the totals and averages that follow."""

import numpy as np
import shapely

from urbanportal.map.outlines import Outlines

SLIVER = 0.001


class Overlaps:
    """One entry for each pair of an area and a region that meet. ``areas`` are in the equal-area projection."""

    def __init__(self, regions: Outlines, areas: np.ndarray) -> None:
        shapes = regions.tree.geometries
        self.size = shapely.area(areas)
        self.area, self.region = regions.tree.query(areas, predicate="intersects")
        whole = shapely.area(shapes[self.region])
        self.overlap = whole.copy()
        # Only regions on an area's border need cutting. Pairs are matched by numbering them.
        inner_area, inner_region = regions.tree.query(areas, predicate="covers")
        cut = ~np.isin(self.area * len(regions) + self.region, inner_area * len(regions) + inner_region)
        self.overlap[cut] = shapely.area(shapely.intersection(areas[self.area[cut]], shapes[self.region[cut]]))
        self.share = self.overlap / whole
        """Of the region."""
        self.assigned = np.bincount(self.region, self.share, len(regions))
        """The share of each region that lies in some area; above 1 where areas overlap."""

    def _sum(self, amounts: np.ndarray) -> np.ndarray:
        return np.bincount(self.area, np.nan_to_num(amounts), len(self.size)).astype(float)

    def covered_share(self, coverage: np.ndarray) -> np.ndarray:
        """The share of each area that has data, given that share for each region."""
        return np.minimum(self._sum(self.overlap * coverage[self.region]) / self.size, 1)

    def _has_data(self, values: np.ndarray) -> np.ndarray:
        """More than the slivers that arise along a border which regions and areas are meant to share."""
        is_known = np.isfinite(values)
        return (self.covered_share(is_known) > SLIVER) | (self._sum(self.share * is_known[self.region]) > SLIVER)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Each region's value is shared out by area. An area that meets no value is missing."""
        return np.where(self._has_data(values), self._sum(values[self.region] * self.share), np.nan)

    def averages(self, values: np.ndarray, coverage: np.ndarray, residents: np.ndarray | None = None) -> np.ndarray:
        """Weighted by the shared area, or by the residents in it, as far as each region's value covers it."""
        weights = self.overlap if residents is None else self.share * residents[self.region]
        weights = weights * coverage[self.region]
        weight = self._sum(weights)
        missing = np.full(len(weight), np.nan)
        return np.divide(
            self._sum(weights * values[self.region]), weight, out=missing, where=(weight > 0) & self._has_data(values)
        )
