"""The scale on which an indicator is modelled and scored."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from training.urbanvlp.prediction.inputs import Labels, Regions

SKEWED_FROM = 0.5
# log1p is a straight line for values far below 1, so an indicator with a smaller median is first brought up to this.
SMALLEST_MEDIAN = 2.0


@dataclass(frozen=True)
class Scale:
    """Totals become densities, skewed values become ``sign · log1p``, and the result is standardised."""

    divisor: np.ndarray
    """For each region: its area over the typical region's if the indicator is a total, else 1."""
    is_log: bool
    gain: float
    floor: float
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def of(cls, regions: Regions, labels: Labels) -> Self:
        divisor = regions.area / regions.spacing**2 if labels.is_total else np.ones(len(regions))
        values = labels.values / divisor[labels.rows]
        is_log = bool(np.mean((values - values.mean()) ** 3) > SKEWED_FROM * values.std() ** 3)
        gain = max(1.0, SMALLEST_MEDIAN / np.median(np.abs(values[values != 0]))) if values.any() else 1.0
        scale = cls(divisor, is_log, gain, floor=0.0 if values.min() >= 0 else -np.inf)
        scaled = scale.forward(labels.values, labels.rows)
        return replace(scale, mean=scaled.mean(), deviation=scaled.std() or 1.0)

    def forward(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return (self._compress(values / self.divisor[rows]) - self.mean) / self.deviation

    def backward(self, scaled: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """In the indicator's own unit, and never negative if no label is."""
        values = scaled * self.deviation + self.mean
        if self.is_log:
            values = np.sign(values) * np.expm1(np.abs(values)) / self.gain
        return np.maximum(values, self.floor) * self.divisor[rows]

    def standardise(self, labels: Labels) -> Labels:
        return replace(labels, values=self.forward(labels.values, labels.rows))

    def _compress(self, values: np.ndarray) -> np.ndarray:
        return np.sign(values) * np.log1p(np.abs(values) * self.gain) if self.is_log else values
