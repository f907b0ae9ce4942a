"""Open GeoTIFFs, and nothing that they point to."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import affine
import numpy as np
import rasterio
import shapely
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window
from shapely.affinity import affine_transform

from regions.errors import UserError
from regions.importers import limits
from regions.importers.china import Coordinates
from regions.importers.crs import System, coordinate_system
from regions.importers.features import to_wgs84

GEOTIFFS = {".tif", ".tiff", ".geotiff", ".cog"}
# A side file (.ovr, .msk, .aux.xml) may be in any format, also one that names other paths and addresses.
SETTINGS = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_PAM_ENABLED": "NO", "GDAL_CACHEMAX": 256 * 2**20}


@dataclass
class PixelGrid:
    """Where on Earth the pixels of an image lie."""

    system: System
    transform: affine.Affine
    width: int
    height: int

    def pixels(self, lon: np.ndarray, lat: np.ndarray) -> Coordinates:
        """Columns and rows."""
        return ~self.transform @ self.system.from_lon_lat(lon, lat)

    def in_pixels(self, shapes: np.ndarray) -> np.ndarray:
        return shapely.transform(
            self.system.from_wgs84(shapes), lambda x, y: ~self.transform @ (x, y), interleaved=False
        )

    def window(self, columns: np.ndarray, rows: np.ndarray, margin: int = 0) -> Window | None:
        """The whole pixels of the image around these positions, if there are any."""
        if not np.isfinite([columns, rows]).all():
            return None
        left, top = (max(int(np.floor(values.min())) - margin, 0) for values in (columns, rows))
        right = min(int(np.ceil(columns.max())) + margin, self.width)
        bottom = min(int(np.ceil(rows.max())) + margin, self.height)
        return Window(left, top, right - left, bottom - top) if left < right and top < bottom else None

    def window_over(self, bounds: np.ndarray) -> Window | None:
        outline = self.in_pixels(np.array([shapely.box(*bounds)]))
        return self.window(*shapely.get_coordinates(outline).T)

    def outline(self, window: Window) -> shapely.Geometry:
        """In WGS 84."""
        (top, bottom), (left, right) = window.toranges()
        box = shapely.segmentize(shapely.box(left, top, right, bottom), max(window.width, window.height) / 8)
        x, y = shapely.get_coordinates(affine_transform(box, self.transform.to_shapely())).T
        return shapely.polygons(np.column_stack(self.system.to_lon_lat(x, y)))


@contextmanager
def open_geotiff(path: Path) -> Iterator[rasterio.DatasetReader]:
    try:
        with rasterio.Env(**SETTINGS), warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            with rasterio.open(path, driver="GTiff") as dataset:
                if dataset.tags(ns="OVERVIEWS"):
                    raise UserError(f"{path.name} refers to another file for its overviews. Save it again without.")
                rows, columns = dataset.block_shapes[0]
                advice = "Save it as a tiled or cloud-optimised GeoTIFF."
                pixels = rows * columns * dataset.count
                limits.check_limit(pixels, limits.MAX_BLOCK_PIXELS, f"{path.name} has blocks of", "pixels", advice)
                yield dataset
    except RasterioError:
        raise UserError(f"{path.name} is damaged, or is not a GeoTIFF.") from None


def pixel_grid(dataset: rasterio.DatasetReader, path: Path, crs: str | None) -> PixelGrid | None:
    """None for a plain TIFF. A world file (.tfw) beside the image counts."""
    transform = dataset.transform
    if transform.is_identity:
        world_file = path.with_suffix(".tfw")
        if not world_file.is_file():
            return None
        try:
            transform = affine.loadsw(world_file.read_text())
        except ValueError:
            raise UserError(f"{world_file.name} is not a world file of six numbers.") from None
    if transform.is_degenerate:
        return None
    centre = shapely.points([transform @ (dataset.width / 2, dataset.height / 2)])
    to_wgs84(centre, path.name, crs, dataset.crs)
    return PixelGrid(coordinate_system(crs, dataset.crs), transform, dataset.width, dataset.height)


def check_pixels(windows: list[Window], source: str) -> None:
    pixels = sum(window.width * window.height for window in windows)
    advice = "Resample it to a coarser resolution."
    limits.check_limit(pixels, limits.MAX_RASTER_PIXELS, f"Over the city, {source} has", "pixels", advice)
