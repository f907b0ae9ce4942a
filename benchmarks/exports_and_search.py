"""Time exports and searches on a generated city, in CPU seconds, each beside the plain way to do it.

The rows are random: speed does not depend on what the vectors mean. The site's home is a temporary folder.
"""

import argparse
import io
import os
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import django
import numpy as np
import shapely

WIDTH, DETAIL_WIDTH = 768, 2304
CHUNK = 5000
PHRASES = ["warehouses beside a railway", "tree-lined street", "a marina", "detached houses with pools"]


def generate(regions: int, photos: int) -> None:
    """Every region has a satellite image and three predictions. Photos share as many images as there are regions."""
    from django.conf import settings
    from django.core.management import call_command
    from django.db import transaction

    from regions.geometry import to_database
    from regions.models import City, Image, Indicator, Photo, Place, Region
    from training.embeddings import store_features
    from training.models import LiveVersion, Prediction

    def region(row: int) -> Region:
        west, south = row % 400 / 100, row // 400 / 100
        sides = {"west": west, "south": south, "east": west + 0.01, "north": south + 0.01}
        shape = to_database(shapely.box(*sides.values()))
        place = {"lon": west + 0.005, "lat": south + 0.005, "area_km2": 1.2, **sides}
        return Region(
            pk=row + 1, city=city, code=f"r{row}", geometry=shape, satellite_id=f"satellite{row:055}", **place
        )

    call_command("migrate", verbosity=0)
    rng = np.random.default_rng(0)
    city = City.objects.create(name="large", title="Large", is_public=True)
    version = city.versions.create(number=1, encoder=settings.ENCODER)
    LiveVersion.objects.create(city=city, version=version)
    estimates = [version.estimates.create(indicator=one, is_total=True) for one in Indicator.objects.all()[:3]]
    for start in range(0, regions, CHUNK):
        rows = range(start, min(regions, start + CHUNK))
        with transaction.atomic():
            for kind in ("satellite", "photo"):
                hashes = [f"{kind}{row:055}" for row in rows]
                vectors = rng.standard_normal((len(rows), WIDTH), np.float32) / WIDTH**0.5
                Image.objects.bulk_create(Image(one, 256, 256) for one in hashes)
                store_features(hashes, kind, settings.ENCODER, vectors, np.zeros((len(rows), DETAIL_WIDTH), "<f2"))
            Region.objects.bulk_create(map(region, rows))
            Place.objects.bulk_create(Place(city=city, name=f"Café number {row}", lon=0, lat=0) for row in rows)
            Prediction.objects.bulk_create(
                Prediction(estimate=one, region_id=row + 1, predicted=row / 7, low=row / 9, high=row / 3)
                for row in rows
                for one in estimates
            )
    for start in range(0, photos, CHUNK):
        drawn = rng.integers(regions, size=(min(CHUNK, photos - start), 2)).tolist()
        Photo.objects.bulk_create(
            Photo(city=city, code=f"p{row}", image_id=f"photo{image:055}", region_id=owner + 1)
            for row, (image, owner) in enumerate(drawn, start)
        )


def seconds(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def report_file(label: str, write: Callable[[Path], Any], name: str) -> None:
    path = Path(os.environ["URBANPORTAL_HOME"], name)
    took = seconds(lambda: write(path))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{label:44}{took:7.1f} s, peak {peak:5.0f} MB, file {path.stat().st_size / 2**20:5.0f} MB", flush=True)
    path.unlink()


def export(name: str) -> None:
    from django.core.management import call_command

    table = name.split(".")[0]
    report_file(f"export {name}", lambda path: call_command("export", "large", table, path, stdout=io.StringIO()), name)


def plain_export() -> None:
    import geopandas as gpd
    from django.conf import settings

    from regions.models import City
    from training.region_vectors import region_vectors

    def write(path: Path) -> None:
        city = City.objects.get()
        regions = list(city.regions.order_by("pk"))
        vectors = region_vectors(city, settings.ENCODER).fused().values
        columns = {"region_id": [one.code for one in regions], "embedding": list(vectors)}
        shapes = shapely.from_wkb([bytes(one.geometry.wkb) for one in regions])
        gpd.GeoDataFrame(columns, geometry=shapes, crs=4326).to_parquet(path)

    report_file("plain: one GeoDataFrame to GeoParquet", write, "plain.parquet")


def search(regions: int, with_words: bool) -> None:
    from django.conf import settings
    from django.test import Client

    from training.encoders import encode_texts

    def report(label: str, paths: list[str]) -> None:
        def get(path: str) -> None:
            assert client.get(f"/api/cities/large/{path}").status_code == 200

        first, *later = [seconds(lambda path=path: get(path)) for path in paths]
        print(
            f"{label:44}{1000 * np.percentile(later, 95):7.0f} ms at p95, after a first call of {first:.1f} s",
            flush=True,
        )

    client = Client(SERVER_NAME="localhost")
    keys = np.random.default_rng(1).integers(1, regions, 101)
    report("similar regions", [f"regions/{key}/similar" for key in keys])
    report("embedding plot", ["embedding-plot"] * 6)
    report("search by name", [f"search?q=cafe {str(key)[:3]}" for key in keys[:41]])
    if with_words:
        encode_texts(settings.ENCODER, ["warm"])
        # The phrase is encoded here, so that its CPU time counts. The trip through the broker does not.
        with patch("urbanportal.search.words.ask", lambda handler, **arguments: encode_texts(**arguments)):
            report("search in words", [f"search/words?q={phrase}" for phrase in PHRASES * 5])
    matrix = np.random.default_rng(2).random((regions, WIDTH), np.float32)
    plain = [seconds(lambda: np.argsort(matrix @ matrix[0])) for _ in range(20)]
    print(f"{'plain: a float32 product and a sort, no HTTP':44}{1000 * np.percentile(plain, 95):7.0f} ms at p95")


def in_new_process(work: Callable[..., None], *arguments: Any) -> None:
    """So that each peak of memory is that of one piece of work."""
    with ProcessPoolExecutor(1, get_context("spawn"), django.setup) as pool:
        pool.submit(work, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--regions", type=int, default=100_000)
    parser.add_argument("--photos", type=int, default=100_000)
    parser.add_argument("--files", nargs="*", default=["embeddings.parquet", "embeddings.csv", "predictions.csv"])
    parser.add_argument("--no-words", action="store_true", help="leave out search in words, which loads the encoder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(URBANPORTAL_HOME=home, DJANGO_SETTINGS_MODULE="urbanportal.settings")
        in_new_process(generate, options.regions, options.photos)
        print(f"{options.regions:,} regions and {options.photos:,} photos", flush=True)
        for name in options.files:
            in_new_process(export, name)
        in_new_process(plain_export)
        in_new_process(search, options.regions, not options.no_words)


if __name__ == "__main__":
    main()
