"""A faiss index of vectors by the primary keys of their rows."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import numpy as np

BATCH_SIZE = 2000
# Half precision is what the database keeps. Beyond this many vectors, a byte for each number halves time and memory.
HALF_PRECISION_LIMIT = 200_000

Item = TypeVar("Item")


def in_batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, BATCH_SIZE)), [])


class VectorIndex:
    """Every vector is compared with the query, so no neighbour is missed."""

    def __init__(self, batches: Iterable[tuple[Any, np.ndarray]], count: int) -> None:
        """``batches`` of keys and unit vectors, about ``count`` in all."""
        self._index: Any = None
        keys = [np.zeros(0, np.int64)]
        for batch_keys, vectors in batches:
            if len(vectors):
                self._index = self._index or self._new_index(vectors, count)
                self._index.add(vectors)
                keys.append(np.asarray(batch_keys))
        self.keys = np.concatenate(keys)

    @staticmethod
    def _new_index(sample: np.ndarray, count: int) -> Any:
        import faiss

        precision = faiss.ScalarQuantizer.QT_fp16 if count <= HALF_PRECISION_LIMIT else faiss.ScalarQuantizer.QT_8bit
        index = faiss.IndexScalarQuantizer(sample.shape[1], precision, faiss.METRIC_INNER_PRODUCT)
        # Later vectors may lie outside the range of the first batch.
        index.sq.rangestat_arg = 0.3
        index.train(sample)
        return index

    def __len__(self) -> int:
        return len(self.keys)

    def nearest(self, query: np.ndarray, limit: int) -> dict[int, float]:
        """Key to cosine, the nearest first."""
        if not len(self):
            return {}
        scores, rows = self._index.search(query[None].astype(np.float32), min(limit, len(self)))
        return dict(
            zip(self.keys[rows[0]].tolist(), scores[0].astype(float).clip(-1, 1).round(4).tolist(), strict=True)
        )

    def vectors(self, rows: Any) -> np.ndarray:
        return self._index.reconstruct_batch(np.asarray(rows, np.int64))
