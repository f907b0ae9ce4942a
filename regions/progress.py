"""How long-running functions report on themselves."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""``progress(stage, done, total)``; a total of 0 is unknown. It is cheap, and raises when the work is cancelled."""


def no_progress(stage: str, done: int, total: int) -> None:
    """For callers that do not watch."""
