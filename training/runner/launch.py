"""Launch, cancel and retry jobs. Commands, pages and the API all come through here."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any

from celery import current_app
from django.db import transaction
from django.utils import timezone
from kombu.exceptions import KombuError

from regions.errors import UserError
from regions.models import City
from regions.storage import is_upload
from training.models import Job, JobEvent
from training.runner.kinds import job_kind

logger = logging.getLogger(__name__)


def launch(kind_name: str, city: City, values: Mapping[str, Any] | None = None, *, send: bool = True) -> Job:
    """Queue a job. While the same job is already queued or running, that one is returned instead."""
    kind = job_kind(kind_name)
    settings = kind.parse(values or {}).model_dump(mode="json")
    for name in kind.file_settings():
        if settings[name] and not is_upload(settings[name]):
            raise UserError(f"{name}: send the file with the job's form or the job command.")
    with transaction.atomic():
        City.objects.select_for_update().get(pk=city.pk)
        for job in city.jobs.filter(kind=kind_name, state__in=Job.ACTIVE, cancel_requested=False):
            if job.settings == settings:
                return job
        job = Job.objects.create(kind=kind_name, city=city, settings=settings, queue=kind.queue)
        if send:
            transaction.on_commit(partial(deliver, job))
    return job


def deliver(job: Job) -> None:
    """A message that is lost does no harm: workers send again what has waited too long."""
    try:
        current_app.send_task("training.tasks.run_job", [job.pk], queue=job.queue, retry=False)
    except KombuError:
        logger.warning("The broker is unreachable; job %s will be sent when it is back.", job.pk)


def requeue(job: Job, reason: str, **changes: Any) -> None:
    """Put the job back in its queue, unless someone else has changed its state meanwhile."""
    unchanged = Job.objects.filter(pk=job.pk, state=job.state, attempt=job.attempt)
    fresh = {"message": "", "stage": "", "done": 0, "total": 0, "seconds_left": None, "finished_at": None}
    with transaction.atomic():
        if unchanged.update(state=Job.State.QUEUED, heartbeat_at=timezone.now(), **fresh, **changes):
            JobEvent.objects.create(job=job, text=reason)
            transaction.on_commit(partial(deliver, job))


def cancel(job: Job) -> None:
    """A running job stops at its next progress report."""
    row = Job.objects.filter(pk=job.pk)
    row.filter(state=Job.State.QUEUED).update(state=Job.State.CANCELLED, finished_at=timezone.now())
    row.filter(state=Job.State.RUNNING).update(cancel_requested=True)


def retry(job: Job) -> None:
    """Run the same row again, so that it finds its checkpoints."""
    if job.state not in (Job.State.FAILED, Job.State.CANCELLED):
        raise UserError("Only a failed or cancelled job can be retried.")
    requeue(job, "Retrying.", cancel_requested=False, lost_attempts=0)
