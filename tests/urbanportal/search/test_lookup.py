import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from regions.geometry import to_database
from tests.urbanportal.results_city import make_city
from urbanportal.search.coordinates import read_positions


@pytest.fixture
def known(db):
    known = make_city()
    known.city.districts.create(name="Old Town", geometry=to_database(shapely.box(10, 50, 10.02, 50.01)))
    for name in ["Holdings Ltd", "The Old Mill", "Café Östermalm", "St Mary’s School", "100% Juice", "Old"]:
        known.city.places.create(name=name, category="dining", lon=10.035, lat=50.005, region=known.regions[3])
    return known


@pytest.fixture
def search(client, known):
    return lambda text: client.get("/api/cities/riverton/search", {"q": text}).json()["results"]


@pytest.mark.parametrize(
    "text",
    [
        "47.6, -122.25",
        "-122.25 47.6",
        "(47.6,-122.25)",
        "47,6; −122,25",
        "47.6N 122.25W",
        "122.25° w, 47.6° n",
        "N 47.6 W 122.25",
        "47°36'00.0\"N 122°15'00\"W",
        "47°36′N, 122°15′W",
        "N47°36' W122°15'",
    ],
)
def test_coordinates_are_read_as_people_paste_them(text):
    assert read_positions(text) == [pytest.approx((-122.25, 47.6))]


@pytest.mark.parametrize("text", ["12", "r3", "12-7", "95, 95", "47.6N 12.2S", "12 Main Street", "nan, nan", "1,2,3"])
def test_other_text_is_no_position(text):
    assert read_positions(text) == []


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.floats(-180, 180), st.floats(-90, 90))
def test_any_position_written_latitude_first_is_read_back(lon, lat):
    assert read_positions(f"{lat:.6f}, {lon:.6f}")[0] == pytest.approx((lon, lat), abs=1e-6)


@pytest.mark.parametrize("text", ["50.015, 10.025", "10.025, 50.015"])
def test_either_order_finds_the_region_there(search, text):
    assert [(hit["kind"], hit["region_id"], hit["lon"]) for hit in search(text)] == [("coordinates", "r6", 10.025)]


def test_a_position_outside_the_city_says_so(search):
    [hit] = search("48.85, 2.35")
    assert (hit["lat"], hit["region"], hit["detail"]) == (48.85, None, "Outside the regions of Riverton")


def test_a_whole_region_id_comes_before_those_that_start_with_it(search, known):
    assert [hit["region_id"] for hit in search("R1")] == ["r10", "r11"]
    assert search("r10")[0]["bbox"] == pytest.approx([10.02, 50.02, 10.03, 50.03])


def test_whole_names_come_first_then_starts_of_words_then_the_rest(search):
    assert [hit["title"] for hit in search("old")] == ["Old", "Old Town", "The Old Mill", "Holdings Ltd"]


@pytest.mark.parametrize(
    ("text", "title"),
    [("OSTERMALM cafe", "Café Östermalm"), ("mary's", "St Mary’s School"), ("%", "100% Juice"), ("östra", "Östra")],
)
def test_names_match_without_case_accents_or_word_order(search, text, title):
    assert [hit["title"] for hit in search(text)] == [title]


def test_a_new_place_is_found_once_the_city_has_changed(search, known):
    assert search("harbour") == []
    known.city.places.create(name="Harbour", category="other", lon=10, lat=50)
    known.city.touch()
    assert [hit["kind"] for hit in search("harbour")] == ["place"]


def test_another_citys_names_are_not_found(search):
    make_city("secret", public=False).city.places.create(name="Bunker", category="other", lon=10, lat=50)
    assert search("bunker") == []


@pytest.mark.parametrize("route", ["search?q=r3", "search/words?q=trees", "embedding-plot", "regions/{}/similar"])
def test_a_private_city_cannot_be_searched(client, db, route):
    region = make_city("secret", public=False).regions[0]
    assert client.get(f"/api/cities/secret/{route.format(region.pk)}").status_code == 404
