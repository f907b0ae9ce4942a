"""Embeddings as NumPy files that load without pickle."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from urbanportal.exports.formats.pieces import Outlet, pieces_of, scratch_folder
from urbanportal.exports.table import BATCH_SIZE, Row, Table

NUMPY_TYPES = {"string": np.str_, "integer": np.int64, "number": np.float64, "boolean": np.bool_}
VECTOR_TYPE = np.dtype("<f4")


@contextmanager
def _spooled(table: Table, batches: Iterator[list[Row]]) -> Iterator[tuple[dict[str, np.ndarray], IO[bytes], int]]:
    """The small columns, a file of the vectors, and their length. NumPy's header needs the row count first."""
    table.leave_out_geometry()
    parts: dict[str, list[np.ndarray]] = {
        name: [np.array([], NUMPY_TYPES[kind])] for name, kind in table.columns.items() if kind in NUMPY_TYPES
    }
    width = 0
    with scratch_folder() as folder, Path(folder, "vectors").open("w+b") as file:
        for rows in batches:
            vectors = np.array([row["embedding"] for row in rows], VECTOR_TYPE)
            file.write(vectors.tobytes())
            width = vectors.shape[1]
            for name, arrays in parts.items():
                arrays.append(np.array(["" if row[name] is None else row[name] for row in rows], arrays[0].dtype.type))
        file.seek(0)
        yield {name: np.concatenate(arrays) for name, arrays in parts.items()}, file, width


def _header(dtype: np.dtype, shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    description = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, description)
    return header.getvalue()


def write_npz(table: Table, batches: Iterator[list[Row]]) -> Iterator[bytes]:
    """An array for each column."""
    outlet = Outlet()
    with _spooled(table, batches) as (columns, vectors, width), zipfile.ZipFile(outlet, "w") as archive:
        for name, values in {**columns, "about": np.array(json.dumps(table.about))}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values)
            yield outlet.take()
        with archive.open("embedding.npy", "w", force_zip64=True) as member:
            member.write(_header(VECTOR_TYPE, (len(columns["region_id"]), width)))
            for piece in pieces_of(vectors):
                member.write(piece)
                yield outlet.take()
    yield outlet.take()


def write_npy(table: Table, batches: Iterator[list[Row]]) -> Iterator[bytes]:
    """One array of records, so that no vector is parted from its region's id."""
    with _spooled(table, batches) as (columns, vectors, width):
        types = {name: values.dtype for name, values in columns.items()}
        types["embedding"] = np.dtype((VECTOR_TYPE, (width,)))
        record = np.dtype([(name, types[name]) for name in table.columns if name in types])
        count = len(columns["region_id"])
        yield _header(record, (count,))
        for start in range(0, count, BATCH_SIZE):
            records = np.empty(min(BATCH_SIZE, count - start), record)
            for name, values in columns.items():
                records[name] = values[start : start + BATCH_SIZE]
            records["embedding"] = np.frombuffer(vectors.read(records["embedding"].nbytes), types["embedding"])
            yield records.tobytes()
