import shutil
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.import_files import REGIONS_AN_IMAGE, write_import_files
from benchmarks.site import Site

TITLE = "Imports"
# By the name of the baseline: the work, its command, and its target in seconds.
IMPORTS = {
    "grid": ("A grid from a boundary", "add_city grid --boundary boundary.gpkg", 30),
    "regions": ("Own regions", "add_city own --regions census.gpkg", None),
    "raster": ("A 100 m raster, summed", "import_indicator grid population population.tif", 30),
    "polygons": ("Polygons, one a region", "import_indicator grid gdp shifted.gpkg", None),
    "points": ("Points, 3 a region", "import_indicator grid house_price sales.csv --column price", None),
    "places": ("Places, 8 a region", "import_places grid places.csv", None),
    "districts": ("Districts, 1 for 100 regions", "import_districts grid wards.gpkg", None),
    "photos": ("Photos", "import_photos grid photos --table photos.csv", None),
    "imagery": ("A GeoTIFF, cut into tiles", "import_satellite grid imagery.tif", None),
    "votes": ("Votes, one a region", "import_votes grid votes.csv", None),
    "ratings": ("Ratings, 3 a photo", "import_ratings grid ratings.csv", None),
}


def _regions(bench: Bench) -> int:
    return bench.count(100_000, least=4 * REGIONS_AN_IMAGE)


def size(bench: Bench) -> str:
    return f"{_regions(bench):,} regions, and {_regions(bench) // REGIONS_AN_IMAGE:,} each of photos and tiles"


def measure(bench: Bench) -> Iterator[Figure]:
    shutil.rmtree(bench.subfolder("imports"))
    site = Site(bench, bench.subfolder("imports"))
    write_import_files(site.folder, _regions(bench))
    site.run("migrate")
    for kind, (work, command, limit) in IMPORTS.items():
        usage = site.run(command)
        plain = site.plain_seconds("imports.run", kind)
        yield Figure(work, "command", usage.seconds, plain=plain, peak_mb=usage.peak_mb, limit=limit, is_linear=True)
