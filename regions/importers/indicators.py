"""Import an indicator from points, polygons, a raster, or a table of region ids."""

from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from regions.errors import UserError
from regions.importers import aggregation, cells
from regions.importers.aggregation import TOTALS
from regions.importers.archives import unpacked, with_suffix
from regions.importers.columns import (
    REGION_ID,
    SHAPEFILE_NAME_LENGTH,
    find_column,
    require_column,
    row_names,
)
from regions.importers.crs import coordinate_system
from regions.importers.features import has_positions, placed, polygons, read_rows, without
from regions.importers.observations import NEVER_NEGATIVE, has_values, indicator_named, save_observations
from regions.importers.rasters import GEOTIFFS
from regions.importers.region_index import RegionIndex
from regions.importers.region_tables import by_region_id, lists_regions
from regions.importers.report import Report
from regions.importers.saving import recording
from regions.importers.zonal import from_rasters
from regions.models import City, CityIndicator, Indicator
from regions.progress import Progress, no_progress

AGGREGATES = ("sum", "mean", "median", "count")
# What add_city and import_places fill in by themselves.
FILLED_IN = ["regions", "places"]
# What statistics offices write for "unknown". The nine-digit ones are the US census's.
UNKNOWN_CODES = [-999, -9999, -99999, -999999, *(-111_111_111 * digit for digit in (2, 3, 5, 6, 8, 9))]


def import_indicator(
    city: City,
    name: str,
    path: Path | str,
    *,
    column: str | None = None,
    aggregate: str | None = None,
    unit: str | None = None,
    year: int | None = None,
    source: str = "",
    layer: str | None = None,
    crs: str | None = None,
    replace: bool = False,
    progress: Progress = no_progress,
) -> Report:
    """``column`` defaults to the indicator's name; for a raster it is the band. Other defaults follow earlier years."""
    _check_options(aggregate, unit, year)
    indicator = indicator_named(name, unit, aggregate in TOTALS)
    earlier = city.indicators.filter(indicator__name=indicator.name).order_by("year").last()
    is_total = aggregate in TOTALS if aggregate else earlier.is_total if earlier else indicator.default_is_total
    as_before = earlier.imported.report.get("aggregate") if earlier and earlier.imported else None
    report = Report("indicator", Path(path).name, f"values of {indicator.name}")
    progress(f"Reading {report.source}", 0, 0)
    regions = RegionIndex.required(city)
    with unpacked(path, progress) as files:
        if rasters := with_suffix(files, GEOTIFFS):
            aggregate = aggregate or ("sum" if is_total else "mean")
            unsigned = indicator.name in NEVER_NEGATIVE
            observed = from_rasters(regions, rasters, column, aggregate, unsigned, crs, report, progress)
        else:
            rows = read_rows(path, report, layer, files)
            if not aggregate:
                aggregate = _default_aggregate(rows, indicator, column, is_total, as_before)
            progress("Joining values to regions", 0, 0)
            observed = _from_rows(regions, rows, indicator.name, column, aggregate, year, crs, report)
    _describe(observed, len(regions.keys), aggregate, report)

    if not unit:
        unit = earlier.unit if earlier else indicator.default_unit
    series = CityIndicator(city=city, year=year or 0, unit=unit, is_total=is_total, source=source)
    progress("Saving values", 0, 0)
    with recording(city, report, aggregate=aggregate) as record:
        indicator.save()
        series.indicator, series.imported = indicator, record
        _save(series, regions, observed, report, replace)
    return report


def _check_options(aggregate: str | None, unit: str | None, year: int | None) -> None:
    if aggregate and aggregate not in AGGREGATES:
        raise UserError(f"The aggregate is one of {', '.join(AGGREGATES)}, not {aggregate!r}.")
    if unit and len(unit) > 60:
        raise UserError("A unit has at most 60 characters.")
    if year and not 1800 <= year <= 2200:
        raise UserError(f"{year} is not a year between 1800 and 2200.")


def _default_aggregate(
    rows: pd.DataFrame, indicator: Indicator, column: str | None, is_total: bool, as_before: str | None
) -> str:
    if not is_total:
        return as_before or ("median" if indicator.name == "house_price" else "mean")
    is_counted = indicator.name == "poi" or as_before == "count"
    return "count" if is_counted and not (column or find_column(rows, [indicator.name, "value"])) else "sum"


