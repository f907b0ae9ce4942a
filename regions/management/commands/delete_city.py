from typing import Any

from django.core.management.base import CommandParser

from regions.commands import PortalCommand
from regions.errors import UserError
from regions.models import City
from regions.removal import delete_city


class Command(PortalCommand):
    help = "Delete a city or reference collection, with its files, votes and models."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("--yes", action="store_true", help="confirm; it cannot be undone")

    def handle(self, *args: Any, name: str, yes: bool, **options: Any) -> str:
        city = City.objects.named(name)
        if not yes:
            holdings = f"{city.regions.count():,} regions and {city.photos.count():,} photos"
            raise UserError(f"This would delete {name} for good, with its {holdings}. Add --yes to go ahead.")
        delete_city(city)
        return f"Deleted {name}."
