"""What the map can colour regions by. Each app lists its own layers."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

import numpy as np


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
    photo_values: Callable[[], Iterable[tuple[int, float]]] | None = None
    """The same for photos, where they have values of their own."""
    stamp: Hashable = None
    """Names the results behind the values, which are kept while it and the city's data stay the same. Without one,
    they are read again at each revision."""


def column_of(keys: np.ndarray, values: Iterable[tuple[int, float]]) -> np.ndarray:
    """``(primary key, value)`` pairs as one value for each of the ascending ``keys``; NaN is missing."""
    pairs = np.fromiter(values, [("key", np.int64), ("value", np.float64)])
    pairs = pairs[np.isin(pairs["key"], keys) & np.isfinite(pairs["value"])]
    column = np.full(len(keys), np.nan)
    column[np.searchsorted(keys, pairs["key"])] = pairs["value"]
    return column
