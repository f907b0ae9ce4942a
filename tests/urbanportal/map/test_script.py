import re


def test_the_script_holds_every_module_of_the_map_once_and_asks_for_no_other(client, settings):
    script = client.get("/map.js").text
    modules = list((settings.ASSETS / "static/map").rglob("*.js"))
    assert len(modules) > 30
    for module in modules:
        assert script.count(re.sub(r"(?s).*\bfrom \"[^\"]+\.js\";\n", "", module.read_text())) == 1, module
    assert not re.findall(r"^import\b.*", script, re.MULTILINE)


def test_a_browser_that_has_the_script_is_not_sent_it_again(client):
    first = client.get("/map.js", headers={"Accept-Encoding": "gzip"})
    assert (first["Content-Encoding"], first["Cache-Control"]) == ("gzip", "no-cache")
    assert client.get("/map.js", headers={"If-None-Match": first["ETag"]}).status_code == 304
