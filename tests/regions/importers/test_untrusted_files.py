"""A file cannot make the server read another path or address. Every target here is one that the test sets up."""

import json
import threading
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import rasterio
import rasterio.shutil

from regions.errors import UserError
from regions.importers import archives, limits
from regions.importers.cities import add_city
from regions.importers.indicators import import_indicator
from regions.importers.photos import import_photos
from regions.importers.satellite import import_satellite
from regions.models import City
from tests.regions.importers import samples
from tests.regions.importers.samples import write_photo, write_raster, write_text, write_zip

pytestmark = pytest.mark.django_db


@pytest.fixture
def address():
    """Of a local server, which must not be called."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            calls.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/private"
        server.shutdown()
    assert calls == []


@pytest.mark.parametrize("suffix", ["vrt", "geojson", "gpkg", "kml", "fgb", "parquet"])
def test_a_virtual_vector_file_is_refused_under_any_extension(tmp_path, row_file, suffix):
    layer = f'<OGRVRTLayer name="row"><SrcDataSource>{row_file}</SrcDataSource></OGRVRTLayer>'
    with pytest.raises(UserError):
        add_city("x", regions=write_text(tmp_path / f"a.{suffix}", f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>"))
    assert not City.objects.exists()


def test_a_virtual_raster_is_refused(city, tmp_path):
    private = write_raster(tmp_path / "private.tif", np.ones((10, 40), "uint8"))
    rasterio.shutil.copy(private, tmp_path / "a.tif", driver="VRT")
    with pytest.raises(UserError, match="not a GeoTIFF"):
        import_satellite(city, tmp_path / "a.tif")
    with pytest.raises(UserError, match="not a GeoTIFF"):
        import_indicator(city, "gdp", tmp_path / "a.tif")


def test_a_geotiff_s_side_files_and_overview_link_are_not_followed(city, tmp_path, address):
    path = write_raster(tmp_path / "a.tif", np.ones((1000, 1000), "uint8"), metres=1)
    source = f"<SimpleSource><SourceFilename>/vsicurl/{address}</SourceFilename></SimpleSource>"
    for suffix, side in ((".ovr", 500), (".msk", 1000)):
        band = f'<VRTRasterBand dataType="Byte" band="1">{source}</VRTRasterBand>'
        write_text(
            tmp_path / f"a.tif{suffix}", f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}">{band}</VRTDataset>'
        )
    assert import_satellite(city, path).added == 1
    with rasterio.open(write_raster(tmp_path / "b.tif", np.ones((10, 10), "uint8")), "r+") as file:
        file.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=f"/vsicurl/{address}")
    with pytest.raises(UserError, match="refers to another file"):
        import_satellite(city, tmp_path / "b.tif")


def test_a_linked_crs_is_not_fetched(tmp_path, address):
    collection = json.loads(samples.squares().to_json()) | {"CRS": {"type": "Link", "properties": {"href": address}}}
    with pytest.raises(UserError, match="as a link"):
        add_city("x", regions=write_text(tmp_path / "a.geojson", json.dumps(collection)))


def test_a_kml_file_s_links_are_not_fetched(tmp_path, address):
    corners = "<coordinates>2,48 2.01,48 2,48.01 2,48</coordinates>"
    ring = f"<outerBoundaryIs><LinearRing>{corners}</LinearRing></outerBoundaryIs>"
    data = f'<ExtendedData><SchemaData schemaUrl="{address}#s"/></ExtendedData>'
    mark = f"<Placemark><styleUrl>{address}#s</styleUrl>{data}<Polygon>{ring}</Polygon></Placemark>"
    body = f"<NetworkLink><Link><href>{address}</href></Link></NetworkLink>{mark}"
    path = write_text(
        tmp_path / "a.kml", f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{body}</Document></kml>'
    )
    assert add_city("x", boundary=path).added > 0


def test_a_service_description_is_not_called(tmp_path, address):
    with pytest.raises(UserError):
        add_city(
            "x", regions=write_text(tmp_path / "a.kml", f"<OGRWFSDataSource><URL>{address}</URL></OGRWFSDataSource>")
        )


def test_a_crs_cannot_name_a_file(tmp_path):
    with pytest.raises(UserError, match="another file"):
        add_city("x", bbox=(1, 1, 1.01, 1.01), crs=f"+proj=longlat +ellps=GRS80 +nadgrids={tmp_path}/private")


@pytest.mark.parametrize("name", ["../escaped.jpg", "..\\escaped.jpg", "{}/escaped.jpg"])
def test_a_zip_cannot_write_outside_itself(city, tmp_path, name):
    with pytest.raises(UserError, match="outside itself"):
        import_photos(city, write_zip(tmp_path / "a.zip", {name.format(tmp_path): b"x"}))


def test_a_name_in_a_zip_cannot_lead_to_another_file(tmp_path, row_file):
    with suppress(UserError):
        add_city("x", regions=write_zip(tmp_path / "a.zip", {f"a!{row_file}": b"SQLite format 3\0"}))
    assert not City.objects.exists()


def test_neither_a_link_in_a_zip_nor_a_table_s_file_column_is_opened(city, tmp_path, address):
    private = write_photo(tmp_path / "private.jpg", "blue")
    link = zipfile.ZipInfo("link.jpg")
    link.external_attr = 0o120777 << 16
    path = write_zip(
        tmp_path / "a.zip", {link: str(private), "own.jpg": write_photo(tmp_path / "own.jpg").read_bytes()}
    )
    table = write_text(tmp_path / "t.csv", f"file\nown.jpg\n{private}\n../private.jpg\n{address}")
    import_photos(city, path, table=table)
    assert [photo.code for photo in city.photos.all()] == ["own"]


def test_a_zip_that_expands_too_far_is_refused_before_it_is_unpacked(city, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_SMALL_BYTES", 1000)
    with pytest.raises(UserError, match="unpacks to 1,000,000 bytes"):
        import_photos(city, write_zip(tmp_path / "a.zip", {"a.jpg": bytes(10**6)}))


def test_too_many_pixels_are_refused_before_they_are_read(city, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RASTER_PIXELS", 399)
    with pytest.raises(UserError, match="400 pixels, and the limit is 399"):
        import_satellite(city, write_raster(tmp_path / "a.tif", np.ones((10, 40), "uint8")))
