"""Fetch one source of the catalogue into a city."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from regions.models import City
from regions.progress import Progress
from regions.sources.ghsl import Ghsl, fetch_population
from regions.sources.mapillary import Mapillary
from regions.sources.overpass import Overpass, fetch_places
from regions.sources.panoramax import Panoramax
from regions.sources.sentinel import EarthSearch, fetch_imagery
from regions.sources.service import Service
from regions.sources.street_photos import fetch_photos


def fetch_source(name: str, city: City, folder: Path, progress: Progress, *, photos_per_region: int, year: int) -> str:
    """Returns the import's report. Downloads stay in ``folder``, where another call finds them."""
    photos = partial(fetch_photos, per_region=photos_per_region)
    fetchers: dict[str, tuple[type[Service], Callable[..., str]]] = {
        "sentinel": (EarthSearch, partial(fetch_imagery, year=year)),
        "ghsl": (Ghsl, fetch_population),
        "osm": (Overpass, fetch_places),
        "panoramax": (Panoramax, photos),
        "mapillary": (Mapillary, photos),
    }
    connect, fetch = fetchers[name]
    with connect(folder / name, progress) as service:
        return fetch(city, service)
