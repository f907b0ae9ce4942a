"""What a worker does beside its tasks: say that it is alive, and recover the jobs of those that are not."""

import logging
import sys
import time

import psutil
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from training.models import Worker
from training.runner.execute import process_name
from training.runner.recovery import forget_the_dead, recover_jobs, tidy_up

logger = logging.getLogger(__name__)

TIDYING_SECONDS = 300


def _device() -> tuple[str, int]:
    """Its name and free bytes. A GPU shows once a model has been put on it."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if hasattr(cuda, "is_initialized") and cuda is not None and cuda.is_initialized():
        return cuda.get_device_name(), cuda.mem_get_info()[0]
    return f"CPU, {psutil.cpu_count()} cores", psutil.virtual_memory().available


def report_presence(queues: list[str]) -> None:
    device, free = _device()
    facts = {"queues": queues, "device": device, "free_bytes": free, "seen_at": timezone.now()}
    Worker.objects.update_or_create(name=process_name(), defaults=facts)


def keep_watch(queues: list[str]) -> None:
    """Runs for ever, in a thread of the worker."""
    # After an outage of the database every heartbeat looks old, so the others get time to report first.
    patient_until = next_tidying = 0.0
    while True:
        try:
            report_presence(queues)
            if time.monotonic() > patient_until:
                recover_jobs()
                forget_the_dead()
            if time.monotonic() > next_tidying:
                next_tidying = time.monotonic() + TIDYING_SECONDS
                tidy_up()
        except DatabaseError as error:
            logger.warning("The worker cannot reach the database: %s", error)
            connection.close()
            patient_until = time.monotonic() + settings.HEARTBEAT_TIMEOUT
        time.sleep(min(3, settings.HEARTBEAT_TIMEOUT / 4))
