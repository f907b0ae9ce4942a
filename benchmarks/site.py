"""A site of the benchmark's own, on the embedded database, driven from outside as its users drive it."""

import os
import pickle
import resource
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.bench import Bench

ROOT = Path(__file__).parents[1]
# A process starts with its parent's peak of memory, so a small parent stands between this one and the command.
TIMER = """import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:]).returncode
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)"""
CALLER = """import django, pickle, sys
django.setup()
out, sys.stdout = sys.stdout.buffer, sys.stderr
function, arguments = pickle.load(sys.stdin.buffer)
pickle.dump(function(*arguments), out)"""
# Of CPU time, in a while longer than the server takes to notice a city.
IDLE_SECONDS, POLL_SECONDS = 0.4, 3
RSS_UNITS_A_MB = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_mb: float


def peak_mb() -> float:
    """Of this process."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / RSS_UNITS_A_MB


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def _plain(name: str, *arguments: Any) -> Any:
    module, _, function = name.partition(".")
    return getattr(import_module(f"benchmarks.plain.{module}"), function)(*arguments)


class Site:
    def __init__(self, bench: Bench, folder: Path) -> None:
        """Commands run in ``folder``, and the site's home is inside it. No outside service is set."""
        self.folder = folder
        foreign = ("URBANPORTAL_", "DATABASE_URL", "CELERY_BROKER_URL", "DJANGO_")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        self.env.update(
            URBANPORTAL_HOME=str(folder / "home"),
            URBANPORTAL_TILE_URL="",
            DJANGO_SETTINGS_MODULE="urbanportal.settings",
            PYTHONPATH=str(ROOT),
        )
        if bench.tiny_models or bench.random_weights:
            from benchmarks.random_encoder import chosen_encoder

            self.env["URBANPORTAL_ENCODER"] = self.env["URBANPORTAL_INT8"] = chosen_encoder(bench)
        if bench.tiny_models:
            from tests.tiny_vlm import save_tiny_vlm

            self.env["URBANPORTAL_VLM"] = str(save_tiny_vlm(bench.subfolder("tiny-vlm")))

    def _python(self, *arguments: str, given: bytes = b"") -> bytes:
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self.env, input=given, capture_output=True)
        if done.returncode:
            raise SystemExit(done.stderr.decode())
        return done.stdout

    def run(self, command: str) -> Usage:
        """An ``urbanportal`` command, start-up included."""
        took, peak = self._python("-c", TIMER, sys.executable, "-m", "urbanportal", *command.split()).split()[-2:]
        return Usage(float(took), int(peak) / RSS_UNITS_A_MB)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """In a new process that has Django set up on this site."""
        return pickle.loads(self._python("-c", CALLER, given=pickle.dumps((function, arguments))))

    def plain(self, name: str, *arguments: Any) -> Any:
        """Call ``module.function`` of ``benchmarks.plain``, whose modules can be imported only on a site."""
        return self.call(_plain, name, *arguments)

    def plain_seconds(self, name: str, *arguments: Any) -> float:
        """As a script, start-up included. One that does only a sample returns the seconds that the rest would take."""
        start = time.perf_counter()
        rest = self.plain(name, *arguments) or 0
        return time.perf_counter() - start + rest

    def wait_until_idle(self) -> None:
        """Until the workers have started, and ``serve`` has found that the city is prepared."""
        before = -1.0
        while (now := _cpu_seconds(psutil.Process().children(recursive=True))) > before + IDLE_SECONDS:
            before = now
            time.sleep(POLL_SECONDS)

    @contextmanager
    def running(self, command: str) -> Iterator[subprocess.Popen]:
        with (self.folder / "output.log").open("a") as log:
            arguments = [sys.executable, "-m", "urbanportal", *command.split()]
            process = subprocess.Popen(arguments, cwd=self.folder, env=self.env, stdout=log, stderr=log)
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.wait()

    @contextmanager
    def serving(self, options: str = "") -> Iterator[str]:
        """The site's address, once it has sent its first page."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        url = f"http://127.0.0.1:{port}"
        with self.running(f"serve --no-demo --port {port} {options}") as server, httpx.Client(timeout=None) as client:
            while server.poll() is None:
                with suppress(httpx.ConnectError):
                    client.get(url).raise_for_status()
                    break
                time.sleep(0.02)
            else:
                raise SystemExit((self.folder / "output.log").read_text())
            yield url
