"""Imports with GeoPandas, rasterio and one ``objects.create`` a row, in one transaction and with no checks.

Each function yields its number of rows once it has done the bulk work, and then once for each row that it saves.
"""

import hashlib
import time
from collections.abc import Iterator
from io import BytesIO
from itertools import islice, product
from pathlib import Path

import geopandas as gpd
import pandas as pd
import PIL.Image
import rasterio
import rasterio.mask
import shapely
from django.contrib.gis.geos import GEOSGeometry
from django.db import transaction

from perception.models import Category, Rating, Vote
from regions.models import City, Image, Indicator, Observation, Photo, Place, Region

SAMPLE = 1000


def run(kind: str) -> float:
    """Saves a sample of the rows, and returns the seconds that the rest would take. Nothing is kept."""
    with transaction.atomic():
        steps = globals()[kind](City.objects.get(name="grid"))
        rows, looping = next(steps), time.perf_counter()
        done = len(list(islice(steps, SAMPLE)))
        rest = (time.perf_counter() - looping) * (rows - done) / max(done, 1)
        transaction.set_rollback(True)
    return rest


def _save_regions(city: City, cells: gpd.GeoSeries) -> Iterator:
    degrees = cells.to_crs(4326)
    yield len(cells)
    for number, (cell, shape) in enumerate(zip(cells, degrees, strict=True)):
        place = dict(zip(("west", "south", "east", "north"), shape.bounds, strict=True))
        place |= {"lon": shape.centroid.x, "lat": shape.centroid.y, "area_km2": cell.area / 1e6}
        yield Region.objects.create(city=city, code=f"plain{number}", geometry=GEOSGeometry(shape.wkt), **place)


def _cells(city: City, crs: object) -> gpd.GeoDataFrame:
    keys, shapes = zip(*city.regions.values_list("pk", "geometry"), strict=True)
    return gpd.GeoDataFrame({"key": keys}, geometry=shapely.from_wkb([bytes(s.wkb) for s in shapes]), crs=4326).to_crs(
        crs
    )


def _save_values(city: City, count: int, values: Iterator[tuple[int, float]]) -> Iterator:
    series = city.indicators.create(indicator=Indicator.objects.first(), year=1, is_total=True)
    yield count
    for key, value in values:
        yield Observation.objects.create(city_indicator=series, region_id=key, value=value)


def _joined(city: City, path: str) -> gpd.GeoDataFrame:
    table = pd.read_csv(path)
    return gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(table.lon, table.lat), crs=4326).sjoin(
        _cells(city, 4326)
    )


def _save_image(content: bytes) -> Image:
    image, sha256 = PIL.Image.open(BytesIO(content)), hashlib.sha256(b"plain" + content).hexdigest()
    image.load()
    Path("plain").mkdir(exist_ok=True)
    Path("plain", sha256).write_bytes(content)
    return Image.objects.get_or_create(sha256=sha256, width=image.width, height=image.height)[0]


def grid(city: City) -> Iterator:
    boundary = gpd.read_file("boundary.gpkg")
    outline, (west, south, east, north) = boundary.union_all(), map(int, boundary.total_bounds)
    boxes = (
        shapely.box(x, y, x + 1000, y + 1000) for x, y in product(range(west, east, 1000), range(south, north, 1000))
    )
    yield from _save_regions(city, gpd.GeoSeries([box for box in boxes if box.intersects(outline)], crs=boundary.crs))


def regions(city: City) -> Iterator:
    yield from _save_regions(city, gpd.read_file("census.gpkg").geometry)


def raster(city: City) -> Iterator:
    """By whole pixels, where the product counts their parts."""
    with rasterio.open("population.tif") as file:
        cells = _cells(city, file.crs)
        sums = (rasterio.mask.mask(file, [cell], crop=True)[0].sum() for cell in cells.geometry)
        yield from _save_values(city, len(cells), zip(cells.key, sums, strict=True))


def polygons(city: City) -> Iterator:
    tracts = gpd.read_file("shifted.gpkg")
    parts = tracts.assign(density=tracts.gdp / tracts.area).overlay(_cells(city, tracts.crs))
    sums = (parts.density * parts.area).groupby(parts.key).sum()
    yield from _save_values(city, len(sums), sums.items())


def points(city: City) -> Iterator:
    medians = _joined(city, "sales.csv").groupby("key").price.median()
    yield from _save_values(city, len(medians), medians.items())


def places(city: City) -> Iterator:
    rows = _joined(city, "places.csv")
    yield len(rows)
    for row in rows.itertuples():
        yield Place.objects.create(
            city=city, region_id=row.key, name=row.name, category="other", lon=row.lon, lat=row.lat
        )


def districts(city: City) -> Iterator:
    rows = gpd.read_file("wards.gpkg").to_crs(4326)
    yield len(rows)
    for row in rows.itertuples():
        yield city.districts.create(name=f"plain {row.name}", geometry=GEOSGeometry(row.geometry.wkt))


def photos(city: City) -> Iterator:
    rows = _joined(city, "photos.csv")
    yield len(rows)
    for row in rows.itertuples():
        image = _save_image(Path("photos", row.file).read_bytes())
        yield Photo.objects.create(city=city, code=row.file, image=image, region_id=row.key, lon=row.lon, lat=row.lat)


def imagery(city: City) -> Iterator:
    """With no base map."""
    with rasterio.open("imagery.tif") as file:
        cells = _cells(city, file.crs)
        cells = cells[cells.centroid.within(shapely.box(*file.bounds))]
        yield len(cells)
        for row in cells.itertuples():
            pixels, content = rasterio.mask.mask(file, [row.geometry], crop=True)[0], BytesIO()
            PIL.Image.fromarray(pixels.transpose(1, 2, 0)).save(content, "PNG")
            yield Region.objects.filter(pk=row.key).update(satellite=_save_image(content.getvalue()))


def votes(city: City) -> Iterator:
    rows, keys = pd.read_csv("votes.csv"), dict(city.photos.values_list("code", "pk"))
    safety = Category.objects.get(name="safety")
    yield len(rows)
    for row in rows.itertuples():
        sides = {"left_id": keys[row.left_id], "right_id": keys[row.right_id]}
        yield Vote.objects.create(city=city, category=safety, winner=row.winner, ballot=row.Index, **sides)


def ratings(city: City) -> Iterator:
    rows, keys = pd.read_csv("ratings.csv").melt("id"), dict(city.photos.values_list("code", "pk"))
    categories = dict(Category.objects.values_list("name", "pk"))
    Rating.objects.all().delete()
    yield len(rows)
    for row in rows.itertuples():
        yield Rating.objects.create(photo_id=keys[row.id], category_id=categories[row.variable], value=row.value)
