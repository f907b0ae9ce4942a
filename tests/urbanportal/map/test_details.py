import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from perception.models import Calibration
from tests.urbanportal.results_city import CAPTION
from training.models import StreetShares
from urbanportal.map.api import drawing


@pytest.fixture
def region(known, get):
    # The fixture's calibrations have scores, but no concepts to explain them by.
    Calibration.objects.all().delete()
    return lambda row: get(f"regions/{known.regions[row].pk}").json()


def test_a_region_has_observed_beside_predicted_with_ranks_and_source(region):
    population, carbon = region(2)["indicators"]
    assert (
        population["observed"] | {"value": 20, "credit": "Census", "rank": {"position": 7, "of": 9}}
        == population["observed"]
    )
    expected = {"value": 102, "low": 51, "high": 204, "unit": "people", "rank": {"position": 10, "of": 12}}
    assert population["predicted"].items() >= expected.items()
    assert carbon["observed"] is None


def test_zero_is_a_value_and_missing_is_none(region):
    assert region(0)["indicators"][0]["observed"]["value"] == 0
    assert region(11)["indicators"][0]["observed"] is None


def test_only_an_accepted_caption_of_the_present_image_is_shown(known, get, region):
    assert region(0)["caption"] == {"text": "Roofs.", "writer": "vlm"}
    assert region(1)["caption"] is None
    accepted, rejected = (get(f"photos/{pk}") for pk in region(0)["photos"])
    assert accepted.json()["caption"]["text"] == CAPTION
    assert rejected.json()["is_caption_rejected"]
    assert b"Rejected." not in rejected.content


def test_places_come_by_category_in_a_constant_number_of_queries(known, region):
    def queries():
        with CaptureQueriesContext(connection) as made:
            region(0)
        return len(made)

    queries()
    before = queries()
    for name, category in [("Bank", "finance"), ("Tea", "dining"), ("", "dining"), ("Cafe", "dining")]:
        known.city.places.create(region=known.regions[0], name=name, category=category, lon=10, lat=50, credit="OSM")
    known.city.photos.update(region=known.regions[0])
    assert queries() == before
    profile = region(0)
    assert profile["places"] == [
        {"category": "Dining", "count": 3, "names": ["Cafe", "Tea"]},
        {"category": "Financial institutions", "count": 1, "names": ["Bank"]},
    ]
    assert (profile["place_credits"], profile["photo_count"]) == (["OSM"], 5)


def test_a_photo_has_its_credit_and_feature_shares(known, get):
    photo = known.city.photos.get(code="p2")
    assert get(f"photos/{photo.pk}").json()["features"] is None
    StreetShares.objects.create(image=photo.image, shares={"sky": 0.25}, is_approximate=True)
    expected = {"credit": "Ada", "licence": "CC BY", "features": {"shares": {"Sky": 0.25}, "is_approximate": True}}
    assert get(f"photos/{photo.pk}").json().items() >= expected.items()


def test_photo_points_are_those_in_the_box_with_their_own_scores(known, get):
    points = get("photos", bbox="10,50,10.02,50.01", layer="perception:safety").json()["points"]
    photos = known.city.photos.order_by("pk")[:3]
    assert sorted(points) == [[photo.pk, photo.lon, photo.lat, 10 * row] for row, photo in enumerate(photos)]


def test_too_many_photo_points_are_not_passed_off_as_all_of_them(known, get, monkeypatch):
    monkeypatch.setattr(drawing, "MAX_POINTS", 3)
    assert get("photos", bbox="9,49,11,51").json() == {"points": [], "too_many": True}


@pytest.mark.parametrize("bbox", ["", "1,2,3", "a,b,c,d", "nan,0,1,1", "0,0,1,91"])
def test_a_bad_box_is_refused(known, get, bbox):
    assert "bbox" in get("photos", 400, bbox=bbox).json()
