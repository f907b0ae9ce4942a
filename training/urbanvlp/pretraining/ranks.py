"""One process's place among those that torchrun started. Alone, every operation here changes nothing."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, distributed


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    size: int = 1

    def share(self, items: np.ndarray) -> np.ndarray:
        """This process's part. All parts are equally long; the last are filled up with repeats."""
        each = -(-len(items) // self.size)
        return items[np.arange(self.rank * each, (self.rank + 1) * each) % len(items)]

    def gather(self, part: Tensor, total: int) -> Tensor:
        """All ``total`` rows of what ``share`` dealt out. Gradients flow into this process's part only."""
        if self.size == 1:
            return part
        parts = [torch.empty_like(part) for _ in range(self.size)]
        distributed.all_gather(parts, part.detach().contiguous())
        parts[self.rank] = part
        return torch.cat(parts)[:total]

    def add_up(self, tensor: Tensor) -> None:
        """Replace ``tensor`` by its sum over the processes."""
        if self.size > 1:
            distributed.all_reduce(tensor)

    def any(self, flag: bool, device: torch.device) -> bool:
        if self.size == 1:
            return flag
        count = torch.tensor(int(flag), device=device)
        self.add_up(count)
        return bool(count)
