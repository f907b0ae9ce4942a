"""Bring back jobs whose worker died or whose message was lost. No broker does that promptly."""

import socket
from datetime import timedelta

import psutil
from django.dispatch import Signal
from django.utils import timezone

from training.interactive import forget_uncollected_answers
from training.models import Job, Worker, WorkPart
from training.models.jobs import presumed_dead_before
from training.runner.launch import deliver, requeue

# A job that keeps killing its worker, as one that outgrows the memory does, must not go round for ever.
MAX_LOST_ATTEMPTS = 2


housekeeping = Signal()
"""Sent by each worker every few minutes, for apps that have things to expire."""


def has_exited(process: str) -> bool:
    """Known at once for a process of this machine; one elsewhere is judged by its heartbeat."""
    host, _, pid = process.rpartition(":")
    return host == socket.gethostname() and not psutil.pid_exists(int(pid))


def recover_jobs() -> None:
    cutoff = presumed_dead_before()
    for job in Job.objects.filter(state=Job.State.RUNNING):
        if job.heartbeat_at < cutoff or has_exited(job.worker):
            _recover(job)
    for job in Job.objects.filter(state=Job.State.QUEUED, heartbeat_at__lt=cutoff).order_by("pk"):
        if Job.objects.filter(pk=job.pk, heartbeat_at=job.heartbeat_at).update(heartbeat_at=timezone.now()):
            deliver(job)


def _recover(job: Job) -> None:
    row = Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, attempt=job.attempt)
    if job.cancel_requested:
        row.update(state=Job.State.CANCELLED, finished_at=timezone.now())
    elif job.lost_attempts < MAX_LOST_ATTEMPTS:
        requeue(job, f"The worker {job.worker} stopped. Resuming.", lost_attempts=job.lost_attempts + 1)
    else:
        message = (
            f"Its worker stopped {MAX_LOST_ATTEMPTS + 1} times while running it, which often means too little memory. "
            "Finished work is kept; retry it when that is mended."
        )
        row.update(state=Job.State.FAILED, message=message, finished_at=timezone.now())


def forget_the_dead() -> None:
    for worker in Worker.objects.all():
        if worker.seen_at < presumed_dead_before() or has_exited(worker.name):
            worker.delete()


def tidy_up() -> None:
    WorkPart.objects.filter(created_at__lt=timezone.now() - timedelta(days=7)).delete()
    forget_uncollected_answers()
    housekeeping.send_robust(None)
