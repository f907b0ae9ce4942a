"""GeoPackage, through Arrow and GDAL."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyogrio
import shapely

from urbanportal.exports.formats.columnar import ARROW_TYPES, record_batch
from urbanportal.exports.formats.pieces import pieces_of, scratch_folder
from urbanportal.exports.formats.text import vector_text
from urbanportal.exports.table import Row, Table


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
                writer.write_batch(record_batch([_for_geopackage(row) for row in rows], schema))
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
