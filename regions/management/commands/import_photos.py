from typing import Any

from django.core.management.base import CommandParser

from regions.importers.command import ImportCommand
from regions.importers.report import Report
from regions.models import City


class Command(ImportCommand):
    help = "Import street photos, placed by their EXIF or by a table."
    shared_options = ("credit",)

    def add_own_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="NAME", help="a city or a reference collection")
        parser.add_argument("path", metavar="PATH", help="a folder or zip of JPEG, PNG, WebP or HEIC files")
        columns = "file, and any of lat, lon, heading, date, credit, licence, link and caption"
        parser.add_argument("--table", metavar="CSV", help=f"a table with the columns {columns}")
        parser.add_argument("--reference", action="store_true", help="make NAME a private collection with no map")

    def run_import(self, **arguments: Any) -> Report:
        from regions.importers.photos import import_photos, reference_collection

        find = reference_collection if arguments.pop("reference") else City.objects.named
        return import_photos(find(arguments.pop("name")), **arguments)
