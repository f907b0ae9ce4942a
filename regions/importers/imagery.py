"""Draw any patch of ground from georeferenced imagery, reading only the pixels under it."""

import math
from collections import OrderedDict
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import PIL.Image
import rasterio
import shapely
from pyproj import Geod
from rasterio.enums import ColorInterp, Resampling
from rasterio.windows import Window

from regions.errors import UserError
from regions.importers.rasters import SETTINGS, PixelGrid, open_geotiff, pixel_grid
from regions.importers.report import Report

OPEN_FILES = 32
SAMPLES_A_SIDE, SAMPLE_PIXELS = 8, 48
BAND_NAMES = [("red", "green", "blue"), ("b04", "b03", "b02"), ("b4", "b3", "b2")]


class Sheet(Protocol):
    """One georeferenced picture. ``window`` is the part of it over the city."""

    grid: PixelGrid
    window: Window

    def read(self, window: Window, width: int, height: int) -> PIL.Image.Image:
        """RGBA, shrunk to that size."""


class Imagery:
    """Sheets seen as one picture. Where they overlap, the first is on top."""

    def __init__(self, sheets: list[Sheet]) -> None:
        self.sheets = sheets
        self.outlines = np.array([sheet.grid.outline(sheet.window) for sheet in sheets])
        self.tree = shapely.STRtree(self.outlines)
        self.metres = min(map(_pixel_metres, sheets))

    def draw(self, lon: np.ndarray, lat: np.ndarray, width: int, height: int) -> PIL.Image.Image:
        """The ground between four corners, anticlockwise from the north-west, as RGBA that is clear in gaps."""
        canvas = PIL.Image.new("RGBA", (width, height))
        for number in np.sort(self.tree.query(shapely.multipoints(np.column_stack([lon, lat])))):
            sheet = self.sheets[number]
            columns, rows = sheet.grid.pixels(lon, lat)
            shrink = max(1, round(math.hypot(columns[3] - columns[0], rows[3] - rows[0]) / width, 2))
            if window := sheet.grid.window(columns, rows, margin=math.ceil(shrink)):
                piece = sheet.read(window, math.ceil(window.width / shrink), math.ceil(window.height / shrink))
                x = (columns - window.col_off) * piece.width / window.width
                y = (rows - window.row_off) * piece.height / window.height
                # Over a few kilometres, any projection is a bilinear map to well within a pixel.
                corners = np.column_stack([x, y]).ravel().round(3).tolist()
                piece = piece.transform(canvas.size, PIL.Image.Transform.QUAD, corners, PIL.Image.Resampling.BILINEAR)
                canvas = PIL.Image.alpha_composite(piece, canvas)
        return canvas


def _pixel_metres(sheet: Sheet) -> float:
    middle = Window(
        sheet.window.col_off + sheet.window.width // 2, sheet.window.row_off + sheet.window.height // 2, 1, 1
    )
    return math.sqrt(abs(Geod(ellps="WGS84").geometry_area_perimeter(sheet.grid.outline(middle))[0]))


class OpenFiles:
    """Keeps the GeoTIFFs that were used last open, as a city may have thousands."""

    def __init__(self) -> None:
        self.datasets: OrderedDict[Path, rasterio.DatasetReader] = OrderedDict()

    def get(self, path: Path) -> rasterio.DatasetReader:
        self.datasets[path] = self.datasets.pop(path, None) or rasterio.open(path, driver="GTiff")
        if len(self.datasets) > OPEN_FILES:
            self.datasets.popitem(last=False)[1].close()
        return self.datasets[path]

    def close(self) -> None:
        for dataset in self.datasets.values():
            dataset.close()


