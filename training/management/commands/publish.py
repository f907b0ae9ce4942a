from argparse import ArgumentParser
from typing import Any

from regions.commands import PortalCommand
from regions.models import City
from training.versions.publishing import numbered_version, publish


class Command(PortalCommand):
    help = "Put a model version on a city's map. Publishing an earlier one rolls back."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("city", metavar="CITY")
        parser.add_argument("number", metavar="VERSION", type=int, help="its number: 2 for seattle-v2")
        parser.add_argument("--allow-private", action="store_true", help="although it learnt from a private city")

    def handle(self, *, city: str, number: int, allow_private: bool, **options: Any) -> str:
        version = numbered_version(City.objects.named(city), number)
        publish(version, allow_private)
        return f"{version} is live."
