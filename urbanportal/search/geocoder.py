"""Addresses from a Nominatim server, within the usage policy of OpenStreetMap's own.

That means at most one request a second from the whole site, a User-Agent that names it, answers kept, and credit given.
"""

import hashlib
import logging
import math
import time
from datetime import timedelta

import httpx
from django.conf import settings
from django.utils import timezone
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from regions.errors import UnavailableError
from regions.models import City
from urbanportal.search.models import GeocoderAnswer, GeocoderTurn

logger = logging.getLogger(__name__)

CREDIT = "Addresses © OpenStreetMap contributors, ODbL"
LIMIT = 5
TIMEOUT = 5
PAUSE = timedelta(seconds=1)
PAUSE_WHEN_REFUSED = timedelta(minutes=1)
KEPT_FOR = timedelta(days=30)


class Address(BaseModel):
    title: str = Field(alias="display_name")
    lon: float = Field(ge=-180, le=180)
    lat: float = Field(ge=-90, le=90)
    boundingbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None

    @property
    def bbox(self) -> tuple[float, ...] | None:
        if not self.boundingbox:
            return None
        south, north, west, east = self.boundingbox
        return west, south, east, north


ADDRESSES = TypeAdapter(list[Address])


def _view_box(city: City) -> dict[str, str]:
    """Rounded outwards to tenths of a degree, so that the server does not learn a study area's outline."""
    if city.west is None or city.south is None or city.east is None or city.north is None or city.west > city.east:
        return {}
    tenths = (
        math.floor(10 * city.west),
        math.floor(10 * city.south),
        *map(math.ceil, (10 * city.east, 10 * city.north)),
    )
    return {"viewbox": ",".join(str(side / 10) for side in tenths), "bounded": "1"}


def _take_turn() -> None:
    """Waits for one pause at most. The turn is held while the request runs, so that no two overlap."""
    GeocoderTurn.objects.get_or_create(pk=1, defaults={"free_at": timezone.now()})
    for wait in (0, PAUSE.total_seconds()):
        time.sleep(wait)
        now = timezone.now()
        if GeocoderTurn.objects.filter(free_at__lte=now).update(free_at=now + timedelta(seconds=4 * TIMEOUT)):
            return
    raise UnavailableError("The address service is busy. Try again in a moment.")


def _ask(url: httpx.URL) -> list[Address]:
    agent = "UrbanPortal/1" + (f" (+{settings.SITE_URL})" if settings.SITE_URL else "")
    pause = PAUSE
    _take_turn()
    try:
        response = httpx.get(url, headers={"User-Agent": agent}, timeout=TIMEOUT)
        if response.status_code in (403, 429):
            pause = PAUSE_WHEN_REFUSED
        return ADDRESSES.validate_json(response.raise_for_status().content)[:LIMIT]
    except (httpx.HTTPError, ValidationError) as error:
        # The error's own text holds the address, which may hold a key.
        cause = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
        logger.warning("The geocoder failed: %s", cause)
        raise UnavailableError("The address service did not answer. Try again later.") from None
    finally:
        GeocoderTurn.objects.update(free_at=timezone.now() + pause)


def geocode(city: City, query: str) -> list[Address]:
    server = httpx.URL(settings.GEOCODER_URL)
    url = server.copy_with(path=server.path.rstrip("/").removesuffix("/search") + "/search").copy_merge_params(
        {"q": " ".join(query.lower().split()), "format": "json", "limit": LIMIT, **_view_box(city)}
    )
    question = hashlib.sha256(str(url).encode()).hexdigest()
    oldest = timezone.now() - KEPT_FOR
    if known := GeocoderAnswer.objects.filter(question=question, asked_at__gte=oldest).first():
        return ADDRESSES.validate_json(known.answer)
    addresses = _ask(url)
    GeocoderAnswer.objects.filter(asked_at__lt=oldest).delete()
    answer = ADDRESSES.dump_json(addresses, by_alias=True).decode()
    GeocoderAnswer.objects.update_or_create(question=question, defaults={"answer": answer})
    return addresses
