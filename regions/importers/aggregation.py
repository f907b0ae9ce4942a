"""Bring the values of points and polygons onto regions.

Each function returns rows indexed by the region's position, with the columns of an observation. A region that has
no row has no value.
"""

import numpy as np
import pandas as pd
import shapely

from regions.importers.region_index import RegionIndex
from regions.importers.repair import repaired

TOTALS = ("sum", "count")
# An overlap below this share of both polygons is the rounding of their coordinates.
SLIVER = 1e-3
BATCH = 50_000


def from_rows(positions: np.ndarray, values: np.ndarray, aggregate: str) -> pd.DataFrame:
    """For values that each belong to one region; position -1 is outside them all."""
    groups = pd.Series(values, index=positions)[positions >= 0].groupby(level=0)
    return pd.DataFrame({"value": groups.agg(aggregate), "covered_share": 1.0, "sample_size": groups.size()})


def with_zeros(observed: pd.DataFrame, regions: RegionIndex, extent: shapely.Geometry) -> pd.DataFrame:
    """An empty region has a total of zero if the source looked there: if most of it is within the source's extent."""
    empty = np.setdiff1d(regions.tree.query(extent), observed.index)
    shapes = regions.shapes[empty]
    shares = np.minimum(shapely.area(shapely.intersection(shapes, extent)) / shapely.area(shapes), 1).round(9)
    zeros = pd.DataFrame({"value": 0.0, "covered_share": shares, "sample_size": 0}, index=empty)
    return pd.concat([observed, zeros[shares >= 0.5]]).sort_index()


def from_polygons(
    regions: RegionIndex, shapes: np.ndarray, values: np.ndarray, aggregate: str
) -> tuple[pd.DataFrame, np.ndarray]:
    """Also returns the share of each polygon that lies in regions. Means and medians are weighted by area."""
    pairs = _overlaps(regions, shapes)
    pairs["value"] = values[pairs["source"]]
    groups = pairs.groupby("region")
    covered = groups["of_region"].sum()
    if aggregate == "sum":
        value = (pairs["value"] * pairs["of_source"]).groupby(pairs["region"]).sum()
    elif aggregate == "mean":
        weights = pairs["of_region"] / groups["of_region"].transform("sum")
        value = (pairs["value"] * weights).groupby(pairs["region"]).sum()
    else:
        ordered = pairs.sort_values("value")
        weights = ordered.groupby("region")["of_region"]
        value = ordered[weights.cumsum() >= weights.transform("sum") / 2].groupby("region")["value"].first()
    inside = np.bincount(pairs["source"], pairs["of_source"], minlength=len(shapes))
    return pd.DataFrame({"value": value, "covered_share": covered.clip(upper=1).round(9)}), np.minimum(inside, 1)


def _overlaps(regions: RegionIndex, shapes: np.ndarray) -> pd.DataFrame:
    """For each polygon and region that meet, the overlap as a share of either."""
    source, region = regions.tree.query(shapes)
    near = np.unique(source)
    metric = np.full(len(shapes), None, dtype=object)
    # Projection can make a narrow polygon cross itself.
    metric[near] = repaired(regions.metric.from_wgs84(shapes[near]))
    targets = repaired(regions.metric_shapes)
    shapely.prepare(metric)
    areas = np.zeros(len(source))
    for start in range(0, len(source), BATCH):
        batch = slice(start, start + BATCH)
        areas[batch] = _shared_area(metric[source[batch]], targets[region[batch]])
    pairs = pd.DataFrame({"source": source, "region": region})
    pairs["of_source"], pairs["of_region"] = areas / shapely.area(metric)[source], areas / shapely.area(targets)[region]
    pairs = pairs[areas > 0]

    # A polygon that is itself a region gives its value to that region alone, exactly, even if regions overlap.
    shares = pairs[["of_source", "of_region"]]
    twins = pairs[shares.min(axis="columns") > 1 - SLIVER].assign(of_source=1.0, of_region=1.0)
    pairs = pd.concat([twins, pairs[~pairs["source"].isin(twins["source"])]], ignore_index=True)
    is_real = pairs[["of_source", "of_region"]].max(axis="columns") > SLIVER
    return pairs[pairs["region"].isin(pairs["region"][is_real])].copy()


def _shared_area(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    within = shapely.contains_properly(sources, targets)
    crossing = ~within & shapely.intersects(sources, targets)
    areas = shapely.area(targets) * within
    areas[crossing] = shapely.area(shapely.intersection(sources[crossing], targets[crossing]))
    return areas
