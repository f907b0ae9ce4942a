"""Real processes are killed and restarted, on whichever stack the tests run on."""

import csv
import json
import shutil
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from io import StringIO
from types import SimpleNamespace

import geopandas as gpd
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser import need
from tests.servers import free_port, postgis_programs, postgis_server, redis_program, redis_server, wait_for
from tests.site import new_site
from tests.tiny_vlm import save_tiny_vlm
from training.runner.kinds import kind_names

BOX = "--bbox=-33.02,40,-33,40.02"


def test_each_kind_of_job_resumes_after_sigkill_and_writes_nothing_twice(tmp_path, town_files, tiny_encoder, open_data):
    files = shutil.copytree(town_files, tmp_path / "files")
    photos = pd.read_csv(files / "photos.csv")
    photos.assign(caption="A street with trees and houses.").to_csv(files / "photos.csv", index=False)
    open_data.photos = gpd.read_file(files / "census.gpkg").centroid.to_crs(4326).get_coordinates().to_numpy()
    variables = {**open_data.variables, "URBANPORTAL_VLM": str(save_tiny_vlm(tmp_path / "vlm"))}

    def run(name, earlier):
        with new_site(tmp_path / name, **variables) as site:
            command = [sys.executable, "-m", "tests.operations.killed_jobs", files, json.dumps(earlier)]
            return json.loads(subprocess.run(command, env=site.env, check=True, stdout=subprocess.PIPE).stdout)

    calm = run("calm", {})
    assert {kind: job["state"] for kind, job in calm["jobs"].items()} == dict.fromkeys(kind_names(), "done"), calm
    killed = run("killed", calm["jobs"])
    assert {(job["state"], job["attempts"]) for job in killed["jobs"].values()} == {("done", 2)}, killed
    assert killed["rows"] == calm["rows"]


@pytest.fixture
def held_fetch(open_data):
    """``start(site)`` launches a job that stays in its download until ``release`` is set."""
    open_data.add_place(-33.01, 40.01, name="Corner café", amenity="cafe")
    answer = open_data.api.respond
    release = threading.Event()
    open_data.api.respond = lambda request: release.wait() and answer(request)

    def start(site):
        site.run("add_city", "ely", BOX)
        job = {"kind": "fetch", "city": "ely", "settings": {"sources": "osm"}}
        job = site.admin.post("/api/jobs/", json=job).raise_for_status().json()
        wait_for(lambda: open_data.api.requests, "the download")
        return f"{site.url}/jobs/{job['id']}/"

    yield SimpleNamespace(start=start, release=release)
    release.set()


def test_a_job_and_its_page_outlive_the_web_server_and_a_killed_worker(page, tmp_path, open_data, held_fetch):
    with new_site(tmp_path, **open_data.variables) as site:
        web, worker = site.serve("--no-demo", "--no-workers"), site.start("worker", "--queues", "cpu")
        site.sign_in(page)
        page.goto(held_fetch.start(site))
        expect(page.locator("#stage")).to_contain_text("Asking OpenStreetMap")
        for process in (web, worker):
            process.kill()
            process.wait()
        expect(page.locator("#problem")).to_contain_text("Reconnecting")
        site.start("worker", "--queues", "cpu")
        site.serve("--no-demo", "--no-workers")
        expect(page.locator("#log")).to_contain_text("stopped. Resuming.")
        held_fetch.release.set()
        expect(page.locator("#state")).to_have_text("done")
        expect(page.locator("#problem")).to_be_hidden()


def test_a_stopped_worker_hands_its_job_back_at_once(tmp_path, open_data, held_fetch):
    with new_site(tmp_path, **open_data.variables) as site:
        site.serve("--no-demo", "--no-workers")
        worker = site.start("worker", "--queues", "cpu")
        held_fetch.start(site)
        worker.terminate()
        assert worker.wait(30) == 0
        [job] = site.admin.get("/api/jobs/").json()["results"]
        assert job["waiting_for"].startswith("No worker serves the cpu queue")
        assert "Traceback" not in site.log.read_text()


def test_a_job_outlives_restarts_of_the_database_and_the_broker(
    production_stack, page, tmp_path, open_data, held_fetch
):
    need(postgis_programs() and redis_program(), "Debian's PostGIS and Redis, to start and stop")
    with ExitStack() as stack:
        database, broker = stack.enter_context(postgis_server()), stack.enter_context(redis_server())
        servers = {"DATABASE_URL": database.url, "CELERY_BROKER_URL": broker.url, "URBANPORTAL_HEARTBEAT_TIMEOUT": "6"}
        site = stack.enter_context(new_site(tmp_path, **servers, **open_data.variables))
        site.serve("--no-demo", "--no-workers")
        site.start("worker", "--queues", "cpu")
        site.sign_in(page)
        page.goto(held_fetch.start(site))
        expect(page.locator("#state")).to_have_text("running")
        for server in (database, broker):
            server.stop()
        held_fetch.release.set()
        wait_for(lambda: "cannot reach the database" in site.log.read_text(), "the worker to notice")
        for server in (database, broker):
            server.start()
        expect(page.locator("#state")).to_have_text("done", timeout=120_000)
        assert site.run("shell", "-v0", "-c", "print(Place.objects.count())").strip() == "1"


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_fails_the_job_once_with_a_message_and_a_retry_finishes(small_disk, open_data, held_fetch):
    with new_site(small_disk, **open_data.variables) as site:
        site.serve("--no-demo", "--no-workers")
        site.start("worker", "--queues", "cpu")
        held_fetch.start(site)
        with pytest.raises(OSError, match="No space"):
            (small_disk / "filler").write_bytes(bytes(24 * 2**20))
        held_fetch.release.set()
        [job] = site.wait_for_jobs()
        assert job["state"] == "failed"
        assert job["message"].startswith("The disk is full")
        (small_disk / "filler").unlink()
        site.admin.post(f"/api/jobs/{job['id']}/retry/").raise_for_status()
        assert [job["state"] for job in site.wait_for_jobs()] == ["done"]


def test_a_model_that_does_not_download_fails_its_job_once(tmp_path, town_files):
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "models")}
    with new_site(tmp_path / "home", URBANPORTAL_ENCODER="nobody/nothing", **hub) as site:
        site.run("import_photos", "streets", town_files / "photos", "--reference")
        output = site.run("job", "embed", "streets", expect=1)
        assert "The model nobody/nothing could not be loaded" in output
        assert "Traceback" not in output


def test_simultaneous_launches_make_one_job_and_an_import_meanwhile_leaves_a_whole_version(demo_site, town_files):
    run, admin = demo_site.run, demo_site.admin
    run("add_city", "busy", "--boundary", town_files / "boundary.gpkg")
    run("import_indicator", "busy", "population", town_files / "census.gpkg")
    importing = demo_site.start("import_indicator", "busy", "carbon", town_files / "census.gpkg")
    with ThreadPoolExecutor(4) as pool:
        launches = pool.map(lambda _: admin.post("/api/jobs/", json={"kind": "finetune", "city": "busy"}), range(4))
        assert len({launched.json()["id"] for launched in launches}) == 1
    assert importing.wait() == 0
    assert demo_site.wait_for_jobs()[0]["state"] == "done"
    rows = csv.DictReader(StringIO(admin.get("/api/cities/busy/exports/predictions.csv").content.decode("utf-8-sig")))
    predicted = Counter((row["model_version"], row["indicator"]) for row in rows if row["predicted"])
    assert predicted in ({("busy-v1", "population"): 36}, {("busy-v1", "population"): 36, ("busy-v1", "carbon"): 36})
