"""Ask a worker with warm models a question from a page, without waiting behind training."""

import logging
import threading
import time
from typing import Any

from celery import current_app
from django.utils.module_loading import import_string
from kombu.exceptions import KombuError

from regions.errors import UnavailableError, UserError
from training.models import ModelRequest, Worker

logger = logging.getLogger(__name__)

QUEUE = "interactive"
BUSY = "The model is busy or still loading. Try again in a minute."
POLL_SECONDS = 0.02
# Each waiting page holds a database connection, and the rest of the site needs some too.
_waiting = threading.BoundedSemaphore(12)


def ask(handler: str, /, *, timeout: float = 60, **arguments: Any) -> Any:
    """Call the function at the dotted path ``handler`` on a worker. Arguments and result are JSON.

    Raises the handler's UserError, or UnavailableError when no worker answers.
    """
    if not Worker.objects.serving(QUEUE):
        raise UnavailableError("This needs a model, and no worker is running. Ask an admin to start one.")
    if not _waiting.acquire(blocking=False):
        raise UnavailableError(BUSY)
    try:
        outcome = _await_outcome(handler, arguments, timeout)
    finally:
        _waiting.release()
    if "result" in outcome:
        return outcome["result"]
    raise (UserError if outcome["expected"] else UnavailableError)(outcome["error"])


def _await_outcome(handler: str, arguments: dict[str, Any], timeout: float) -> dict[str, Any]:
    request = ModelRequest.objects.create(handler=handler, arguments=arguments)
    row = ModelRequest.objects.filter(pk=request.pk)
    deadline = time.monotonic() + timeout
    try:
        current_app.signature("training.tasks.answer_request", [str(request.pk)]).apply_async(queue=QUEUE, retry=False)
        while (outcome := row.values_list("outcome", flat=True).first()) is None:
            if time.monotonic() > deadline:
                raise UnavailableError(BUSY)
            time.sleep(POLL_SECONDS)
    except KombuError:
        raise UnavailableError("The workers cannot be reached. Try again in a minute.") from None
    finally:
        row.delete()
    return outcome


def answer(request_id: str) -> None:
    row = ModelRequest.objects.filter(pk=request_id)
    request = row.first()
    if request is None:
        return  # The page has stopped waiting.
    try:
        outcome = {"result": import_string(request.handler)(**request.arguments)}
    except UserError as error:
        outcome = {"error": str(error), "expected": not isinstance(error, UnavailableError)}
    except Exception:
        logger.exception("%s failed", request.handler)
        outcome = {"error": "The model failed. The worker's log has the cause.", "expected": False}
    row.update(outcome=outcome)
