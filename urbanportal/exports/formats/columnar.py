"""CSV, GeoParquet and GeoPackage, all through Arrow."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pyogrio
import pyproj
import shapely

from regions.spreadsheet import as_text
from urbanportal.exports.formats.pieces import Outlet, pieces_of, scratch_folder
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


def _record_batch(rows: list[Row], schema: pa.Schema) -> pa.RecordBatch:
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
    columns = {name: kind for name, kind in table.columns.items() if name != "geometry" or "embedding" in table.columns}
    yield ",".join(columns).encode() + b"\n"
    for rows in batches:
        cells = {name: _csv_cells([row[name] for row in rows], kind) for name, kind in columns.items()}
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
            writer.write_batch(_record_batch(rows, schema))
            yield outlet.take()
    yield outlet.take()


def _for_geopackage(row: Row) -> Row:
    """Its cells hold no lists, and desktop GIS wants one type of geometry in a layer."""
    if "embedding" in row:
        row = row | {"embedding": vector_text(row["embedding"])}
    if isinstance(row.get("geometry"), shapely.Polygon):
        row = row | {"geometry": shapely.multipolygons([row["geometry"]])}
    return row


def write_geopackage(table: Table, batches: Iterator[list[Row]]) -> Iterator[bytes]:
    """A GeoPackage is a database, so it is finished on disk before its first byte is passed on."""
    types = ARROW_TYPES | {"vector": pa.string()}
    schema = pa.schema({name: types[kind] for name, kind in table.columns.items()})
    with scratch_folder() as folder:
        spool, path = f"{folder}/rows.arrow", Path(folder, "export.gpkg")
        # Were GDAL to pull the batches itself, it would swallow whatever stopped them, Ctrl-C included.
        with pa.ipc.new_stream(spool, schema) as writer:
            for rows in batches:
                writer.write_batch(_record_batch([_for_geopackage(row) for row in rows], schema))
        with pa.OSFile(spool) as records:
            pyogrio.write_arrow(
                pa.ipc.open_stream(records),
                path,
                layer=table.name,
                geometry_name="geometry",
                geometry_type="Point" if table.columns["geometry"] == "point" else "MultiPolygon",
                crs="EPSG:4326",
                layer_metadata={"about": json.dumps(table.about)},
                # Older releases of GDAL warn about later versions, and nothing here needs one.
                dataset_options={"VERSION": "1.2"},
            )
        with path.open("rb") as file:
            yield from pieces_of(file)
