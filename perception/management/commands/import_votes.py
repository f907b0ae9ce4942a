from typing import Any

from django.core.management.base import CommandParser

from regions.importers.command import ImportCommand
from regions.importers.report import Report
from regions.models import City


class Command(ImportCommand):
    help = "Import people's votes on pairs of photos."
    shared_options = ("layer",)

    def add_own_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="NAME", help="a city or reference collection")
        parser.add_argument("path", metavar="FILE", help="left_id, right_id, winner, category, and voter_id if known")
        parser.add_argument("--category", help="for a file that has no category column")

    def run_import(self, **arguments: Any) -> Report:
        from perception.importers.votes import import_votes

        return import_votes(City.objects.named(arguments.pop("name")), **arguments)
