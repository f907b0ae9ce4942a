"""Read windows of a cloud-optimised GeoTIFF through a service's connection.

GDAL is never handed a link: it would take ``/etc/…`` or ``/vsis3/…`` as readily as a web address.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
import rasterio
from rasterio.errors import RasterioError

from regions.sources.service import RefusedError, Service

NAME = "remote.tif"
HEADER_BYTES = 2**16


class _Ranges:
    """The bytes behind a link. An exception cannot pass through GDAL, so it is kept in ``failure``."""

    def __init__(self, service: Service, link: str) -> None:
        self.service, self.link = service, link
        self.failure: BaseException | None = None
        self.size = 0
        self.header = self._request(0, HEADER_BYTES)

    def read(self, start: int, end: int) -> bytes:
        if end <= len(self.header) or end <= start:
            return self.header[start:end]
        try:
            return b"" if self.failure else self._request(start, end)
        except BaseException as error:
            self.failure = error
            return b""

    def _request(self, start: int, end: int) -> bytes:
        def read(response: httpx.Response) -> bytes:
            size = response.headers.get("Content-Range", "").rpartition("/")[2]
            if not size.isdecimal():
                raise RefusedError(f"{self.service.title} does not serve parts of its images.")
            self.size = int(size)
            return b"".join(self.service.chunks(response, end - start))

        return self.service.send("GET", self.link, read, headers={"Range": f"bytes={start}-{end - 1}"})


class _File(io.RawIOBase):
    def __init__(self, ranges: _Ranges) -> None:
        self.ranges = ranges
        self.position = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.ranges.size)[whence]
        return self.position

    def read(self, size: int = -1) -> bytes:
        content = self.ranges.read(self.position, min(self.position + size, self.ranges.size))
        self.position += len(content)
        return content


@contextmanager
def open_remote(service: Service, link: str) -> Iterator[rasterio.DatasetReader]:
    ranges = _Ranges(service, link)

    def opener(path: str, mode: str = "rb") -> _File:
        if path != NAME:
            raise FileNotFoundError(path)
        return _File(ranges)

    try:
        # Only this driver: a VRT under a .tif name could point at local files.
        with rasterio.open(NAME, driver="GTiff", opener=opener) as raster:
            yield raster
    except RasterioError:
        raise ranges.failure or RefusedError(f"{service.title} sent an image that is no whole GeoTIFF.") from None
    if ranges.failure:
        raise ranges.failure
