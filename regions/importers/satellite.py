"""Give regions their overhead image: from georeferenced imagery, or from files that are named for them."""

from collections.abc import Iterator
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import shapely
from django.core.files.storage import default_storage
from django.db import connection, transaction

from regions.errors import UserError
from regions.images import delete_unused_images, save_images, store_image
from regions.importers import cells
from regions.importers.archives import unpacked, with_suffix
from regions.importers.image_files import images_by_id, store_files
from regions.importers.imagery import Imagery, geotiff_sheets
from regions.importers.mosaics import store_mosaic
from regions.importers.rasters import GEOTIFFS, check_pixels
from regions.importers.region_index import RegionIndex
from regions.importers.report import Report
from regions.importers.saving import recording, staged_images
from regions.importers.tiles import tile_sheets
from regions.models import City, Image, Import, Mosaic, Region
from regions.progress import Progress, no_progress
from regions.removal import undo_import

LARGEST_SIDE, SMALLEST_SIDE = 448, 8
LEAST_COVER = 0.5


def import_satellite(
    city: City,
    path: Path | str,
    *,
    credit: str = "",
    bands: list[int] | None = None,
    crs: str | None = None,
    replace: bool = False,
    progress: Progress = no_progress,
) -> Report:
    """GeoTIFFs, z/x/y tiles, MBTiles or images named by region id. ``bands`` are a GeoTIFF's red, green and blue."""
    report = Report("satellite", Path(path).name, "satellite images")
    regions = RegionIndex.required(city)
    old = dict(city.regions.values_list("pk", "satellite_id"))
    with ExitStack() as stack:
        files = stack.enter_context(unpacked(path, progress))
        staged = stack.enter_context(staged_images())
        imagery = _georeferenced(files, regions, bands, crs, report, stack)
        if imagery:
            found = dict(_crops(imagery, regions, staged, report, progress))
        else:
            found = dict(_named_files(files, regions, set(old.values()), staged, report, progress))
        if not found:
            raise report.failure(f"{report.source} has an image for no region of {city.name}.")

        changes = _changes(found, old, regions, credit, report, replace)
        if lacking := sum(not (sha256 or key in changes) for key, sha256 in old.items()):
            report.note(f"{lacking:,} of the {len(old):,} regions have no image.")
        mosaic = store_mosaic(imagery, progress) if imagery and changes else None
        try:
            progress("Saving images", 0, 0)
            with recording(city, report) as record:
                used = set(changes.values())
                save_images([image for image in staged if image.sha256 in used])
                _save(record, changes, mosaic, credit)
                transaction.on_commit(lambda: delete_unused_images([old[key] for key in changes if old[key]]))
        except BaseException:
            if mosaic:
                default_storage.delete(mosaic)
            raise
    return report


def _georeferenced(
    files: dict[str, Path],
    regions: RegionIndex,
    bands: list[int] | None,
    crs: str | None,
    report: Report,
    stack: ExitStack,
) -> Imagery | None:
    bounds = shapely.total_bounds(regions.shapes)
    sheets = geotiff_sheets(with_suffix(files, GEOTIFFS), bounds, bands, crs, report, stack)
    if sheets is None:
        sheets = tile_sheets(files, bounds, crs, report, stack)
    if sheets is None:
        return None
    if not sheets:
        raise UserError(
            f"{report.source} lies outside {regions.city.name}. Check the city, and the file's CRS (--crs)."
        )
    check_pixels([sheet.window for sheet in sheets], report.source)
    imagery = Imagery(sheets)
    report.note(f"The imagery has {imagery.metres:.3g} m to a pixel.")
    return imagery


