from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.large_city import NAME, PHOTOS_A_REGION, build, region_count
from benchmarks.large_city import size as size
from benchmarks.site import Usage

TITLE = "Jobs on embeddings"


def _figure(work: str, usage: Usage, plain: float | None = None) -> Figure:
    return Figure(work, "command", usage.seconds, plain=plain, peak_mb=usage.peak_mb, is_linear=True)


def measure(bench: Bench) -> Iterator[Figure]:
    site, usage = build(bench)
    yield _figure("`finetune`, one indicator", usage["finetune"], site.plain_seconds("jobs.finetune"))
    yield _figure("`calibrate`, six categories", usage["calibrate"], site.plain_seconds("jobs.calibrate"))
    yield _figure("`prepare_map`", usage["prepare_map"])
    count = region_count(bench)
    sides = np.random.default_rng(0).integers(PHOTOS_A_REGION * count, size=(count, 2))
    pd.DataFrame("p" + sides.astype(str), columns=["left_id", "right_id"]).to_csv(
        site.folder / "pairs.csv", index=False
    )
    compared = site.run(f"compare {NAME} pairs.csv --category safety --out compared.csv")
    yield _figure("`compare`, one pair a region", compared, site.plain_seconds("api.compare_pairs", count))
