"""The tests' own PostGIS and Redis servers. ``python -m tests.servers COMMAND`` runs a command on them."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, what, seconds=400):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return found


def postgis_programs():
    """The folder of a Debian PostgreSQL that has PostGIS, or None."""
    for control in sorted(Path("/usr/share/postgresql").glob("*/extension/postgis.control"), reverse=True):
        return Path("/usr/lib/postgresql") / control.parts[-3] / "bin"
    return None


def redis_program():
    return shutil.which("redis-server") or shutil.which("valkey-server")


class Server:
    def __init__(self, port, command, url, **options):
        self.port, self.command, self.url, self.options = port, [str(word) for word in command], url, options

    def is_ready(self):
        if not self.url.startswith("postgres"):
            return is_listening(self.port)
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def start(self):
        self.process = subprocess.Popen(
            self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **self.options
        )
        wait_for(self.is_ready, self.command[0], 60)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(60)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()


@contextmanager
def postgis_server():
    programs, port = postgis_programs(), free_port()
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            options["user"] = "postgres"
            shutil.chown(folder, "postgres")
        create = [programs / "initdb", "-D", folder, "-U", "portal", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*create, "--locale=C.UTF-8"], check=True, stdout=subprocess.DEVNULL, **options)
        command = [programs / "postgres", "-D", folder, "-k", folder, "-h", "127.0.0.1", "-p", port, "-F"]
        with Server(port, command, f"postgres://portal@127.0.0.1:{port}/postgres", **options) as server:
            yield server


def redis_server():
    port = free_port()
    return Server(
        port, [redis_program(), "--bind", "127.0.0.1", "--port", port, "--save", ""], f"redis://127.0.0.1:{port}/0"
    )


if __name__ == "__main__":
    with postgis_server() as database, redis_server() as broker:
        stack = {"DATABASE_URL": database.url, "CELERY_BROKER_URL": broker.url}
        sys.exit(subprocess.run(sys.argv[1:], env={**os.environ, **stack}).returncode)
