from typing import Any

from django.core.management.base import CommandParser

from regions.importers.command import ImportCommand
from regions.importers.report import Report
from regions.models import City


class Command(ImportCommand):
    help = "Import an indicator's observed values."
    shared_options = ("layer",)

    def add_own_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("city", metavar="CITY")
        parser.add_argument("name", metavar="INDICATOR", help="such as population or house_price, or a new name")
        parser.add_argument("path", metavar="FILE", help="points, polygons, a GeoTIFF, or a table with region_id")
        parser.add_argument("--column", help="the column or band with the values (default: the indicator name)")
        parser.add_argument(
            "--aggregate",
            choices=["sum", "mean", "median", "count"],
            help="how values make up a region; sum and count give a total",
        )
        parser.add_argument("--unit", help="such as USD or people")
        parser.add_argument("--year", type=int, help="the latest year is the one that is modelled")
        parser.add_argument("--source", default="", help="where the values come from, as the map should credit it")

    def run_import(self, **arguments: Any) -> Report:
        from regions.importers.indicators import import_indicator

        return import_indicator(City.objects.named(arguments.pop("city")), **arguments)
