"""Tensors on disk, for inputs that are costly to make and too large for memory."""

import json
import math
import os
from functools import cached_property
from pathlib import Path

import numpy as np
import torch


class RowStore:
    """Items of one or more equal-shaped rows, such as an image's views. Append them all, then read.

    An item exists once its row count is on disk, so a writer that was killed carries on after the last whole item.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._rows, self._counts, self._layout = folder / "rows", folder / "counts", folder / "layout.json"
        self._counts.touch()
        self._written = int(np.fromfile(self._counts, np.uint8).sum())

    def __len__(self) -> int:
        return self._counts.stat().st_size

    def append(self, rows: torch.Tensor, counts: list[int]) -> None:
        if not self._written:
            self._layout.write_text(json.dumps([str(rows.dtype).removeprefix("torch."), list(rows.shape[1:])]))
        # Plain writes: a full disk is an OSError here, and would be a bus error through a memory map.
        with self._rows.open("ab") as file:
            file.truncate(self._written * rows[0].nbytes)
            file.write(rows.cpu().contiguous().view(torch.uint8).numpy().data)
            file.flush()
            os.fsync(file.fileno())
        with self._counts.open("ab") as file:
            file.write(bytes(counts))
        self._written += len(rows)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.fromfile(self._counts, np.uint8).astype(np.int64)

    @cached_property
    def starts(self) -> np.ndarray:
        """Each item's first row."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def rows(self) -> torch.Tensor:
        """All rows, memory-mapped."""
        dtype, shape = json.loads(self._layout.read_text())
        size = self._written * math.prod(shape)
        return torch.from_file(str(self._rows), shared=True, size=size, dtype=getattr(torch, dtype)).view(-1, *shape)
