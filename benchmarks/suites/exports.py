from collections.abc import Iterator

import httpx

from benchmarks.bench import Bench
from benchmarks.figures import Figure, seconds
from benchmarks.large_city import NAME, large_city
from benchmarks.large_city import size as size
from benchmarks.visitors import sign_in

TITLE = "Exports"
FILES = ["embeddings.parquet", "predictions.csv", "predictions.gpkg", "observed.geojson"]
FILES += ["captions.csv", "perception.csv", "votes.csv"]
DOWNLOADS = FILES[:2]


def _download(client: httpx.Client, file: str) -> None:
    with client.stream("GET", f"/api/cities/{NAME}/exports/{file}") as response:
        for _ in response.raise_for_status().iter_raw():
            pass


def measure(bench: Bench) -> Iterator[Figure]:
    site, common = large_city(bench), {}
    for file in FILES:
        usage = site.run(f"export {NAME} {file.split('.')[0]} {file}")
        limit = 30 if file.startswith("embeddings") else None
        common[file] = {"plain": site.plain_seconds("exports.export", file), "limit": limit, "is_linear": True}
        yield Figure(f"`{file}`", "command", usage.seconds, peak_mb=usage.peak_mb, **common[file])
    (admin,) = site.call(sign_in, 1, True)
    with site.serving("--no-workers") as url, httpx.Client(base_url=url, cookies=admin, timeout=None) as client:
        site.wait_until_idle()
        for file in DOWNLOADS:
            yield Figure(f"`{file}`", "API", seconds(_download, client, file), **common[file])
