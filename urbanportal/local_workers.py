"""The workers that ``serve`` starts, restarts and stops."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

GRACE_SECONDS = 10


def _keep_running(queue: str, stopping: threading.Event) -> None:
    command = [sys.executable, "-m", "urbanportal", "worker", "--queues", queue, "--parent", str(os.getpid())]
    while not stopping.is_set():
        # In a group of its own, so that Ctrl-C reaches it once, through us.
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
        while not stopping.wait(2) and process.poll() is None:
            pass
        process.terminate()
        try:
            process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def local_workers(queues: list[str]) -> Iterator[None]:
    """One worker for each queue, so that neither imports nor pages wait behind training."""
    stopping = threading.Event()
    keepers = [threading.Thread(target=_keep_running, args=(queue, stopping)) for queue in queues]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        stopping.set()
        for keeper in keepers:
            keeper.join()
