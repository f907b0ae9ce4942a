"""GeoJSON and plain JSON."""

from collections.abc import Iterator

import numpy as np
import shapely
from pydantic_core import to_json

from urbanportal.exports.table import Row, Table

# Finer than the half precision in which embeddings are kept, and half as long as a float's full text.
VECTOR_DECIMALS = 7


def _numbers(vector: np.ndarray) -> list[float]:
    return vector.astype(float).round(VECTOR_DECIMALS).tolist()


def vector_text(vector: np.ndarray) -> str:
    """A JSON array, for formats whose cells cannot hold a list."""
    return to_json(_numbers(vector)).decode()


def properties(table: Table, row: Row) -> Row:
    """Everything but the geometry, as JSON can hold it."""
    return {
        name: _numbers(row[name]) if kind == "vector" else row[name]
        for name, kind in table.columns.items()
        if name != "geometry"
    }


def write_geojson(table: Table, batches: Iterator[list[Row]]) -> Iterator[bytes]:
    yield b'{"type":"FeatureCollection","name":%b,"about":%b,"features":[' % (
        to_json(table.name),
        to_json(table.about),
    )
    separator = b"\n"
    for rows in batches:
        # RFC 7946 wants outer rings counter-clockwise.
        shapes = shapely.to_geojson(shapely.orient_polygons([row["geometry"] for row in rows]))
        yield separator + b",\n".join(
            b'{"type":"Feature","properties":%b,"geometry":%b}'
            % (to_json(properties(table, row)), (shape or "null").encode())
            for row, shape in zip(rows, shapes, strict=True)
        )
        separator = b",\n"
    yield b"\n]}\n"