def _from_rows(
    regions: RegionIndex,
    rows: pd.DataFrame,
    name: str,
    column: str | None,
    how: str,
    year: int | None,
    crs: str | None,
    report: Report,
) -> pd.DataFrame:
    if not has_positions(rows):
        return by_region_id(regions, _with_values(rows, name, column, how, report), how, year, report)
    _check_same_datum(regions, rows, crs)
    rows = placed(rows, report, crs, regions.city)
    everything = rows["geometry"].to_numpy()
    rows = _with_values(rows, name, column, how, report)
    if how != "count" and lists_regions(regions, rows):
        return by_region_id(regions, rows, how, year, report)
    if how != "count" and (shapely.get_dimensions(everything) == 2).mean() > 0.5:
        rows = polygons(rows, report)
        observed, inside = aggregation.from_polygons(regions, rows["geometry"].to_numpy(), rows["_value"].values, how)
    else:
        positions = regions.positions(shapely.point_on_surface(rows["geometry"].to_numpy()))
        observed, inside = aggregation.from_rows(positions, rows["_value"].to_numpy(), how), positions >= 0
        if how in TOTALS and len(observed):
            zeros = aggregation.with_zeros(observed, regions, shapely.box(*shapely.total_bounds(everything)))
            # A region whose only points lack a value has an unknown total.
            unknown = np.setdiff1d(regions.positions(shapely.point_on_surface(everything)), observed.index)
            observed = zeros.drop(unknown, errors="ignore")
    if observed.empty:
        raise regions.nothing_inside(report.source, everything)
    report.skip_all(row_names(rows[inside == 0]), "outside every region")
    if how == "sum":
        total, outside = rows["_value"].sum(), (rows["_value"] * (1 - inside)).sum()
        report.note(f"Of the file's total of {total:,.10g}, {outside:,.0f} lies outside every region and is left out.")
    return observed


def _with_values(rows: pd.DataFrame, name: str, column: str | None, how: str, report: Report) -> pd.DataFrame:
    """The rows that have a number, with it as ``_value``."""
    if how == "count":
        return rows.assign(_value=1.0)
    column = require_column(
        rows,
        [column] if column else [name, name[:SHAPEFILE_NAME_LENGTH], "value"],
        "Say which holds the values (--column).",
    )
    rows = without(rows, cells.is_blank(rows[column]), report, f"no {column}")
    rows = rows.assign(_value=cells.numbers(rows, column))
    rows = without(rows, rows["_value"].isna(), report, f"{column} is not a number", column)
    if name in NEVER_NEGATIVE:
        rows = without(rows, rows["_value"] < 0, report, f"{column} is negative", column)
    elif (is_code := rows["_value"].isin(UNKNOWN_CODES)).sum() == (rows["_value"] < 0).sum():
        rows = without(rows, is_code, report, f"{column} is a code for unknown", column)
    return rows


def _check_same_datum(regions: RegionIndex, rows: pd.DataFrame, crs: str | None) -> None:
    """A file cannot declare BD-09 or GCJ-02, so forgetting to say it again would move every value by a region."""
    added = regions.city.imports.filter(kind="regions").order_by("pk").last()
    datum = added.report.get("crs") if added else None
    if crs or not datum or not coordinate_system(datum).shift:
        return
    column = find_column(rows, REGION_ID)
    if column and cells.texts(rows[column]).isin(regions.codes).all():
        raise UserError(
            f"{rows.attrs['source']} has the ids of regions that were given in {datum}. "
            f"Say whether it is in that too (--crs {datum}) or in WGS 84 (--crs EPSG:4326)."
        )


def _describe(observed: pd.DataFrame, region_count: int, aggregate: str, report: Report) -> None:
    values = observed["value"]
    report.note(f"Each value is the {aggregate} for its region, from {values.min():,.7g} to {values.max():,.7g}.")
    if lacking := region_count - len(observed):
        report.note(f"{lacking:,} of the {region_count:,} regions have no value.")
    if partial := int((observed["covered_share"] < 0.99).sum()):
        report.note(f"The source covers only a part of {partial:,} regions; the covered share is kept with each value.")


def _save(series: CityIndicator, regions: RegionIndex, observed: pd.DataFrame, report: Report, replace: bool) -> None:
    years = series.city.indicators.filter(indicator=series.indicator)
    asked_for = sorted(years.exclude(imported__kind__in=FILLED_IN).values_list("year", flat=True))
    if not series.year and asked_for and 0 not in asked_for:
        # Undated values would lie hidden behind the dated ones.
        series.year = asked_for[-1]
        report.note(f"No year was given, so these are taken for the values of {series.year}.")
    # What was filled in gives way, but a regions file's column can stay on as an earlier year.
    years.filter(imported__kind__in=["places"] if series.year else FILLED_IN).delete()
    if other := years.exclude(year=series.year).exclude(unit=series.unit).first():
        report.note(f"The unit differs from that of {other} ({other.unit or 'none'}).")
    if later := years.filter(year__gt=series.year).order_by("year").last():
        report.note(f"The map and the model use the latest year, which is still {later.year}.")
    old = years.filter(year=series.year).first()
    if old is None:
        report.added = len(observed)
    else:
        series.pk, series.source = old.pk, series.source or ("" if replace else old.source)
        is_same = old.is_total == series.is_total and has_values(old, regions, observed)
        if is_same and (old.unit, old.source) == (series.unit, series.source):
            report.unchanged = len(observed)
            return
        if not (is_same or replace):
            raise UserError(
                f"{series.city.name} already has other values of {series}. "
                "Replace them (--replace), or add these as another year (--year)."
            )
        report.replaced = len(observed)
    save_observations(series, regions, observed)
    if old and old.imported:
        old.imported.delete()
