"""What a suite is given: the size to measure at, and a folder to work in."""

from dataclasses import dataclass
from pathlib import Path

# In pretraining.
PHOTOS_A_REGION = 2.7


@dataclass(frozen=True)
class Bench:
    folder: Path
    """Shared by the suites at this size."""
    scale: float
    """1 is the size that the targets are stated for."""
    tiny_models: bool = False
    random_weights: bool = False

    def count(self, full: int, least: int = 1) -> int:
        return max(least, round(full * self.scale))

    def subfolder(self, name: str) -> Path:
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        return self.folder / name
