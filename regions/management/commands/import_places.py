from typing import Any

from django.core.management.base import CommandParser

from regions.importers.command import ImportCommand
from regions.importers.report import Report
from regions.models import City


class Command(ImportCommand):
    help = "Import places, group them into 14 categories and count them into the poi indicator."
    shared_options = ("layer", "credit")

    def add_own_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("city", metavar="CITY")
        parser.add_argument("path", metavar="FILE", help="points, or an OpenStreetMap extract (.osm or .osm.pbf)")
        parser.add_argument("--column", help="the column that holds their kind or category")

    def run_import(self, **arguments: Any) -> Report:
        from regions.importers.places import import_places

        return import_places(City.objects.named(arguments.pop("city")), **arguments)
