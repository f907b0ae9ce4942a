import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from regions.commands import PortalCommand, terminal_progress
from regions.errors import UserError
from regions.models import City
from regions.storage import store_upload
from training.models import Job
from training.runner.execute import claim, execute
from training.runner.kinds import JobKind, job_kind, kind_names
from training.runner.launch import launch
from training.runner.recovery import recover_jobs


def parse_assignments(kind: JobKind, assignments: list[str]) -> dict[str, str]:
    values = {}
    for assignment in assignments:
        key, equals, values[key] = assignment.partition("=")
        if not equals:
            raise UserError(f"Write --set {key}=VALUE.")
    kind.parse(values)
    for key in kind.file_settings():
        if values.get(key):
            path = Path(values[key]).expanduser()
            if not path.is_file():
                raise UserError(f"{key}: there is no file {path}.")
            with path.open("rb") as content:
                values[key] = store_upload(path.name, content)
    return values


class Command(PortalCommand):
    help = "Run a job here and now, or queue it for the workers. Without NAME, list the kind's settings."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", metavar="KIND", help=", ".join(kind_names()))
        parser.add_argument("name", metavar="NAME", nargs="?", help="a city or a reference collection")
        parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", dest="assignments")
        parser.add_argument("--queue", action="store_true", help="leave it to a worker")

    def handle(self, *, kind: str, name: str | None, assignments: list[str], queue: bool, **options: Any) -> str:
        if name is None:
            return self.describe(job_kind(kind))
        city = City.objects.named(name)
        job = launch(kind, city, parse_assignments(job_kind(kind), assignments), send=queue)
        if queue:
            return f"Job {job.pk} is {job.state}. Follow it at {job.get_absolute_url()}"
        with terminal_progress() as progress:
            # Where the same job is already running, wait for it, and take it over if its process dies.
            while job.is_active:
                if claimed := claim(job.pk):
                    job = execute(claimed, progress, print)
                    break
                progress(f"Waiting for job {job.pk}, which does the same", job.done, job.total)
                time.sleep(0.5)
                recover_jobs()
                job.refresh_from_db()
        if job.state != Job.State.DONE:
            raise UserError(job.message)
        return job.message

    def describe(self, kind: JobKind) -> str:
        fields = kind.settings.model_fields.items()
        lines = [f"  {key}={'' if f.is_required() else f.default}\n      {f.description or ''}" for key, f in fields]
        return "\n".join([kind.description, "Name a city to run it. Its settings, with their defaults:", *lines])
