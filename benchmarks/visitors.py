"""Signed-in planners, and the requests that the pages make for them."""

from dataclasses import dataclass

import numpy as np

from benchmarks.large_city import NAME, PICTURED

CITY = f"/api/cities/{NAME}"
# A window of 1280 × 800 at zoom 14, in degrees.
WINDOW = np.array([0.11, 0.053])
SUBJECTS = ["warehouses", "tall trees", "a marina", "detached houses", "a motorway", "a playground", "parked cars"]
SETTINGS = ["beside a railway", "on a hill", "in the rain", "near a river", "at a crossroads", "behind a fence"]


def sign_in(count: int, is_staff: bool = False) -> list[dict[str, str]]:
    """Each one's cookies. Call it on the site."""
    from django.contrib.auth.models import User
    from django.test import Client

    cookies = []
    for number in range(count):
        client = Client()
        client.force_login(User.objects.get_or_create(username=f"{is_staff}-{number}", is_staff=is_staff)[0])
        cookies.append({"sessionid": client.cookies["sessionid"].value})
    return cookies


@dataclass
class Wanderer:
    """Picks requests at random, so that no answer is asked for twice."""

    regions: int
    photos: int
    bbox: list[float]
    rng: np.random.Generator

    def region(self) -> int:
        return int(self.rng.integers(self.regions)) + 1

    def pictured_region(self) -> int:
        return (self.region() - 1) // PICTURED * PICTURED + 1

    def window(self) -> list[float]:
        centre = self.rng.uniform(self.bbox[:2], self.bbox[2:])
        return [*(centre - WINDOW / 2).tolist(), *(centre + WINDOW / 2).tolist()]

    def pair(self) -> list[str]:
        return [f"p{number}" for number in self.rng.choice(self.photos, 2, replace=False)]

    def phrase(self) -> str:
        return f"{self.rng.choice(SUBJECTS)} {self.rng.choice(SETTINGS)}"

    def name(self) -> str:
        return f"cafe {str(self.region())[:3]}"

    def panel_url(self) -> str:
        return f"{CITY}/map/regions/{self.region()}"

    def similar_url(self) -> str:
        return f"{CITY}/regions/{self.region()}/similar"

    def points_url(self) -> str:
        return f"{CITY}/map/photos?layer=perception:safety&bbox={','.join(map(str, self.window()))}"

    def comparison_url(self) -> str:
        return "/api/compare?city={}&category=safety&left={}&right={}".format(NAME, *self.pair())

    def name_url(self) -> str:
        return f"{CITY}/search?q={self.name()}"

    def words_url(self) -> str:
        return f"{CITY}/search/words?q={self.phrase()}"

    def shortlist_url(self) -> str:
        top, bottom = self.rng.integers(5, 30, 2)
        return f"{CITY}/map/shortlist?where=predicted:population,top,{top}&where=perception:safety,bottom,{bottom}"

    def districts_url(self) -> str:
        return f"{CITY}/map/districts?layer=predicted:population"

    def area_url(self) -> str:
        west, south, east, north = self.window()
        return f"{CITY}/map/area?corners={west},{south},{east},{south},{east},{north}"


def wanderer(seed: int) -> Wanderer:
    """Call it on the site."""
    from regions.models import City

    city = City.objects.get(name=NAME)
    bbox = [city.west, city.south, city.east, city.north]
    return Wanderer(city.regions.count(), city.photos.count(), bbox, np.random.default_rng(seed))
