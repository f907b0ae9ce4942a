"""What a worker does beside its tasks: say that it is alive, and recover the jobs of those that are not."""

import logging
import os
import subprocess
import time
from contextlib import suppress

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
    """Its name and free bytes. The driver is asked, so that no model need be loaded first."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0]
    query = ["nvidia-smi", f"--id={visible}", "--query-gpu=name,memory.free", "--format=csv,noheader,nounits"]
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        name, mebibytes = subprocess.run(query, capture_output=True, text=True, timeout=5).stdout.rsplit(",", 1)
        return name, int(mebibytes) * 2**20
    return f"CPU, {psutil.cpu_count()} cores", psutil.virtual_memory().available


def report_presence(queues: list[str]) -> None:
    device, free = _device()
    facts = {"queues": queues, "device": device, "free_bytes": free, "seen_at": timezone.now()}
    Worker.objects.update_or_create(name=process_name(), defaults=facts)


def keep_watch(queues: list[str]) -> None:
    """Runs for ever, in a thread of the worker."""
    patient_until = next_tidying = 0.0
    last_report = time.time()
    while True:
        try:
            report_presence(queues)
            # After an outage, a long lock or a laptop's sleep, every heartbeat looks old: let the others report first.
            if time.time() - last_report > settings.HEARTBEAT_TIMEOUT / 2:
                patient_until = time.time() + settings.HEARTBEAT_TIMEOUT
            last_report = time.time()
            if last_report > patient_until:
                recover_jobs()
                forget_the_dead()
            if last_report > next_tidying:
                next_tidying = last_report + TIDYING_SECONDS
                tidy_up()
        except DatabaseError as error:
            logger.warning("The worker cannot reach the database: %s", error)
            connection.close()
        except Exception:
            logger.exception("The worker's watch failed")
        time.sleep(min(3, settings.HEARTBEAT_TIMEOUT / 4))
