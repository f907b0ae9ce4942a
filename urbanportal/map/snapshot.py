"""What the map shows of a city at one revision, read from the database once for all visitors."""

from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from regions.errors import UserError
from regions.layers import Layer
from regions.models import City
from training.versions.fingerprints import changes_since
from urbanportal.exports.tables import file_stem
from urbanportal.map.layers import CityMeasure, city_layers, city_measures
from urbanportal.map.outlines import Outlines, region_outlines, regions_stamp
from urbanportal.map.overlaps import Overlaps

INDICATOR_GROUPS = ("Predicted", "Observed", "Error", "Uncertainty")


def layer_heading(layer: Layer) -> str:
    """Tells a layer from all others, as in a table's heading."""
    return f"{layer.title}, {layer.group.lower()}" if layer.group in INDICATOR_GROUPS else layer.title


def layer_heading_with_unit(layer: Layer) -> str:
    return f"{layer_heading(layer)} ({layer.unit})" if layer.unit else layer_heading(layer)


class Snapshot:
    def __init__(self, city: City) -> None:
        self.city = city
        self._columns: dict[str, np.ndarray] = {}
        self._coverage: dict[str, np.ndarray] = {}

    @cached_property
    def stamp(self) -> str:
        return regions_stamp(self.city)

    @cached_property
    def regions(self) -> Outlines:
        return region_outlines(self.city, self.stamp)

    @cached_property
    def districts(self) -> Outlines:
        return Outlines(self.city.districts.all(), "name")

    @cached_property
    def district_overlaps(self) -> Overlaps:
        return Overlaps(self.regions, self.districts.tree.geometries)

    @cached_property
    def measures(self) -> dict[str, CityMeasure]:
        return {measure.indicator.name: measure for measure in city_measures(self.city)}

    @cached_property
    def layers(self) -> dict[str, Layer]:
        return {layer.key: layer for layer in city_layers(self.city)}

    @cached_property
    def model(self) -> dict[str, Any] | None:
        """The live version and its estimates."""
        estimates = [measure.estimate for measure in self.measures.values() if measure.estimate]
        return {"version": estimates[0].version, "estimates": estimates} if estimates else None

    @cached_property
    def changes(self) -> list[str]:
        """What has changed since the live version was fitted. Slow on a large city, so no drawing waits for it."""
        return changes_since(self.model["version"]) if self.model else []

    @cached_property
    def has_photos(self) -> bool:
        return self.city.photos.exists()

    @cached_property
    def imagery_credits(self) -> list[str]:
        return sorted(set(self.city.mosaics.values_list("credit", flat=True)))

    @property
    def file_stem(self) -> str:
        return file_stem(self.city, self.model["version"] if self.model else None)

    def layer(self, key: str) -> Layer:
        if key not in self.layers:
            raise UserError(f"{self.city.title} has no layer {key!r}. Choose another one.")
        return self.layers[key]

    def column(self, key: str) -> np.ndarray:
        """A value for each region; NaN is missing."""
        if key not in self._columns:
            self._columns[key] = self.regions.column(self.layer(key).values())
        return self._columns[key]

    def coverage(self, key: str) -> np.ndarray:
        """The share of each region that its value speaks for: less than 1 where a source covers only part of it."""
        if key not in self._coverage:
            share = np.isfinite(self.column(key)).astype(float)
            kind, _, name = key.partition(":")
            if kind in ("observed", "error") and (observed := self.measures[name].observed):
                covered = observed.observations.values_list("region_id", "covered_share")
                share *= np.nan_to_num(self.regions.column(covered))
            self._coverage[key] = share
        return self._coverage[key]


def snapshot(city: City) -> Snapshot:
    return _snapshot(city, city.created_at, city.revision)


@lru_cache(maxsize=8)
def _snapshot(city: City, created_at: datetime, revision: int) -> Snapshot:
    return Snapshot(city)
