"""Rows that every site starts with."""

from typing import Any

from django.contrib.auth.models import Group

from regions.access import RESEARCHERS
from regions.models import Indicator

INDICATORS = [
    ("house_price", "House price", "", False),
    ("population", "Population", "people", True),
    ("gdp", "GDP", "", True),
    ("carbon", "Carbon emissions", "t", True),
    ("night_light", "Night light", "", False),
    ("poi", "Points of interest", "places", True),
]


def create_presets(using: str = "default", **signal: Any) -> None:
    """Runs after every migration, and leaves rows that exist as they are."""
    Group.objects.using(using).get_or_create(name=RESEARCHERS)
    for name, title, unit, is_total in INDICATORS:
        defaults = {"title": title, "default_unit": unit, "default_is_total": is_total}
        Indicator.objects.using(using).get_or_create(name=name, defaults=defaults)
