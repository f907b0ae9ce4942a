"""What the import commands share. They load their importer only when they run, so that --help is quick."""

from typing import Any

from django.core.management.base import CommandParser

from regions.commands import PortalCommand, terminal_progress
from regions.importers.report import Report

OPTIONS: dict[str, dict[str, Any]] = {
    "crs": {"help": "the CRS of the input, which overrides what it declares: EPSG:2926, BD-09, GCJ-02, LAT-LON, ..."},
    "replace": {"action": "store_true", "help": "let this input take the place of what is already there"},
    "layer": {"help": "the layer or sheet to read, where the file has several"},
    "credit": {"default": "", "help": "who to credit, and under which licence; shown wherever the data is"},
}


class ImportCommand(PortalCommand):
    shared_options: tuple[str, ...] = ()

    def add_own_arguments(self, parser: CommandParser) -> None:
        raise NotImplementedError

    def run_import(self, **arguments: Any) -> Report:
        """Gets the command's arguments, named as the importer's, and ``progress``."""
        raise NotImplementedError

    def add_arguments(self, parser: CommandParser) -> None:
        self.django_options = {action.dest for action in parser._actions} | {*self.base_stealth_options, "skip_checks"}
        self.add_own_arguments(parser)
        for name in (*self.shared_options, "crs", "replace"):
            parser.add_argument(f"--{name}", **OPTIONS[name])

    def handle(self, *args: Any, **options: Any) -> str:
        arguments = {name: value for name, value in options.items() if name not in self.django_options}
        with terminal_progress() as progress:
            return str(self.run_import(**arguments, progress=progress))
