"""Write the files of a made-up town of any size: the demo, the tests' fixtures and the benchmarks' large cities."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from rasterio.windows import Window
from scipy.ndimage import gaussian_filter

from urbanportal.demo.drawing import Character, draw_overhead, draw_street

# In the open Atlantic, so that no base map suggests a real place.
CRS = "EPSG:32625"
WEST, NORTH = 495_000, 4_435_000
PLACE_KINDS = ["restaurant", "cafe", "supermarket", "school", "pharmacy", "bank", "hotel", "museum", "bus_station"]


@dataclass
class Town:
    """``side`` × ``side`` cells of 1 km, in rows from the north-west."""

    side: int = 10
    seed: int = 0

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.seed)
        self.row, self.column = np.divmod(np.arange(self.side**2), self.side)
        middle = (self.side - 1) / 2
        centre = np.exp(-((self.row - middle) ** 2 + (self.column - middle) ** 2) / (0.14 * self.side**2))
        self.built = np.clip(0.12 + 0.7 * centre + 0.12 * self._field(), 0.04, 1)
        self.green = np.clip(0.65 - 0.5 * self.built + 0.22 * self._field(), 0.02, 1)
        self.industrial = np.clip(0.35 * self._field() - 0.1, 0, 0.9)

    def _field(self) -> np.ndarray:
        smooth = gaussian_filter(self.rng.normal(size=(self.side, self.side)), 1.1).ravel()
        return (smooth - smooth.mean()) / smooth.std()

    def _noisy(self, logarithm: np.ndarray, noise: float = 0.15) -> np.ndarray:
        return np.exp(logarithm + self.rng.normal(0, noise, len(logarithm)))

    def _character(self, cell: int) -> Character:
        return Character(self.built[cell], self.green[cell], self.industrial[cell])

    def _points(self, count: int) -> tuple[np.ndarray, pd.DataFrame]:
        """More of them where more is built."""
        cells = self.rng.choice(self.side**2, count, p=self.built / self.built.sum())
        dx, dy = self.rng.uniform(0.05, 0.95, (2, count))
        x, y = WEST + 1000 * (self.column[cells] + dx), NORTH - 1000 * (self.row[cells] + dy)
        points = gpd.GeoSeries.from_xy(x, y, crs=CRS).to_crs(4326)
        return cells, pd.DataFrame({"lon": points.x.round(6), "lat": points.y.round(6)})

    def write(self, folder: Path, photos: int = 60, pixels: int = 192) -> Path:
        """All of the files; ``pixels`` is the imagery's resolution for each kilometre."""
        self.write_tables(folder)
        self.write_imagery(folder / "imagery.tif", pixels)
        self.write_photos(folder, photos)
        return folder

    def write_tables(self, folder: Path) -> None:
        """boundary.gpkg, districts.gpkg, census.gpkg (four indicators), sales.csv and places.csv."""
        folder.mkdir(parents=True, exist_ok=True)
        left, top, length = WEST + 1000 * self.column, NORTH - 1000 * self.row, 1000 * self.side
        outline = shapely.box(WEST, NORTH - length, WEST + length, NORTH)
        gpd.GeoDataFrame(geometry=[outline], crs=CRS).to_file(folder / "boundary.gpkg")
        seeds = [(WEST + length * x, NORTH - length * y) for x, y in [(0.5, 0.5), (0.2, 0.2), (0.85, 0.3), (0.4, 0.9)]]
        parts = shapely.voronoi_polygons(shapely.multipoints(seeds), extend_to=outline, ordered=True)
        names = {"name": ["Old Town", "Northfield", "Eastgate", "Southmoor"]}
        districts = shapely.intersection(shapely.get_parts(parts), outline)
        gpd.GeoDataFrame(names, geometry=districts, crs=CRS).to_file(folder / "districts.gpkg")

        census = {
            "population": self._noisy(6 + 3.6 * self.built - 1.5 * self.industrial).round(),
            "gdp": self._noisy(2 + 4 * self.built + 1.2 * self.industrial).round(1),
            "carbon": self._noisy(6.5 + 2 * self.built + 2.5 * self.industrial - self.green).round(),
            "night_light": self._noisy(1 + 3 * self.built).round(1),
        }
        cells = shapely.box(left, top - 1000, left + 1000, top)
        gpd.GeoDataFrame(census, geometry=cells, crs=CRS).to_file(folder / "census.gpkg")

        where, sales = self._points(3 * self.side**2)
        price = 11.9 + 1.1 * self.built + 0.9 * self.green - self.industrial
        sales.assign(price=self._noisy(price[where], 0.1).round(-3)).to_csv(folder / "sales.csv", index=False)
        _, places = self._points(8 * self.side**2)
        places["category"] = self.rng.choice(PLACE_KINDS, len(places))
        places["name"] = [f"{kind.replace('_', ' ').title()} {i + 1}" for i, kind in enumerate(places["category"])]
        places.to_csv(folder / "places.csv", index=False)

    def write_imagery(self, path: Path, pixels: int) -> None:
        size, metres = self.side * pixels, 1000 / pixels
        grid = {"crs": CRS, "transform": rasterio.Affine(metres, 0, WEST, 0, -metres, NORTH)}
        with rasterio.open(path, "w", "GTiff", size, size, 3, dtype="uint8", tiled=True, **grid) as file:
            for cell in range(self.side**2):
                tile = np.asarray(draw_overhead(self._character(cell), pixels, self.rng)).transpose(2, 0, 1)
                file.write(tile, window=Window(self.column[cell] * pixels, self.row[cell] * pixels, pixels, pixels))

    def write_photos(self, folder: Path, count: int) -> None:
        """photos/ and photos.csv."""
        (folder / "photos").mkdir(parents=True, exist_ok=True)
        where, table = self._points(count)
        table["file"] = [f"street{number:04}.jpg" for number in range(count)]
        for cell, name in zip(where, table["file"], strict=True):
            draw_street(self._character(cell), self.rng).save(folder / "photos" / name, quality=85)
        table.to_csv(folder / "photos.csv", index=False)
