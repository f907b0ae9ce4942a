from typing import Any

from django.core.management.base import CommandParser

from regions.importers.command import ImportCommand
from regions.importers.report import Report
from regions.models import City


class Command(ImportCommand):
    help = "Import people's ratings of single photos."
    shared_options = ("layer",)

    def add_own_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="NAME", help="a city or reference collection")
        parser.add_argument("path", metavar="FILE", help="id, then a column per category; blanks are missing")

    def run_import(self, **arguments: Any) -> Report:
        from perception.importers.ratings import import_ratings

        return import_ratings(City.objects.named(arguments.pop("name")), **arguments)
