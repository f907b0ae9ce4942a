"""Keep what is slow to build from a city's rows until those rows change."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

from django.db.models import Count, Max

from regions.models import City
from training.models import Embedding

Builder = TypeVar("Builder", bound=Callable[..., Any])


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    revision: int = -1
    stamp: Any = None
    value: Any = None


@lru_cache(maxsize=32)
def _slot(*key: Hashable) -> _Slot:
    return _Slot()


def _stamp(city: City) -> Any:
    """Changes with the city's imports and embeddings, but not with a new caption or model version."""
    rows = (city.imports, city.regions, city.photos)
    return [one.aggregate(Count("pk"), Max("pk")) for one in rows], Embedding.objects.aggregate(Max("pk"))


def kept(*, across_revisions: bool = False) -> Callable[[Builder], Builder]:
    """Decorates ``build(city, *arguments)``. Requests that arrive together wait for one build."""

    def decorate(build: Builder) -> Builder:
        @wraps(build)
        def current(city: City, *arguments: Hashable) -> Any:
            slot = _slot(build, city.pk, city.created_at, *arguments)
            with slot.lock:
                if slot.revision != city.revision:
                    stamp = _stamp(city) if across_revisions else city.revision
                    if stamp != slot.stamp:
                        slot.value, slot.stamp = build(city, *arguments), stamp
                    slot.revision = city.revision
                return slot.value

        return cast(Builder, current)

    return decorate
