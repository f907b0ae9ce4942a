import json
from zipfile import ZipFile

import psycopg
import pytest

from tests.site import new_site


def contents(backup):
    with ZipFile(backup) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def backup(demo_site, tmp_path_factory):
    path = tmp_path_factory.mktemp("backup") / "site.zip"
    demo_site.wait_for_jobs()
    demo_site.run("backup", path)
    return path


def test_a_restored_site_has_every_row_and_file_and_takes_new_ones(demo_site, backup, tmp_path):
    with new_site(tmp_path / "home") as site:
        site.run("restore", backup)
        site.run("backup", tmp_path / "again.zip")
        assert contents(tmp_path / "again.zip") == contents(backup)
        for name, source in [("before", demo_site), ("after", site)]:
            source.run("export", "demo", "embeddings", tmp_path / f"{name}.geojson")
        before, after = (json.loads((tmp_path / f"{name}.geojson").read_text()) for name in ("before", "after"))
        assert after["features"] == before["features"]
        assert "added" in site.run("add_city", "another", "--bbox=-33.01,40,-33,40.01")
        assert "has cities or users already" in site.run("restore", backup, expect=1)


def test_the_embedded_database_moves_to_postgis_whole(production_stack, backup, tmp_path):
    with new_site(tmp_path / "home", DATABASE_URL="") as embedded, new_site(tmp_path / "home") as moved:
        embedded.run("restore", backup)
        moved.run("move_to_postgis")
        moved.run("backup", tmp_path / "moved.zip")
        assert contents(tmp_path / "moved.zip") == contents(backup)
        with psycopg.connect(moved.env["DATABASE_URL"]) as database:
            [(square_km,)] = database.execute(
                "SELECT sum(ST_Area(geometry::geography)) / 1e6 FROM regions_region r"
                " JOIN regions_city c ON c.id = r.city_id WHERE c.name = 'demo'"
            )
        assert square_km == pytest.approx(100, rel=0.002)
