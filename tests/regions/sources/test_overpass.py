import numpy as np
import pytest


@pytest.mark.parametrize("is_silent", [False, True], ids=["504", "200 with a remark"])
def test_an_answer_that_was_cut_short_is_asked_for_in_parts(lyon, open_data, run_job, is_silent):
    regions = list(lyon.regions.order_by("pk"))
    for number, region in enumerate(regions):
        for offset in np.linspace(-0.003, 0.003, number):
            open_data.add_place(region.lon + offset, region.lat, amenity="cafe")
    open_data.dense_places, open_data.overpass_cuts_silently = len(open_data.places) - 1, is_silent
    open_data.api.faults["/overpass"] = iter([(429, b"", {})])
    run_job("fetch", lyon, sources="osm")

    counts = lyon.indicators.get(indicator__name="poi").observations.order_by("region_id")
    assert list(counts.values_list("value", flat=True)) == list(range(len(regions)))


def test_places_are_grouped_and_credited_and_regions_without_any_count_zero(lyon, open_data, run_job):
    lon, lat = lyon.regions.values_list("lon", "lat")[0]
    open_data.add_place(lon, lat, name="Crêperie", amenity="restaurant")
    open_data.add_place(lon, lat, "way", name="École", amenity="school")
    open_data.add_place(lon, lat, name="Bellecour", highway="bus_stop")
    open_data.add_place(lon, lat, amenity="bench")
    run_job("fetch", lyon, sources="osm")

    expected = {"Crêperie": "dining", "École": "education", "Bellecour": "transport"}
    assert dict(lyon.places.values_list("name", "category")) == expected
    assert set(lyon.places.values_list("credit", flat=True)) == {"© OpenStreetMap contributors, ODbL"}
    counts = lyon.indicators.get(indicator__name="poi").observations.values_list("value", flat=True)
    assert sorted(counts) == [0] * (lyon.regions.count() - 1) + [3]


def test_a_server_that_always_times_out_is_not_hammered(lyon, open_data, run_job):
    open_data.dense_places = -1
    assert "too busy" in run_job("fetch", lyon, sources="osm", expect="failed").message
    assert len(open_data.api.requests) <= 3
