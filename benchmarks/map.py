"""Time the map of a large generated city in Chromium, beside the same regions as ``L.geoJSON``.

    python -m benchmarks.map [--regions 100000] [--photos 1000000]

Each figure is given by the clock, and as the CPU time of the browser and the server together. On an idle machine read
the first; on a busy one only the second means anything.
"""

import argparse
import math
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import django
import httpx
import numpy as np
import pandas as pd
import psutil
import shapely
from playwright.sync_api import Browser, Page, sync_playwright

from tests.browser import QUIET
from tests.site import Site

CELL = 0.009
WINDOW: Any = {"width": 1280, "height": 800}
DRAWN = """(layer) => new Promise((done) => {
    const check = () => document.getElementById("map").dataset.layer === layer ? done() : setTimeout(check, 2);
    check();
}).then(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))))"""
GEOJSON = """async () => {
    document.body.innerHTML = "<div id=plain style='height: 780px'></div>";
    const map = L.map("plain", { preferCanvas: true });
    const regions = await (await fetch("/regions.geojson")).json();
    const style = (key) => ({ properties }) => ({ stroke: false, fillColor: `hsl(${properties[key] % 300} 70% 50%)` });
    const layer = L.geoJSON(regions, { style: style("predicted") });
    map.fitBounds(layer.getBounds(), { animate: false });
    layer.addTo(map);
    const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    window.restyle = (key) => (layer.setStyle(style(key)), painted());
    await painted();
}"""


def generate(count: int, photos: int, geojson: Path) -> None:
    """A square of regions with one indicator observed and predicted. The photos all share one image."""
    import geopandas as gpd
    from django.db import transaction

    from regions.importers.cities import add_city
    from regions.importers.saving import insert_rows
    from regions.models import City, Image, Photo
    from training.models import LiveVersion, Prediction
    from urbanportal.schema import migrate_if_needed

    migrate_if_needed()
    rng = np.random.default_rng(0)
    south, west = (CELL * steps for steps in np.divmod(np.arange(count), math.isqrt(count)))
    observed = np.exp(7 + np.sin(9 * west) * np.cos(7 * south) + rng.normal(0, 0.3, count)).round()
    predicted = (observed * rng.lognormal(0, 0.2, count)).round()
    cells = shapely.set_precision(shapely.box(west, south, west + CELL, south + CELL), 1e-6)
    table = gpd.GeoDataFrame({"id": range(count), "population": observed, "predicted": predicted}, geometry=cells)
    table.set_crs(4326).to_file(geojson)
    add_city("large", regions=geojson, public=True)

    city = City.objects.get()
    keys = np.array(city.regions.order_by("pk").values_list("pk", flat=True))
    with transaction.atomic():
        version = city.versions.create(number=1)
        estimate = version.estimates.create(indicator=city.indicators.get().indicator, unit="people", is_total=True)
        guesses = {"region_id": keys, "predicted": predicted, "low": predicted / 2, "high": predicted * 2}
        insert_rows(Prediction, pd.DataFrame(guesses), estimate_id=estimate.pk)
        LiveVersion.objects.create(city=city, version=version)
        cell, (east, north) = np.sort(rng.integers(count, size=photos)), rng.uniform(0, CELL, (2, photos))
        rows = {"code": range(photos), "region_id": keys[cell], "lon": west[cell] + east, "lat": south[cell] + north}
        insert_rows(
            Photo, pd.DataFrame(rows), city_id=city.pk, image_id=Image.objects.create(pk="0", width=1, height=1).pk
        )


def cpu_seconds() -> float:
    """Of the browser and the server, but not of the program that drives the browser."""
    total = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += 0 if child.name() in ("node", "MainThread") else sum(child.cpu_times()[:2])
    return total


def timed(label: str, *runs: Callable[[], Any]) -> None:
    """Prints the median of the runs."""
    times = []
    for run in runs:
        time.sleep(1)
        before = cpu_seconds()
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start, cpu_seconds() - before))
    clock, cpu = 1000 * np.median(times, axis=0)
    print(f"{label:58}{clock:7.0f} ms by the clock{cpu:7.0f} ms of CPU", flush=True)


