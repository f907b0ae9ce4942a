"""The Celery tasks. Each takes the id of a row, which holds everything else."""

from celery import shared_task

from training import interactive
from training.runner import sharing
from training.runner.execute import claim, execute


@shared_task
def run_job(job_id: int) -> None:
    if job := claim(job_id):
        execute(job)


@shared_task
def answer_request(request_id: str) -> None:
    interactive.answer(request_id)


@shared_task
def help_with(part_id: int) -> None:
    sharing.help_with(part_id)
