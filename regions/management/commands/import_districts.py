from typing import Any

from django.core.management.base import CommandParser

from regions.importers.command import ImportCommand
from regions.importers.report import Report
from regions.models import City


class Command(ImportCommand):
    help = "Import the named areas that a city's figures are summed up by."
    shared_options = ("layer",)

    def add_own_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("city", metavar="CITY")
        parser.add_argument("path", metavar="FILE", help="polygons")
        parser.add_argument("--column", help="the column that holds their names")

    def run_import(self, **arguments: Any) -> Report:
        from regions.importers.districts import import_districts

        return import_districts(City.objects.named(arguments.pop("city")), **arguments)