def report_heap(label: str, page: Page) -> None:
    session = page.context.new_cdp_session(page)
    session.send("HeapProfiler.collectGarbage")
    heap = session.send("Runtime.getHeapUsage")
    print(f"{label:58}{(heap['usedSize'] + heap['backingStorageSize']) / 1e6:7.0f} MB, typed arrays included")


def measure_map(browser: Browser, url: str) -> None:
    def first_draw(page: Page) -> None:
        page.goto(f"{url}/?city=large", wait_until="domcontentloaded", timeout=0)
        page.evaluate(DRAWN, "predicted:population")

    def switch(name: str) -> None:
        page.evaluate("(name) => document.querySelector(`button[data-key=${name}]`).click()", name)
        page.evaluate(DRAWN, f"{name.lower()}:population")

    page = browser.new_page(viewport=WINDOW)
    timed("First draw, the first since the server started", partial(first_draw, page))
    httpx.get(f"{url}/api/cities/large/map/changes", timeout=None)
    timed("First draw, a new visitor", *(partial(first_draw, browser.new_page(viewport=WINDOW)) for _ in range(3)))
    switches = [partial(switch, name) for name in ("Observed", "Error", "Uncertainty")]
    timed("Layer switch, the first since the results changed", *switches)
    timed("Layer switch", *switches, *switches)
    report_heap("Heap", page)


def measure_geojson(browser: Browser, url: str, geojson: Path) -> None:
    """Leaflet is loaded and the file is ready, so only reading and drawing it count."""
    page = browser.new_page(viewport=WINDOW, bypass_csp=True)
    page.route("**/regions.geojson", lambda route: route.fulfill(path=geojson))
    page.goto(f"{url}/?city=none")
    timed("L.geoJSON: first draw", lambda: page.evaluate(GEOJSON))
    timed("L.geoJSON: layer switch", *(partial(page.evaluate, f"restyle('{key}')") for key in ("population", "id")))
    report_heap("L.geoJSON: heap", page)


def measure_api(url: str, regions: int) -> None:
    rng = np.random.default_rng(1)
    corners = rng.uniform(0, CELL * math.isqrt(regions) - 0.22, (50, 2))
    for label, paths in {
        "Region panel": [f"regions/{pk}" for pk in rng.integers(1, regions, 50)],
        "Photo points of a window at zoom 14": [f"photos?bbox={x},{y},{x + 0.11},{y + 0.07}" for x, y in corners],
    }.items():
        with httpx.Client(base_url=f"{url}/api/cities/large/map/", timeout=None) as client:
            client.get(paths[0])
            before = cpu_seconds()
            clock = [1000 * client.get(path).raise_for_status().elapsed.total_seconds() for path in paths]
        cpu = 1000 * (cpu_seconds() - before) / len(paths)
        print(f"{label + ' (p95; mean)':58}{np.percentile(clock, 95):7.0f} ms by the clock{cpu:7.0f} ms of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--regions", type=int, default=100_000)
    parser.add_argument("--photos", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home, geojson = Path(folder, "home"), Path(folder, "regions.geojson")
        site = Site(home, URBANPORTAL_TILE_URL="", DJANGO_ALLOW_ASYNC_UNSAFE="")
        site.env.pop("DATABASE_URL", None)
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(site.env)
        django.setup()
        generate(options.regions, options.photos, geojson)
        try:
            site.serve("--no-workers", "--no-demo")
            with sync_playwright() as playwright:
                launch = partial(playwright.chromium.launch, executable_path=shutil.which("chromium"), args=QUIET)
                with launch() as browser:
                    measure_map(browser, site.url)
                with launch() as browser:
                    measure_geojson(browser, site.url, geojson)
            measure_api(site.url, options.regions)
        finally:
            site.stop()


if __name__ == "__main__":
    main()
