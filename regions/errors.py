"""Failures that are expected, as opposed to crashes."""

import errno
import os

DISK_FULL = "The disk is full. Free some space, then try again; finished work is kept."


class UserError(Exception):
    """Shown as it is, without a traceback. The message names the cause and says what to do next."""


class UnavailableError(UserError):
    """The request is fine, but something that it needs is not running."""


def is_disk_full(error: BaseException | None) -> bool:
    """The system, SQLite, PostgreSQL and GDAL each have their own exception, but only two wordings."""
    if error is None:
        return False
    return "disk is full" in str(error) or os.strerror(errno.ENOSPC) in str(error) or is_disk_full(error.__cause__)
