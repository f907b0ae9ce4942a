"""GeoParquet and GeoPackage, both through Arrow."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pyproj
import shapely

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


def write_parquet(table: Table, batches: Iterator[list[Row]]) -> Iterator[bytes]:
    metadata = {"about": json.dumps(table.about())}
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
    records = (_record_batch([_for_geopackage(row) for row in rows], schema) for rows in batches)
    with scratch_folder() as folder:
        path = Path(folder, "export.gpkg")
        pyogrio.write_arrow(
            pa.RecordBatchReader.from_batches(schema, records),
            path,
            layer=table.name,
            geometry_name="geometry",
            geometry_type="Point" if table.columns["geometry"] == "point" else "MultiPolygon",
            crs="EPSG:4326",
            layer_metadata={"about": json.dumps(table.about())},
            # GDAL before 3.7.1 warns about anything later, and nothing here needs it.
            dataset_options={"VERSION": "1.2"},
        )
        with path.open("rb") as file:
            yield from pieces_of(file)
