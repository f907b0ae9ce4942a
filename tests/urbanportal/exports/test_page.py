import pandas as pd
from playwright.sync_api import expect
from rest_framework.authtoken.models import Token

from tests.browser import serious_accessibility_findings
from tests.urbanportal.results_city import make_city


def test_the_page_names_no_private_city(client, known):
    make_city("secret", public=False)
    assert "secret" not in client.get("/data/").text.lower()
    assert client.get("/data/?city=secret").status_code == 404


def test_only_researchers_are_offered_embeddings(client, known, researcher):
    assert "embeddings.parquet" not in client.get("/data/").text
    client.force_login(researcher)
    assert "embeddings.parquet" in client.get("/data/").text


def test_an_empty_table_says_what_to_do(client, db):
    make_city()
    assert "None yet. An admin can run the finetune job" in client.get("/data/").text


def test_a_token_is_shown_once_and_works_until_it_is_replaced_or_revoked(client, known, researcher):
    def status_with(key):
        return client.get(
            "/api/cities/riverton/exports/embeddings", headers={"Authorization": f"Token {key}"}
        ).status_code

    client.force_login(researcher)
    shown = client.post("/data/token", follow=True).text
    first = Token.objects.get().key
    assert (first in shown, first in client.get("/data/").text, status_with(first)) == (True, False, 200)
    client.post("/data/token")
    second = Token.objects.get().key
    assert (status_with(first), status_with(second)) == (401, 200)
    client.post("/data/token", {"revoke": ""})
    assert status_with(second) == 401


def test_a_visitor_gets_no_token(client, db):
    assert client.post("/data/token").url.startswith("/sign-in/")
    assert not Token.objects.exists()


def test_a_researcher_downloads_a_file_makes_a_token_and_tries_the_api(page, live_server, client, known, researcher):
    client.force_login(researcher)
    page.context.add_cookies(
        [{"name": "sessionid", "value": client.cookies["sessionid"].value, "url": live_server.url}]
    )
    page.goto(f"{live_server.url}/data/")
    card = page.get_by_role("region", name="Predictions")
    card.get_by_label("Indicator").select_option("carbon")
    with page.expect_download() as download:
        card.get_by_role("button", name="CSV").click()
    assert list(pd.read_csv(download.value.path()).indicator) == ["carbon"] * 12

    page.get_by_role("button", name="Make a token").click()
    expect(page.get_by_label("Your token")).not_to_be_empty()
    assert page.get_by_label("Your token").input_value() == Token.objects.get().key
    assert serious_accessibility_findings(page) == []

    page.get_by_role("link", name="Browse the API").click()
    page.get_by_text("A page of a table's rows").wait_for()
    assert serious_accessibility_findings(page) == []
    page.get_by_text("A page of a table's rows").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_placeholder("name").fill("riverton")
    page.locator("[data-param-name=table] select").select_option("observed")
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("Östra")