@dataclass
class GeoTiff:
    path: Path
    grid: PixelGrid
    window: Window
    bands: list[int]
    palette: np.ndarray | None
    is_bytes: bool
    files: OpenFiles
    levels: tuple[float, float] = (0, 255)
    """The values that become black and white."""

    def values(self, window: Window, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        """Three bands, and where they have data. One band at its nodata value is only a pure colour."""
        resampling = Resampling.average if self.palette is None else Resampling.nearest
        shape = (3, height, width)
        try:
            read = self.files.get(self.path).read(
                self.bands, window=window, out_shape=shape, masked=True, resampling=resampling
            )
        except rasterio.RasterioIOError:
            raise UserError(f"{self.path.name} is damaged or cut short.") from None
        return read.data, ~np.ma.getmaskarray(read).all(axis=0) & np.isfinite(read.data).all(axis=0)

    def read(self, window: Window, width: int, height: int) -> PIL.Image.Image:
        values, valid = self.values(window, width, height)
        if self.palette is not None:
            values = self.palette[values[0]].transpose(2, 0, 1)
        elif not self.is_bytes:
            black, white = self.levels
            values = np.clip((np.nan_to_num(values.astype(np.float32)) - black) / (white - black), 0, 1) * 255 + 0.5
        return PIL.Image.fromarray(np.dstack([*values.astype(np.uint8), valid * np.uint8(255)]))


def geotiff_sheets(
    files: dict[str, Path],
    bounds: np.ndarray,
    bands: list[int] | None,
    crs: str | None,
    report: Report,
    stack: ExitStack,
) -> list[Sheet] | None:
    """The GeoTIFFs that reach into the bounds, or None if all are plain TIFFs. They are read until ``stack`` closes."""
    opened, sheets, plain = OpenFiles(), [], []
    stack.enter_context(rasterio.Env(**SETTINGS))
    stack.callback(opened.close)
    for name, path in files.items():
        with open_geotiff(path) as dataset:
            grid = pixel_grid(dataset, path, crs)
            if grid is None:
                plain.append(name)
            elif window := grid.window_over(bounds):
                chosen, is_bytes = _colour_bands(dataset, bands, name), dataset.dtypes[0] == "uint8"
                sheets.append(GeoTiff(path, grid, window, chosen, _palette(dataset), is_bytes, opened))
            else:
                report.skip(name, "outside every region")
    if len(plain) == len(files):
        return None
    report.skip_all(plain, "a TIFF without a position on Earth")
    if deep := [sheet for sheet in sheets if not sheet.is_bytes and sheet.palette is None]:
        _set_levels(deep, report)
    return list(sheets)


def _colour_bands(dataset: rasterio.DatasetReader, chosen: list[int] | None, name: str) -> list[int]:
    if chosen:
        if len(chosen) != 3 or not set(chosen) <= set(dataset.indexes):
            raise UserError(
                f"Give the red, green and blue bands as three numbers from 1 to {dataset.count} for {name}."
            )
        return chosen
    described = [(description or "").lower() for description in dataset.descriptions]
    for labels in (described, [colour.name for colour in dataset.colorinterp]):
        for names in BAND_NAMES:
            if set(names) <= set(labels):
                return [labels.index(name) + 1 for name in names]
    return [1, 2, 3] if dataset.count >= 3 else [1, 1, 1]


def _palette(dataset: rasterio.DatasetReader) -> np.ndarray | None:
    if dataset.colorinterp[0] != ColorInterp.palette:
        return None
    return np.array([colour[:3] for _, colour in sorted(dataset.colormap(1).items())], dtype=np.uint8)


def _set_levels(sheets: list[GeoTiff], report: Report) -> None:
    """One stretch for all files and bands, so that equal ground looks equal and colours keep their balance."""
    samples = [np.zeros(0)]
    for sheet in sheets[:: math.ceil(len(sheets) / 50)]:
        (top, bottom), (left, right) = sheet.window.toranges()
        width, height = min(SAMPLE_PIXELS, right - left), min(SAMPLE_PIXELS, bottom - top)
        for row in np.linspace(top, bottom - height, SAMPLES_A_SIDE, dtype=int):
            for column in np.linspace(left, right - width, SAMPLES_A_SIDE, dtype=int):
                values, valid = sheet.values(Window(column, row, width, height), width, height)
                samples.append(values[:, valid & values.any(axis=0)].ravel())
    sample = np.concatenate(samples)
    black, white = np.percentile(sample, [1, 99]) if len(sample) else (0, 1)
    if white <= black:
        black, white = 0, 2 * white or 1
    for sheet in sheets:
        sheet.levels = (black, white)
    report.note(f"Values from {black:.5g} to {white:.5g} were stretched from black to white.")
