import pytest
from playwright.sync_api import expect

from regions.models import City
from tests.browser import serious_accessibility_findings
from training.models import Job
from training.runner.kinds import job_kind, kind_names


@pytest.fixture
def city(db):
    return City.objects.create(name="ely", title="Ely")


@pytest.mark.parametrize("kind", sorted(set(kind_names()) - {"import"}))
def test_an_untouched_form_launches_the_kinds_defaults(admin_client, city, kind):
    form = admin_client.get(f"/jobs/new/{kind}/").context["form"]
    fields = {field.name: field.value() for field in form if field.value() not in (None, False) or field.value() == 0}
    response = admin_client.post(f"/jobs/new/{kind}/", {**fields, "city": "ely"})
    job = Job.objects.get()
    assert response.url == job.get_absolute_url()
    assert job.settings == job_kind(kind).settings().model_dump(mode="json")


def test_the_api_launches_cancels_and_retries(admin_client, city):
    def post(path, **body):
        return admin_client.post(f"/api/jobs/{path}", body, content_type="application/json")

    assert "no setting 'speed'" in post("", kind="embed", city="ely", settings={"speed": 9}).json()["detail"]
    assert post("", kind="import", city="ely", settings={"files": "uploads/../images"}).status_code == 400
    job = post("", kind="embed", city="ely").json()
    assert post(f"{job['id']}/retry/").status_code == 400
    assert post(f"{job['id']}/cancel/").json()["state"] == "cancelled"
    assert post(f"{job['id']}/retry/").json()["state"] == "queued"


def test_an_admin_launches_a_job_and_watches_it_finish(page, demo_site):
    page.goto(demo_site.sign_in_link())
    page.get_by_role("button", name="Sign in as admin").click()
    page.get_by_role("navigation", name="Site").get_by_role("link", name="Jobs").click()
    expect(page.get_by_role("cell", name="interactive")).to_be_visible()
    assert serious_accessibility_findings(page) == []
    page.locator("a[href='/jobs/new/embed/']").click()
    page.get_by_label("City").select_option("demo")
    page.get_by_role("button", name="Launch").click()
    expect(page.locator("#state")).to_have_text("done")
    expect(page.locator("#message")).to_contain_text("Every image already has an embedding")
    assert serious_accessibility_findings(page) == []
