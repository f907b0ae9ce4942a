"""What the map can colour regions by. Each app lists its own layers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Layer:
    key: str
    """Stable, for links: ``predicted:population``, ``perception:safety``, ``feature:sky``."""
    title: str
    group: str
    values: Callable[[], Iterable[tuple[int, float]]]
    """``(region primary key, value)`` for each region that has one, from a constant number of queries."""
    unit: str = ""
    is_total: bool = False
    is_diverging: bool = False
    note: str = ""
    """The source, or a caveat that belongs beside the legend."""
    photo_values: Callable[[list[int]], Iterable[tuple[int, float]]] | None = None
    """The same for the given photo primary keys, where photos have values of their own."""
