"""Cut a city's own imagery into web map tiles."""

from functools import lru_cache

import numpy as np
import PIL.Image

from regions.models import City
from regions.storage import local_copy

SIDE = 256
HALF_WORLD = 20037508.342789244


@lru_cache(maxsize=4096)
def _bounds(name: str) -> tuple[float, float, float, float]:
    import rasterio

    with rasterio.open(local_copy(name)) as mosaic:
        return tuple(mosaic.bounds)


def imagery_tile(city: City, zoom: int, x: int, y: int) -> PIL.Image.Image:
    """RGBA, clear where there is no imagery. Later imports lie on top."""
    import rasterio
    from rasterio.enums import Resampling

    pixel = 2 * HALF_WORLD / 2**zoom / SIDE
    west, north = x * SIDE * pixel - HALF_WORLD, HALF_WORLD - y * SIDE * pixel
    tile = PIL.Image.new("RGBA", (SIDE, SIDE))
    for name in city.mosaics.order_by("pk").values_list("file", flat=True):
        left, bottom, right, top = _bounds(name)
        x0, x1 = np.clip(np.ceil((left - west) / pixel), 0, SIDE), np.clip((right - west) // pixel, 0, SIDE)
        y0, y1 = np.clip(np.ceil((north - top) / pixel), 0, SIDE), np.clip((north - bottom) // pixel, 0, SIDE)
        if x0 >= x1 or y0 >= y1:
            continue
        with rasterio.open(local_copy(name)) as mosaic:
            window = mosaic.window(west + x0 * pixel, north - y1 * pixel, west + x1 * pixel, north - y0 * pixel)
            bands = mosaic.read(window=window, out_shape=(int(y1 - y0), int(x1 - x0)), resampling=Resampling.bilinear)
        tile.alpha_composite(PIL.Image.fromarray(np.dstack(bands)), (int(x0), int(y0)))
    return tile
