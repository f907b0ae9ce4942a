import numpy as np

from regions.models import City, Image, Photo
from regions.photo_points import PhotoPoints


def test_a_box_holds_the_photos_that_the_database_finds_in_it(db):
    city, image, rng = (
        City.objects.create(name="ely"),
        Image.objects.create(pk="0", width=1, height=1),
        np.random.default_rng(0),
    )
    # Whole degrees, so that many lie on a box's edge.
    places = [*rng.integers(-5, 5, (200, 2)).tolist(), (None, None)]
    Photo.objects.bulk_create(
        Photo(city=city, code=number, image=image, lon=lon, lat=lat) for number, (lon, lat) in enumerate(places)
    )
    points = PhotoPoints(city)
    assert len(points.keys) == len(places)
    for west, south, east, north in rng.integers(-6, 6, (60, 4)).tolist():
        rows, found = points.inside(west, south, east, north)
        inside = city.photos.filter(lon__range=(west, east), lat__range=(south, north)).order_by("pk")
        assert sorted(zip(points.keys[rows], *found.T, strict=True)) == list(inside.values_list("pk", "lon", "lat"))
