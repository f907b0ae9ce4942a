"""The six Place Pulse categories, which every site starts with."""

from dataclasses import asdict
from typing import Any

from perception.models import Category
from perception.urbanalign.concepts import PRESETS


def create_presets(using: str = "default", **signal: Any) -> None:
    """Runs after every migration, and leaves rows that exist as they are."""
    for name, quality in PRESETS.items():
        Category.objects.using(using).get_or_create(name=name, defaults={**asdict(quality), "title": name.title()})
