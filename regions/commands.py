"""What all commands share: a progress bar, and one plain message for a user's mistake."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from rich import progress as bars
from rich.console import Console

from regions.errors import UserError
from regions.progress import Progress


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    """A live bar on a terminal; elsewhere, a line for each stage and each tenth of it."""
    console = Console(stderr=True, markup=False, highlight=False)
    columns = (bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.MofNCompleteColumn())
    bar = bars.Progress(*columns, bars.TimeRemainingColumn(), console=console, transient=True)
    task = bar.add_task("Starting", total=None)
    last = ("", 0)

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal last
        step = (stage, 10 * done // total if total > 500 else 0)
        if stage != last[0]:
            bar.reset(task)
        if step != last and not console.is_terminal:
            console.print(f"{stage}: {done:,} of {total:,}" if total > 500 else stage)
        last = step
        bar.update(task, description=stage, completed=done, total=total or None)

    if console.is_terminal:
        with bar:
            yield progress
    else:
        yield progress


class PortalCommand(BaseCommand):
    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except UserError as error:
            raise CommandError(error) from error
