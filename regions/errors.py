"""Failures that are expected, as opposed to crashes."""


class UserError(Exception):
    """Shown as it is, without a traceback. The message names the cause and says what to do next."""


class UnavailableError(UserError):
    """The request is fine, but something that it needs is not running."""
