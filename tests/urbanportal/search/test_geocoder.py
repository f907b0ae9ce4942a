import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.utils import timezone

from tests.urbanportal.results_city import make_city
from urbanportal.search import geocoder
from urbanportal.search.models import GeocoderAnswer, GeocoderTurn

TOWN_HALL = {"display_name": "Town Hall", "lat": "50.015", "lon": "10.025", "boundingbox": ["50", "51", "10", "11"]}


class Nominatim(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        self.server.asked.append({"path": address.path, **self.headers, **dict(parse_qsl(address.query))})
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.body.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def nominatim(settings, db, monkeypatch):
    make_city()
    monkeypatch.setattr(geocoder, "PAUSE", timedelta(0))
    with HTTPServer(("127.0.0.1", 0), Nominatim) as server:
        server.asked, server.status, server.body = [], 200, json.dumps([TOWN_HALL])
        settings.GEOCODER_URL = f"http://127.0.0.1:{server.server_port}/geo?key=hush"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def search(client):
    return lambda text, outside=True: client.get("/api/cities/riverton/search", {"q": text, "outside": outside}).json()


def test_nothing_is_asked_until_the_operator_sets_an_address(nominatim, search, settings):
    settings.GEOCODER_URL = ""
    assert (search("town hall")["has_geocoder"], nominatim.asked) == (False, [])


def test_typing_and_coordinates_never_reach_the_geocoder(nominatim, search):
    assert search("town hall", outside=False)["has_geocoder"]
    search("50.015, 10.025")
    assert nominatim.asked == []


def test_an_address_is_placed_in_its_region_and_credited(nominatim, search):
    answer = search("Town Hall & Square")
    [hit], [asked] = answer["results"], nominatim.asked
    assert (hit["kind"], hit["title"], hit["region_id"], hit["bbox"]) == (
        "address",
        "Town Hall",
        "r6",
        [10, 50, 11, 51],
    )
    assert "OpenStreetMap" in answer["credit"]
    assert (asked["path"], asked["key"], asked["q"]) == ("/geo/search", "hush", "town hall & square")
    assert asked["viewbox"] == "10.0,50.0,10.1,50.1"
    assert asked["User-Agent"].startswith("UrbanPortal/")


def test_an_answer_is_kept_for_a_month(nominatim, search):
    assert search("town hall") == search("Town  Hall")
    assert len(nominatim.asked) == 1
    GeocoderAnswer.objects.update(asked_at=timezone.now() - timedelta(days=31))
    search("town hall")
    assert len(nominatim.asked) == 2


def test_no_request_follows_another_within_a_second(nominatim, search, monkeypatch):
    now = timezone.now()
    monkeypatch.setattr(geocoder, "PAUSE", timedelta(seconds=1))
    monkeypatch.setattr(geocoder.time, "sleep", lambda seconds: None)
    monkeypatch.setattr(timezone, "now", lambda: now)
    search("town hall")
    now += timedelta(seconds=0.99)
    assert ("busy" in search("market")["note"], len(nominatim.asked)) == (True, 1)
    now += timedelta(seconds=0.01)
    assert (search("market")["note"], len(nominatim.asked)) == ("", 2)


def test_a_refusal_stops_requests_for_a_while(nominatim, search):
    nominatim.status = 429
    search("town hall")
    search("market")
    assert len(nominatim.asked) == 1
    assert GeocoderTurn.objects.get().free_at > timezone.now() + timedelta(seconds=20)


@pytest.mark.parametrize(("status", "body"), [(500, ""), (200, "<html>"), (200, '[{"lat": "north"}]')])
def test_a_failure_keeps_the_citys_own_results_and_hides_the_key(nominatim, search, caplog, status, body):
    nominatim.status, nominatim.body = status, body
    answer = search("r3")
    assert ([hit["kind"] for hit in answer["results"]], "did not answer" in answer["note"]) == (["region"], True)
    assert "hush" not in caplog.text + str(answer)
    assert not GeocoderAnswer.objects.exists()
