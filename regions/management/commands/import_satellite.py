from typing import Any

from django.core.management.base import CommandParser

from regions.importers.command import ImportCommand
from regions.importers.report import Report
from regions.models import City


class Command(ImportCommand):
    help = "Give a city's regions their overhead images."
    shared_options = ("credit",)

    def add_own_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("city", metavar="CITY")
        kinds = "GeoTIFFs, z/x/y tiles, MBTiles or images named by region id: a file, a folder or a zip"
        parser.add_argument("path", metavar="PATH", help=kinds)
        parser.add_argument("--bands", type=int, nargs=3, metavar=("R", "G", "B"), help="band numbers, from 1")

    def run_import(self, **arguments: Any) -> Report:
        from regions.importers.satellite import import_satellite

        return import_satellite(City.objects.named(arguments.pop("city")), **arguments)
