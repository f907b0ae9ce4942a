import csv

import pytest

from regions.models import Observation
from tests.urbanportal.results_city import CODES
from urbanportal.map.api import shortlists


def codes(get, *where, **query):
    return [row["region_id"] for row in get("shortlist", where=where, **query).json()["rows"]]


def test_every_condition_must_hold_and_a_missing_value_meets_none(known, get):
    found = get("shortlist", where=["predicted:population,min,106", "observed:population,max,1000"]).json()
    assert found["rows"] == [{"region_id": f"r{row}", "values": [100 + row, 10 * row]} for row in (8, 7, 6)]
    assert found["regions"] == [known.regions[row].pk for row in (8, 7, 6)]
    assert found["lacking"] == 3


def test_a_percentage_is_of_the_regions_that_have_a_value_and_keeps_ties(known, get):
    assert codes(get, "predicted:population,top,25") == ["r11", "r10", "r9"]
    assert codes(get, "observed:population,bottom,33") == CODES[:3]
    Observation.objects.filter(value=30).update(value=20)
    known.city.touch()
    assert codes(get, "observed:population,bottom,33") == CODES[:4]


def test_ids_sort_as_people_count(known, get):
    assert codes(get, "predicted:population,min,108", sort="region_id") == ["r8", "r9", "r10", "r11"]


def test_the_download_is_the_whole_table_in_its_order_and_text_stays_text(known, get, monkeypatch):
    monkeypatch.setattr(shortlists, "PAGE", 3)
    query = {"where": "observed:population,max,40", "sort": "-predicted:carbon"}
    shown = [row for offset in (0, 3) for row in get("shortlist", offset=offset, **query).json()["rows"]]
    header, *rows = csv.reader(get("shortlist.csv", **query).content.decode("utf-8-sig").splitlines())
    assert header == ["region_id", "lon", "lat", "Population, observed (people)"]
    assert [row["region_id"] for row in shown] == CODES[4::-1]
    assert [row[0] for row in rows] == ["r4", "r3", "Östra", "'=1+1", "007"]
    assert [float(row[3]) for row in rows] == [row["values"][0] for row in shown]
    assert rows[-1][1:3] == ["10.005", "50.005"]


@pytest.mark.parametrize("rest", ["", ",min", ",min,many", ",min,nan", ",near,3", ",top,0", ",top,101"])
def test_a_bad_condition_is_refused(known, get, rest):
    assert "where" in get("shortlist", 400, where=f"predicted:population{rest}").json()
