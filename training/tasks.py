"""The Celery tasks. Those of jobs take the id of a row, which holds everything else."""

from typing import Any

from celery import shared_task

from training import interactive
from training.runner import sharing
from training.runner.execute import claim, execute


@shared_task
def run_job(job_id: int) -> None:
    if job := claim(job_id):
        execute(job)


@shared_task
def answer_request(key: str, handler: str, arguments: dict[str, Any]) -> None:
    interactive.answer(key, handler, arguments)


@shared_task
def help_with(part_id: int) -> None:
    sharing.help_with(part_id)
