import pytest
from django.core.management import call_command

from regions.importers.indicators import import_indicator
from regions.importers.place_categories import category_of
from regions.importers.places import import_places
from regions.models import Place
from regions.removal import undo_import
from tests.regions.importers.samples import lon_lat, observed, write_points, write_text


@pytest.fixture
def places(tmp_path):
    rows = [(0.2, 0.1, "Luna", "cafe"), (0.5, 0.9, "", "shop"), (0.5, 0.9, "", "shop"), (2.5, 0.5, "Elm", "School")]
    return write_points(tmp_path / "places.csv", "name,type", *rows)


@pytest.mark.parametrize(
    ("kind", "category"),
    [
        ("Fast food", "dining"),
        ("Coffee shop", "dining"),
        ("Shoe store", "shopping"),
        ("shop=sports", "shopping"),
        ("shop=car_repair", "automobile"),
        ("amenity=pharmacy", "health"),
        ("餐饮服务;中餐厅", "dining"),
        ("Banks", "finance"),
        ("Police station", "services"),
        ("Railway station", "transport"),
        ("Car park", "transport"),
        ("Dental office", "health"),
        ("lighthouse", "other"),
    ],
)
def test_kinds_are_grouped(kind, category):
    assert category_of(kind) == category


def test_each_category_s_own_names_mean_itself():
    assert all(category_of(value) == category_of(label) == value for value, label in Place.Category.choices)


def test_places_are_counted_in_all_and_by_category_and_only_once(city, places):
    call_command("import_places", "row", places)
    assert import_places(city, places).unchanged == 4
    assert observed(city, "poi") == {"01": 3, "02": 0, "03": 1}
    assert observed(city, "poi_shopping") == {"01": 2, "02": 0, "03": 0}


def test_a_source_that_looked_everywhere_makes_every_empty_region_zero(city, places):
    import_places(city, places, extent=(city.west, city.south, city.east, city.north))
    assert observed(city, "poi")["04"] == 0


def test_counts_follow_further_replaced_and_undone_imports(city, places, tmp_path):
    more = write_points(tmp_path / "more.csv", "name,type", (3.5, 0.5, "Ritz", "hotel"))
    import_places(city, places)
    import_places(city, more)
    assert observed(city, "poi") == {"01": 3, "02": 0, "03": 1, "04": 1}
    undo_import(city.imports.get(source="more.csv"))
    assert (observed(city, "poi"), observed(city, "poi_hotels")) == ({"01": 3, "02": 0, "03": 1}, {})
    import_places(city, more, replace=True)
    assert observed(city, "poi") == {"04": 1}


def test_an_imported_poi_indicator_is_not_overwritten(city, places, tmp_path):
    import_indicator(city, "poi", write_text(tmp_path / "poi.csv", "id,poi\n01,50"))
    assert "keeps its imported values" in str(import_places(city, places))
    assert observed(city, "poi") == {"01": 50}
    undo_import(city.imports.get(kind="indicator"))
    assert observed(city, "poi")["01"] == 3


def test_an_openstreetmap_extract_gives_nodes_and_buildings_but_no_benches(city, tmp_path):
    def node(number, x, y, **tags):
        lon, lat = lon_lat(x, y)
        inner = "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())
        return f'<node id="{number}" lon="{lon:.7f}" lat="{lat:.7f}">{inner}</node>'

    nodes = [
        node(9, 0.5, 0.5, amenity="cafe", name="Zoë"),
        node(8, 0.5, 0.6, amenity="bench"),
        node(7, 0.5, 0.7, highway="crossing"),
        node(6, 3.5, 0.5, highway="bus_stop"),
        *(node(number, x, y) for number, x, y in ((1, 1.4, 0.4), (2, 1.6, 0.4), (3, 1.5, 0.6))),
    ]
    outline = "".join(f'<nd ref="{number}"/>' for number in (1, 2, 3, 1))
    way = f'<way id="1">{outline}<tag k="shop" v="bakery"/></way>'
    import_places(city, write_text(tmp_path / "map.osm", f'<osm version="0.6">{"".join(nodes)}{way}</osm>'))
    found = city.places.order_by("lon").values_list("name", "category", "region__code")
    assert list(found) == [("Zoë", "dining", "01"), ("", "shopping", "02"), ("", "transport", "04")]
    assert "OpenStreetMap" in city.indicators.get(indicator__name="poi").source


def test_geofabrik_s_street_furniture_is_no_place(city, tmp_path):
    import_places(city, write_points(tmp_path / "pois.csv", "fclass", (0.5, 0.5, "bench"), (0.6, 0.6, "cafe")))
    assert observed(city, "poi") == {"01": 1}


def test_replace_corrects_the_credit(city, places):
    for credit in ("Wrong", "Right"):
        import_places(city, places, credit=credit, replace=True)
    assert list(city.places.values_list("credit", flat=True)) == ["Right"] * 4
