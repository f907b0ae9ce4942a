"""Time and memory to predict one indicator, with intervals, for a generated city: ``[REGIONS]``, default 100,000.

Every region has satellite features of the compact encoder's size, a tenth have photos, and four in five a label.
"""

import resource
import sys
import time

import numpy as np
from scipy.ndimage import gaussian_filter

from training.urbanvlp.prediction.estimation import estimate_indicator
from training.urbanvlp.prediction.gaussian_process import GaussianProcess
from training.urbanvlp.prediction.inputs import Labels, Modality, Regions

TRAITS, EMBEDDING, DETAIL = 16, 768, 2304


def generated_city(count: int, rng: np.random.Generator) -> tuple[Regions, np.ndarray]:
    side = int(np.ceil(count**0.5))

    def smooth(reach: float) -> np.ndarray:
        field = gaussian_filter(rng.normal(size=(side, side)), reach).ravel()[:count]
        return field / field.std()

    traits = np.column_stack([smooth(0.7) for _ in range(TRAITS)]).astype(np.float32)

    def seen(rows: np.ndarray) -> Modality:
        blocks = [rng.standard_normal((len(rows), width), np.float32) for width in (EMBEDDING, DETAIL)]
        for block in blocks:
            block += traits[rows] @ rng.standard_normal((TRAITS, block.shape[1]), np.float32)
        return Modality(rows, *blocks)

    lonlat = np.column_stack(np.divmod(np.arange(count), side)) / 111.2
    satellite, photos = seen(np.arange(count)), seen(np.arange(0, count, 10))
    values = np.exp(8 + 0.6 * traits[:, 0] + 0.6 * smooth(6) + 0.2 * rng.normal(size=count))
    return Regions(lonlat, np.ones(count), np.zeros(count, int), satellite, photos), values


def main(count: int) -> None:
    rng = np.random.default_rng(0)
    regions, values = generated_city(count, rng)
    hidden = rng.random(count) < 0.2
    labels = Labels.of(np.where(hidden, np.nan, values))
    start = time.process_time()
    predictor = GaussianProcess(regions)
    prepared = time.process_time()
    estimate = estimate_indicator(predictor, labels)
    print(f"{count:,} regions: {prepared - start:.0f} CPU s once, {time.process_time() - prepared:.0f} an indicator")
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")
    inside = (estimate.low <= values) & (values <= estimate.high)
    print(f"Spatial R² {estimate.blocks.scores(regions, labels)['r2']:.3f}, coverage {inside[hidden].mean():.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
