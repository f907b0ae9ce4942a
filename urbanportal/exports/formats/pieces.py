"""Pass on what libraries write to files."""

import io
from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory
from typing import IO, Any

from django.conf import settings

PIECE_SIZE = 4 * 2**20


class Outlet(io.RawIOBase):
    """A file that cannot seek, and forgets what has been taken from it."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._written.append(bytes(data))
        return len(self._written[-1])

    def take(self) -> bytes:
        taken, self._written = self._written, []
        return b"".join(taken)


def pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, PIECE_SIZE), b"")


def scratch_folder() -> TemporaryDirectory[str]:
    """In the site's home, because the system's temporary folder is often small or held in memory."""
    return TemporaryDirectory(prefix="export-", dir=settings.HOME)
