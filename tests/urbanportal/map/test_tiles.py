from io import BytesIO

import numpy as np
import PIL.Image
from django.core.files.base import ContentFile
from rasterio import MemoryFile
from rasterio.transform import from_bounds

RED, GREEN, BLUE = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255)
QUARTER = 40_075_016.686 / 4


def add_mosaic(city, name, bounds, upper, lower):
    pixels = np.repeat(np.array([upper, lower], "uint8").T[:, :, None], 32, axis=1).repeat(64, axis=2)
    with MemoryFile() as file:
        with file.open("GTiff", 64, 64, 4, "EPSG:3857", from_bounds(*bounds, 64, 64), "uint8") as raster:
            raster.write(pixels)
        city.mosaics.create(file=ContentFile(file.read(), name), credit="© Sky")


def test_imagery_lands_in_its_place_with_later_imports_on_top(known, get):
    """Tile 1/1/0 is the north-east quarter of the world: the imagery fills that tile's south-west quarter."""
    add_mosaic(known.city, "first.tif", (0, 0, QUARTER, QUARTER), RED, GREEN)
    add_mosaic(known.city, "second.tif", (QUARTER / 2, 0, QUARTER, QUARTER), (0, 0, 0, 0), BLUE)
    tile = np.array(PIL.Image.open(BytesIO(get("tiles/1/1/0").content)), dtype=int)
    np.testing.assert_allclose(tile[[160, 160, 224, 224], [32, 96, 32, 96]], [RED, RED, GREEN, BLUE], atol=8)
    assert not tile[:127, :, 3].any() and not tile[:, 129:, 3].any()
    assert get().json()["imagery_credits"] == ["© Sky"]


def test_a_tile_beyond_the_world_is_not_found(known, get):
    get("tiles/1/2/0", 404)
    get("tiles/99999999/0/0", 404)