def _crops(
    imagery: Imagery, regions: RegionIndex, staged: list[Image], report: Report, progress: Progress
) -> Iterator[tuple[int, str]]:
    """Each region's position and the hash of the square around it, north up, at the source's own resolution."""
    reached = np.unique(regions.tree.query(imagery.outlines)[1])
    for done, position in enumerate(reached):
        progress("Cropping regions", done, len(reached))
        shape = regions.metric_shapes[position]
        west, south, east, north = shape.bounds
        half = max(east - west, north - south) / 2
        x, y = (
            (west + east) / 2 + half * np.array([-1, -1, 1, 1]),
            (south + north) / 2 + half * np.array([1, -1, -1, 1]),
        )
        side = int(np.clip(round(2 * half / imagery.metres), SMALLEST_SIDE, LARGEST_SIDE))
        pixels = np.array(imagery.draw(*regions.metric.to_lon_lat(x, y), side, side))
        valid = pixels[..., 3] > 127
        if not valid.all():
            cover = _cover(valid, shape, x, y)
            if cover < LEAST_COVER:
                if cover > 0.02:
                    report.skip(regions.codes[position], "the imagery covers less than half of the region")
                continue
            # Black gaps would look like water to the encoder.
            pixels[~valid] = pixels[valid].mean(axis=0)
        content = BytesIO()
        PIL.Image.fromarray(pixels[..., :3]).save(content, "JPEG", quality=92, subsampling=0)
        staged.append(store_image(content.getvalue()))
        yield position, staged[-1].sha256


def _cover(valid: np.ndarray, shape: shapely.Geometry, x: np.ndarray, y: np.ndarray) -> float:
    """The share of the region itself, not of the square around it, that has imagery."""
    steps = (np.arange(32) + 0.5) / 32
    inside = shapely.contains_xy(shape, *np.meshgrid(x[0] + steps * np.ptp(x), y[0] - steps * np.ptp(y)))
    picked = (steps * len(valid)).astype(int)
    return float(valid[np.ix_(picked, picked)][inside].mean() if inside.any() else valid.mean())


def _named_files(
    files: dict[str, Path],
    regions: RegionIndex,
    known: set[str],
    staged: list[Image],
    report: Report,
    progress: Progress,
) -> Iterator[tuple[int, str]]:
    names = images_by_id(files, report)
    codes = cells.match_ids(pd.Series(list(names), index=list(names.values())), regions.codes)
    report.skip_all(codes.index[codes.isna()], f"not named for a region's id, such as {regions.codes[0]}")
    matched = {name: files[name] for name in codes.dropna().index}
    for name, sha256, _ in store_files(matched, known, staged, report, progress):
        yield regions.codes.get_loc(codes[name]), sha256


def _changes(
    found: dict[int, str], old: dict[int, str], regions: RegionIndex, credit: str, report: Report, replace: bool
) -> dict[int, str]:
    """The new hash of each region, by primary key, that is to get one."""
    changes = {}
    others = regions.city.regions.exclude(satellite_credit=credit).values_list("pk", flat=True)
    recredited = set(others) if replace and credit else set()
    for position, sha256 in found.items():
        key = int(regions.keys[position])
        if old[key] == sha256 and key not in recredited:
            report.unchanged += 1
        elif old[key] and not replace:
            report.skip(regions.codes[position], "the region already has another image; --replace changes it")
        else:
            changes[key] = sha256
    report.replaced = sum(bool(old[key]) for key in changes)
    report.added = len(changes) - report.replaced
    return changes


def _save(record: Import, changes: dict[int, str], mosaic: str | None, credit: str) -> None:
    with connection.cursor() as cursor:
        # One statement for all, as the ORM would hold the write lock for a minute on a large city.
        columns = "satellite_id = %s, satellite_credit = %s, satellite_import_id = %s"
        values = [(sha256, credit, record.pk, key) for key, sha256 in changes.items()]
        cursor.executemany(f"UPDATE {Region._meta.db_table} SET {columns} WHERE id = %s", values)
    if mosaic:
        Mosaic.objects.create(city=record.city, file=mosaic, credit=credit, imported=record)
    for superseded in record.city.imports.filter(kind="satellite", regions=None).exclude(pk=record.pk):
        undo_import(superseded)
