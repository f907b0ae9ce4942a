"""CSV and GeoParquet, through Arrow."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pyproj
import shapely

from regions.spreadsheet import as_text
from urbanportal.exports.formats.pieces import Outlet
from urbanportal.exports.formats.text import vector_text
from urbanportal.exports.table import Row, Table

ARROW_TYPES = {
    "string": pa.string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "vector": pa.list_(pa.float32()),
    "area": pa.binary(),
    "point": pa.binary(),
}


def record_batch(rows: list[Row], schema: pa.Schema) -> pa.RecordBatch:
    columns = {name: [row[name] for row in rows] for name in schema.names}
    if "geometry" in columns:
        columns["geometry"] = shapely.to_wkb(columns["geometry"])
    return pa.record_batch(columns, schema=schema)


def _csv_cells(values: list[Any], kind: str) -> pa.Array:
    if kind == "string":
        return pa.array([value and as_text(value) for value in values], pa.string())
    if kind == "vector":
        return pa.array(map(vector_text, values), pa.string())
    if kind == "area":
        return pa.array(shapely.to_wkt(values, rounding_precision=-1), pa.string())
    return pa.array(values, ARROW_TYPES[kind])


def write_csv(table: Table, batches: Iterator[list[Row]]) -> Iterator[bytes]:
    """Tables for spreadsheets are placed by lon and lat alone, as one outline can overflow a cell."""
    if "embedding" not in table.columns:
        table.leave_out_geometry()
    yield ",".join(table.columns).encode() + b"\n"
    for rows in batches:
        cells = {name: _csv_cells([row[name] for row in rows], kind) for name, kind in table.columns.items()}
        outlet = Outlet()
        pyarrow.csv.write_csv(pa.record_batch(cells), outlet, pyarrow.csv.WriteOptions(include_header=False))
        yield outlet.take()


def write_parquet(table: Table, batches: Iterator[list[Row]]) -> Iterator[bytes]:
    metadata = {"about": json.dumps(table.about)}
    if "geometry" in table.columns:
        column = {"encoding": "WKB", "geometry_types": [], "crs": pyproj.CRS.from_epsg(4326).to_json_dict()}
        metadata["geo"] = json.dumps(
            {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
        )
    schema = pa.schema({name: ARROW_TYPES[kind] for name, kind in table.columns.items()}, metadata)
    repetitive = [name for name, kind in table.columns.items() if kind != "vector"]
    outlet = Outlet()
    with pq.ParquetWriter(outlet, schema, use_dictionary=repetitive, write_statistics=repetitive) as writer:
        for rows in batches:
            writer.write_batch(record_batch(rows, schema))
            yield outlet.take()
    yield outlet.take()
