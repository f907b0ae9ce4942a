from typing import Any

from django.core.management.base import CommandParser

from regions.commands import PortalCommand
from regions.errors import UserError
from regions.models import City
from regions.removal import undo_import


class Command(PortalCommand):
    help = "List a city's imports, or remove what one of them added."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="NAME", help="a city or a reference collection")
        parser.add_argument("number", metavar="NUMBER", type=int, nargs="?", help="leave it out to see the list")

    def handle(self, *args: Any, name: str, number: int | None, **options: Any) -> str:
        imports = City.objects.named(name).imports.order_by("pk")
        if number is None:
            summaries = [(row, row.report.get("text", str(row)).partition("\n")[0]) for row in imports]
            return "\n".join(f"{row.pk:>5}  {row.created_at:%Y-%m-%d %H:%M}  {summary}" for row, summary in summaries)
        record = imports.filter(pk=number).first()
        if record is None:
            raise UserError(f"{name} has no import number {number}. Leave the number out to see the list.")
        undo_import(record)
        return f"Removed the {record}."
