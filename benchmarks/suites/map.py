import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.bench import Bench
from benchmarks.figures import Figure, seconds
from benchmarks.large_city import NAME, large_city
from benchmarks.large_city import size as size
from benchmarks.site import Site

TITLE = "The map"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
WINDOW = {"width": 1280, "height": 800}
FIRST_LAYER = "predicted:population"
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
DRAWN = f"""(layer) => new Promise((done) => {{
    const check = () => document.getElementById("map").dataset.layer === layer ? done() : setTimeout(check, 2);
    check();
}}).then(() => {PAINTED})"""
SWITCH = f"""async (layer) => {{
    const start = performance.now();
    (await import("/static/map/state.js")).set({{ layer }});
    await ({DRAWN})(layer);
    return performance.now() - start;
}}"""
GEOJSON = f"""async () => {{
    document.body.innerHTML = "<div id=plain style='height: 780px'></div>";
    const map = L.map("plain", {{ preferCanvas: true }});
    const regions = await new Response(file).json();
    const style = (key) => (one) => ({{ stroke: false, fillColor: `hsl(${{one.properties[key] % 300}} 70% 50%)` }});
    const layer = L.geoJSON(regions, {{ style: style("predicted") }});
    map.fitBounds(layer.getBounds(), {{ animate: false }});
    layer.addTo(map);
    window.restyle = (key) => (layer.setStyle(style(key)), {PAINTED});
    await {PAINTED};
}}"""


def _write_geojson(path: Path) -> None:
    import geopandas as gpd
    import pandas as pd

    from regions.geometry import read_shapes
    from regions.models import Region

    values = Region.objects.order_by("pk").values_list("observations__value", "predictions__predicted")
    table = pd.DataFrame(values, columns=["observed", "predicted"]).round()
    shapes = read_shapes(Region.objects.all())[1]
    gpd.GeoDataFrame(table, geometry=shapes, crs=4326).to_file(path, COORDINATE_PRECISION=6)


def _heap_mb(page: Page) -> float:
    """Typed arrays included."""
    session = page.context.new_cdp_session(page)
    session.send("HeapProfiler.collectGarbage")
    heap = session.send("Runtime.getHeapUsage")
    return (heap["usedSize"] + heap["backingStorageSize"]) / 1e6


def _new_visitor(browser: Browser, **options: object) -> Page:
    page = browser.new_page(viewport=WINDOW, **options)
    time.sleep(1)
    return page


def _first_draw(page: Page, url: str) -> float:
    def draw() -> None:
        page.goto(f"{url}/?city={NAME}", wait_until="domcontentloaded", timeout=0)
        page.evaluate(DRAWN, FIRST_LAYER)

    return seconds(draw)


def _plain(browser: Browser, url: str, geojson: Path) -> tuple[float, float, float]:
    """Leaflet and the file are in the browser already, so only parsing and drawing count."""
    page = _new_visitor(browser, bypass_csp=True)
    page.route("**/regions.geojson", lambda route: route.fulfill(path=geojson))
    page.goto(f"{url}/?city=none")
    page.evaluate("async () => void (window.file = await (await fetch('/regions.geojson')).blob())")
    draw = seconds(page.evaluate, GEOJSON)
    switch = median(seconds(page.evaluate, f"restyle('{key}')") for key in ("observed", "predicted", "observed"))
    return draw, 1000 * switch, _heap_mb(page)


@contextmanager
def _without_cache(site: Site) -> Iterator[None]:
    """As just after an import."""
    cache = site.folder / "home/cache"
    aside = cache.rename(site.folder / "cache")
    try:
        yield
    finally:
        shutil.rmtree(cache, ignore_errors=True)
        aside.rename(cache)


def measure(bench: Bench) -> Iterator[Figure]:
    site = large_city(bench)
    site.call(_write_geojson, geojson := site.folder / "regions.geojson")
    with site.serving("--no-workers") as url, sync_playwright() as playwright:
        launch = partial(playwright.chromium.launch, executable_path=shutil.which("chromium"), args=QUIET)
        with launch() as browser:
            page = _new_visitor(browser)
            site.wait_until_idle()
            first = _first_draw(page, url)
            layers = [layer["key"] for layer in page.request.get(f"{url}/api/cities/{NAME}/map/").json()["layers"]]
            switches = [time.sleep(0.3) or page.evaluate(SWITCH, key) for key in reversed(layers)]
            heap = _heap_mb(page)
            later = median(_first_draw(_new_visitor(browser), url) for _ in range(5))
        with launch() as browser:
            plain_draw, plain_switch, plain_heap = _plain(browser, url, geojson)
        with _without_cache(site), site.serving("--no-workers") as other, launch() as browser:
            unprepared = _first_draw(_new_visitor(browser), other)
    yield Figure("First draw, a new visitor", "page", later, plain=plain_draw, limit=1, least_gain=5)
    yield Figure("The same, the first since `serve` started", "page", first, plain=plain_draw, limit=1)
    yield Figure("The same with nothing prepared", "page", unprepared, plain=plain_draw)
    yield Figure("Layer switch, median", "page", median(switches), "ms", plain_switch, limit=150)
    yield Figure("Layer switch, slowest", "page", max(switches), "ms", plain_switch, limit=150)
    yield Figure("Heap", "page", heap, "MB", plain_heap, limit=100)
