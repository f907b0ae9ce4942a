"""The one search box: coordinates, region ids, districts, places and, where it is set up, addresses."""

from dataclasses import dataclass

import shapely

from regions.geometry import read_shapes
from regions.models import City, Region
from urbanportal.search.coordinates import read_positions
from urbanportal.search.geocoder import geocode
from urbanportal.search.names import city_names

LIMIT = 15


@dataclass(frozen=True)
class Hit:
    kind: str
    title: str
    detail: str
    lon: float
    lat: float
    bbox: tuple[float, ...] | None = None
    region: int | None = None
    region_id: str | None = None
    district: int | None = None


def _region_at(city: City, lon: float, lat: float) -> Region | None:
    keys, shapes = read_shapes(city.regions.filter(west__lte=lon, east__gte=lon, south__lte=lat, north__gte=lat))
    holding = keys[shapely.intersects_xy(shapes, lon, lat)]
    return Region.objects.only("code").get(pk=holding[0]) if len(holding) else None


def _point_hit(city: City, kind: str, title: str, lon: float, lat: float, bbox: tuple[float, ...] | None = None) -> Hit:
    if region := _region_at(city, lon, lat):
        return Hit(kind, title, f"In region {region.code}", lon, lat, bbox, region.pk, region.code)
    return Hit(kind, title, f"Outside the regions of {city.title}", lon, lat, bbox)


def _coordinates(city: City, query: str) -> list[Hit]:
    """Where the order of two numbers is open, a reading that lies in the city wins."""
    hits = []
    for lon, lat in read_positions(query):
        title = f"{abs(lat):.5f}° {'NS'[lat < 0]}, {abs(lon):.5f}° {'EW'[lon < 0]}"
        hits.append(_point_hit(city, "coordinates", title, lon, lat))
    return [hit for hit in hits if hit.region] or hits[:1]


def _named(city: City, query: str) -> list[Hit]:
    found = city_names(city).find(query, LIMIT)

    def keys(wanted: str) -> list[int]:
        return [key for kind, key in found if kind == wanted]

    hits = {}
    for region in city.regions.filter(pk__in=keys("region")).defer("geometry"):
        box = (region.west, region.south, region.east, region.north)
        hits["region", region.pk] = Hit(
            "region", region.code, "Region", region.lon, region.lat, box, region.pk, region.code
        )
    for district in city.districts.filter(pk__in=keys("district")):
        lon, lat = district.geometry.point_on_surface.coords
        hits["district", district.pk] = Hit(
            "district", district.name, "District", lon, lat, district.geometry.extent, district=district.pk
        )
    for place in city.places.filter(pk__in=keys("place")).select_related("region").defer("region__geometry"):
        code = place.region.code if place.region else None
        detail = place.get_category_display() + (f", in region {code}" if code else "")
        hits["place", place.pk] = Hit("place", place.name, detail, place.lon, place.lat, None, place.region_id, code)
    return [hits[one] for one in found if one in hits]


def look_up(city: City, query: str) -> list[Hit]:
    """From the city's own data. Something named exactly so comes before the same text read as coordinates."""
    return sorted(_coordinates(city, query) + _named(city, query), key=lambda hit: hit.title != query)


def look_outside(city: City, query: str) -> list[Hit]:
    """Raises UnavailableError when the geocoder cannot be asked now."""
    return [_point_hit(city, "address", one.title, one.lon, one.lat, one.bbox) for one in geocode(city, query)]
