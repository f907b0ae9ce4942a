import pytest
from django.urls import reverse

from tests.urbanportal.results_city import add_results, make_city
from urbanportal.map.urls import city_map


def test_every_route_of_a_private_city_answers_as_if_it_did_not_exist(db, client, planner):
    known = add_results(make_city(public=False))
    keys = {"map-region": {"pk": known.regions[0].pk}, "map-photo": {"pk": known.city.photos.first().pk}}
    keys["map-tile"] = {"zoom": 0, "x": 0, "y": 0}
    query = {"layer": "predicted:carbon", "where": "predicted:carbon,top,50", "bbox": "9,49,11,51"}
    query["corners"] = "10,50,11,50,11,51"

    def answers(name):
        urls = [reverse(route.name, kwargs={"name": name, **keys.get(route.name, {})}) for route in city_map]
        return [(response.status_code, response.content) for response in (client.get(url, query) for url in urls)]

    client.force_login(planner)
    known.city.viewers.add(planner)
    assert {status for status, _ in answers("riverton")} == {200}
    assert [city["name"] for city in client.get("/api/cities/").json()] == ["riverton"]

    known.city.viewers.clear()
    assert answers("riverton") == answers("nowhere")
    assert {status for status, _ in answers("riverton")} == {404}
    assert client.get("/api/cities/").json() == []


@pytest.mark.parametrize("kind", ["regions", "photos"])
def test_a_public_city_is_no_way_into_a_private_one(known, get, kind):
    secret = make_city("secret", public=False).city
    get(f"{kind}/{getattr(secret, kind).first().pk}", 404)
