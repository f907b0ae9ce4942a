"""The choices of one pretraining run."""

from dataclasses import dataclass

# The first is the rate that UrbanVLP's authors use.
WHOLE_MODEL_RATE = 3e-6
LAST_BLOCKS_RATE = 3e-5


class PretrainingError(Exception):
    """A run cannot go on, for a reason that its user can mend."""


@dataclass(frozen=True)
class Recipe:
    trained_blocks: int | None = None
    """Train this many last blocks of each tower, over cached activations. ``None`` trains all, from pixels."""
    epochs: int = 3
    batch_size: int = 32
    """Regions a step, over all processes together."""
    learning_rate: float | None = None
    """For weights that the starting encoder brings. ``None`` goes by ``trained_blocks``."""
    new_learning_rate: float = 1e-4
    """For the aggregation, the location encoder and the temperatures."""
    alpha: float = 0.5
    """Weight of the global loss."""
    beta: float = 0.5
    """Weight of the token loss."""
    gamma: float = 0.5
    """Weight of the single-image loss. Zero gives the paper's objective."""
    max_photos: int = 25
    token_pairs: int = 256
    """Most photo-caption pairs that one step contrasts: the token loss costs the square of their number."""
    augment: bool = True
    held_out_share: float = 0.1
    location_weights: str | None = None
    """A safetensors file of GeoCLIP's location encoder."""
    seed: int = 0

    @property
    def tower_learning_rate(self) -> float:
        return self.learning_rate or (WHOLE_MODEL_RATE if self.trained_blocks is None else LAST_BLOCKS_RATE)
