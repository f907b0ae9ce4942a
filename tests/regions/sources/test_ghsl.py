import numpy as np
import pyproj
import pytest
import shapely

from regions.geometry import read_shapes
from regions.sources.ghsl import mollweide_box, tiles
from tests.regions.sources.fixtures import new_city

TO_MOLLWEIDE = pyproj.Transformer.from_crs(4326, "ESRI:54009", always_xy=True).transform


@pytest.mark.parametrize(
    ("lon", "lat", "tile"),
    [(2.35, 48.86, "R4_C19"), (-9.14, 38.72, "R5_C18"), (-118.24, 34.05, "R5_C8"), (74.87, 32.1, "R6_C25")],
    ids=["Paris", "Lisbon", "Los Angeles", "Narowal"],
)
def test_cities_lie_in_the_tiles_that_the_publisher_names(lon, lat, tile):
    assert tiles(mollweide_box((lon, lat, lon + 0.01, lat + 0.01))) == [tile]


def test_a_city_on_the_edge_of_two_tiles_gets_the_people_of_both(db, open_data, run_job):
    city = new_city((-0.52, 44.83, -0.49, 44.84))
    edge, north = -41_000, 100 * round(TO_MOLLWEIDE(-0.5, 44.835)[1] / 100) + 3000
    open_data.add_people("R4_C18", edge - 5000, north, np.full((60, 50), 10))
    open_data.add_people("R4_C19", edge, north, np.full((60, 50), 30))
    run_job("fetch", city, sources="ghsl")

    series = city.indicators.get()
    assert (series.indicator.name, series.year, series.unit, series.is_total) == ("population", 2020, "people", True)
    assert "CC BY 4.0" in series.source
    shapes = shapely.transform(read_shapes(city.regions.all())[1], TO_MOLLWEIDE, interleaved=False)
    in_east = shapely.area(shapely.intersection(shapes, shapely.box(edge, 0, 0, 9e6)))
    expected = (10 * shapely.area(shapes) + 20 * in_east) / 100**2
    assert expected.max() > 2 * expected.min()
    values = series.observations.order_by("region_id").values_list("value", flat=True)
    assert list(values) == pytest.approx(expected, rel=1e-4)


def test_open_sea_is_explained_and_never_stored_as_zero(lyon, open_data, run_job):
    assert "no land here" in run_job("fetch", lyon, sources="ghsl").message
    x, y = (100 * round(edge / 100) for edge in TO_MOLLWEIDE(4.83, 45.75))
    open_data.add_people("R4_C19", x - 5000, y + 5000, np.full((100, 100), -200))
    assert "no land here" in run_job("fetch", lyon, sources="ghsl").message
    assert not lyon.indicators.exists()


def test_a_download_that_is_cut_off_or_no_zip_is_fetched_again(lyon, open_data, run_job):
    open_data.fill((lyon.west, lyon.south, lyon.east, lyon.north))
    open_data.api.faults["/ghsl"] = iter([(200, b"PK", {"Content-Length": 5000}), (200, b"<html>Maintenance", {})])
    assert "no zipped GeoTIFF" in run_job("fetch", lyon, sources="ghsl", expect="failed").message
    run_job("fetch", lyon, sources="ghsl")
    assert lyon.indicators.get().observations.count() == lyon.regions.count()
