import re

import numpy as np
import pytest
from django.test import Client

from tests.browser import serious_accessibility_findings
from tests.generated_regions import Grid, observe
from training.versions.figures import PLOT_SIDE, Residuals, residual_map, scatter_plot
from training.versions.publishing import live_version


def test_only_admins_see_or_publish_versions(run_job, city, planner):
    run_job("finetune", city)
    visitor, signed_in = Client(), Client()
    signed_in.force_login(planner)
    for client, status in ((visitor, 302), (signed_in, 403)):
        assert client.get("/versions/home/").status_code == status
        assert client.get("/versions/home/1/").status_code == status
        assert client.post("/versions/home/1/publish/").status_code == status


def test_publishing_a_model_of_private_data_needs_the_tick(run_job, city, admin_client):
    other = Grid(side=5, seed=1)
    observe(other.add_city("secret"), "gdp", other.values())
    run_job("finetune", city, train_on="secret", allow_private=True)
    assert "A transfer" in admin_client.get("/versions/home/1/?indicator=gdp").text
    run_job("finetune", city)
    admin_client.post("/versions/home/2/publish/")

    assert "private data of secret" in admin_client.post("/versions/home/1/publish/", follow=True).text
    assert live_version(city).number == 2
    admin_client.post("/versions/home/1/publish/", {"allow_private": "on"})
    assert live_version(city).number == 1


@pytest.mark.parametrize(("is_log", "values"), [(False, [-40, 0, 20, 60]), (True, [0, 10, 1e3, 1e5])])
def test_a_perfect_prediction_lies_on_the_diagonal_at_its_tick(is_log, values):
    plot = scatter_plot(Residuals(np.arange(4), np.array(values), np.array(values)), is_log)
    dots = np.array(re.findall(r"M(\S+) (\S+?)h0", plot["dots"]), float)
    assert dots.sum(1) == pytest.approx([PLOT_SIDE] * 4, abs=0.11)
    zero = next(tick["x"] for tick in plot["ticks"] if tick["text"] == "0")
    assert sorted(dots[:, 0])[values.index(0)] == pytest.approx(zero, abs=0.6)


def test_the_residual_map_colours_each_region_by_its_error(run_job, city):
    run_job("finetune", city)
    keys = np.array(city.regions.order_by("pk").values_list("pk", flat=True))
    residuals = Residuals(keys[[0, 1, 63]], np.full(3, 100.0), np.array([30.0, 101, 300]))

    drawn = residual_map(live_version(city).estimates.get(), residuals, is_log=True)

    assert [path.count("M") for path in drawn["classes"]] == [1, 0, 0, 1, 0, 0, 1]
    assert drawn["missing"].count("M") == 61
    assert "2000 0" in drawn["classes"][-1], "the north-east corner is at the top right"


def test_an_admin_reads_the_scores_and_rolls_back(transactional_db, live_server, page, admin_client, run_job, city):
    run_job("finetune", city)
    run_job("finetune", city)
    cookie = {"name": "sessionid", "value": admin_client.cookies["sessionid"].value, "url": live_server.url}
    page.context.add_cookies([cookie])

    page.goto(f"{live_server.url}/versions/home/")
    assert serious_accessibility_findings(page) == []
    page.get_by_role("button", name="Roll back to this version").click()

    assert page.get_by_role("status").inner_text() == "home-v1 is live."
    r2 = live_version(city).estimates.get().spatial_r2
    assert f"{r2:.3f}" in page.get_by_role("row", name="This model").inner_text()
    assert page.locator(".plot .dots").get_attribute("d").count("M") == 48
    assert serious_accessibility_findings(page) == []
