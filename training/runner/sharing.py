"""Spread work over the idle workers as a Celery group. The parts write to a cache, so repeating one is harmless."""

import logging
import time
from contextlib import suppress
from typing import Any

from celery import current_app, group
from django.db.models import QuerySet
from django.utils.module_loading import import_string
from kombu.exceptions import KombuError

from regions.progress import Progress
from training.models import Worker, WorkPart
from training.runner.execute import process_name

logger = logging.getLogger(__name__)

QUEUE = "gpu"


def has_other_workers() -> bool:
    return any(worker.name != process_name() for worker in Worker.objects.serving(QUEUE))


def share_work(handler: str, parts: list[dict[str, Any]], stage: str, progress: Progress) -> None:
    """Call the function at the dotted path ``handler`` with each part's JSON arguments, here or on another worker.

    This process takes parts too, and those of a worker that dies, so it never depends on the others.
    """
    keys = [part.pk for part in WorkPart.objects.bulk_create(WorkPart(handler=handler, arguments=p) for p in parts)]
    waiting = WorkPart.objects.filter(pk__in=keys)
    try:
        with suppress(KombuError):
            offers = [current_app.signature("training.tasks.help_with", [key], queue=QUEUE) for key in keys]
            group(offers).apply_async(retry=False)
        while left := waiting.count():
            progress(stage, len(keys) - left, len(keys))
            # From the end, since the others start at the beginning.
            free = waiting.exclude(worker__in=Worker.objects.live().exclude(name=process_name()).values("name")).last()
            if free is None:
                time.sleep(0.2)
            else:
                _do(waiting.filter(pk=free.pk), claimed_by=free.worker)
    finally:
        waiting.delete()


def help_with(key: int) -> None:
    row = WorkPart.objects.filter(pk=key)
    try:
        _do(row, claimed_by="")
    except Exception:
        # The job's own process tries it next, and reports the failure on the job if it meets it too.
        logger.exception("A shared part failed")
        row.update(worker="")


def _do(row: QuerySet[WorkPart], claimed_by: str) -> None:
    if row.filter(worker=claimed_by).update(worker=process_name()) and (part := row.first()):
        import_string(part.handler)(**part.arguments)
        row.delete()
