"""Time each import through the command line, on a small input and on one ten times as large.

    python -m benchmarks.imports [--regions 100000] [--only grid,raster]

Times are CPU seconds of the whole command, start-up included, so other work on the machine hardly changes them.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import geopandas as gpd
import numpy as np
import PIL.Image
import rasterio
import rasterio.mask
from rasterio.windows import Window

from urbanportal.demo.town import CRS, NORTH, WEST, Town

# Images cost far more than rows, so there is one for this many regions.
REGIONS_AN_IMAGE = 50
PLAIN_SAMPLE = 1000
COMMANDS = {
    "grid": "add_city grid --boundary boundary.gpkg",
    "regions": "add_city own --regions census.gpkg",
    "raster": "import_indicator grid population population.tif",
    "polygons": "import_indicator grid gdp shifted.gpkg",
    "points": "import_indicator grid house_price sales.csv --column price",
    "places": "import_places grid places.csv",
    "photos": "import_photos grid photos --table photos.csv",
    "imagery": "import_satellite grid imagery.tif",
}


def write_raster(path: Path, side_km: int, metres: int, bands: int, dtype: str) -> None:
    size, rng = side_km * 1000 // metres, np.random.default_rng(0)
    transform = rasterio.Affine(metres, 0, WEST + 30, 0, -metres, NORTH - 30)
    with rasterio.open(path, "w", "GTiff", size, size, bands, CRS, transform, dtype, tiled=True) as file:
        for top in range(0, size, 256):
            rows = min(256, size - top)
            file.write(rng.integers(0, 60, (bands, rows, size)).astype(dtype), window=Window(0, top, size, rows))


def write_inputs(folder: Path, regions: int) -> None:
    side = math.ceil(math.sqrt(regions))
    Town(side).write_tables(folder)
    census = gpd.read_file(folder / "census.gpkg")
    census.set_geometry(census.translate(300, 400)).to_file(folder / "shifted.gpkg")
    write_raster(folder / "population.tif", side, 100, 1, "float32")
    write_raster(folder / "imagery.tif", round(math.sqrt(regions / REGIONS_AN_IMAGE)), 10, 3, "uint8")
    (folder / "photos").mkdir()
    rng, lines = np.random.default_rng(0), ["file,lon,lat"]
    for number, point in enumerate(census.centroid[::REGIONS_AN_IMAGE].to_crs(4326)):
        pixels = rng.integers(0, 255, (30, 40, 3), dtype=np.uint8)
        PIL.Image.fromarray(pixels).resize((640, 480)).save(folder / f"photos/{number}.jpg")
        lines.append(f"{number}.jpg,{point.x},{point.y}")
    (folder / "photos.csv").write_text("\n".join(lines))


def run(command: str, folder: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes. A parent of its own keeps this process's memory out of the peak."""
    usage = "u = resource.getrusage(resource.RUSAGE_CHILDREN); print(u.ru_utime + u.ru_stime, u.ru_maxrss / 1024)"
    parent = f"import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); {usage}"
    manage = Path(__file__).parents[1] / "manage.py"
    environment = {**os.environ, "URBANPORTAL_HOME": str(folder / "home"), "DATABASE_URL": ""}
    arguments = [sys.executable, "-c", parent, sys.executable, str(manage), *command.split()]
    result = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr)
    seconds, megabytes = result.stdout.split()[-2:]
    return float(seconds), float(megabytes)


def plain_raster_seconds(folder: Path) -> float:
    """The usual loop over ``rasterio.mask``, which takes whole pixels and saves nothing, scaled up from a sample."""
    cells = gpd.read_file(folder / "census.gpkg").geometry
    start = time.process_time()
    with rasterio.open(folder / "population.tif") as file:
        for cell in cells[:PLAIN_SAMPLE]:
            rasterio.mask.mask(file, [cell], crop=True, filled=False)[0].sum()
    return (time.process_time() - start) * len(cells) / min(len(cells), PLAIN_SAMPLE)


def measure(regions: int, names: list[str]) -> tuple[dict[str, tuple[float, float]], float]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_inputs(folder, regions)
        run("migrate", folder)
        results = {"start-up": run("add_city tiny --bbox=2,48,2.001,48.001", folder)}
        results |= {name: run(command, folder) for name, command in COMMANDS.items() if name in ("grid", *names)}
        return results, plain_raster_seconds(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--regions", type=int, default=100_000)
    parser.add_argument("--only", default=",".join(COMMANDS))
    options = parser.parse_args()
    sizes = (options.regions // 10, options.regions)
    (small, plain_small), (large, plain_large) = (measure(size, options.only.split(",")) for size in sizes)
    print(f"| Import | {sizes[0]:,} regions | {sizes[1]:,} regions | Growth |\n|---|---|---|---|")
    for name in small:
        cells = [f"{seconds:.1f} s, {megabytes:.0f} MB" for seconds, megabytes in (small[name], large[name])]
        print(f"| {name} | {' | '.join(cells)} | {large[name][0] / small[name][0]:.1f}× |")
    print(f"| raster, plain loop | {plain_small:.1f} s | {plain_large:.1f} s | {plain_large / plain_small:.1f}× |")


if __name__ == "__main__":
    main()
