from typing import Any

from django.core.management.base import CommandParser

from regions.importers.command import ImportCommand
from regions.importers.report import Report


class Command(ImportCommand):
    help = "Add a city: a 1 km grid over a box or a boundary, or your own polygons."
    shared_options = ("layer",)

    def add_own_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="CITY", help="a short name for addresses and commands, such as new-york")
        area = parser.add_mutually_exclusive_group(required=True)
        area.add_argument("--bbox", metavar="W,S,E,N", help="write it as --bbox=W,S,E,N")
        area.add_argument("--boundary", metavar="FILE", help="polygons to lay the grid over")
        area.add_argument("--regions", metavar="FILE", help="polygons that are the regions")
        parser.add_argument("--public", action="store_true", help="let anyone see it, without signing in")
        parser.add_argument("--title", default="", help="the name that the map shows")
        parser.add_argument("--cell-metres", type=int, default=1000, help="the side of a grid cell (default: 1000)")
        parser.add_argument("--id-column", help="the column of the regions file that holds their ids")

    def run_import(self, **arguments: Any) -> Report:
        from regions.importers.cities import add_city

        return add_city(**arguments)
