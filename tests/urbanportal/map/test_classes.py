"""The legend's class breaks, which the browser computes."""

import pytest
from django.conf import settings


@pytest.fixture(scope="module")
def classify(browser):
    page = browser.new_page()
    source = (settings.ASSETS / "static/map/data/classes.js").read_text()
    run = """async ([source, values, method, isDiverging]) => {
        const { classify } = await import(`data:text/javascript,${encodeURIComponent(source)}`);
        const { breaks, classes } = classify(Float64Array.from(values, (value) => value ?? NaN), method, isDiverging);
        return [breaks, [...classes]];
    }"""
    yield lambda values, method, is_diverging=False: page.evaluate(run, [source, values, method, is_diverging])
    page.close()


@pytest.mark.parametrize(
    ("method", "values", "breaks"),
    [
        ("quantiles", list(range(70)), [10, 20, 30, 40, 50, 60]),
        ("quantiles", [0] * 90 + list(range(1, 13)), [1, 3, 5, 7, 9, 11]),
        ("quantiles", [5, 5, 5], []),
        ("equal", [0, 1, 2, 700], [100, 200, 300, 400, 500, 600]),
        ("natural", [1, 2, 10, 11, 20, 21, 50, 51, 52, 90, 200, 201, 900], [10, 20, 50, 90, 200, 900]),
        ("equal", [10_000, 10_007], [10_001, 10_002, 10_003, 10_004, 10_005, 10_006]),
    ],
)
def test_class_breaks(classify, method, values, breaks):
    assert classify(values, method) == [breaks, [sum(value >= limit for limit in breaks) for value in values]]


def test_errors_are_classed_evenly_around_zero(classify):
    assert classify([-70, 0, 20, None], "equal", True) == [[-50, -30, -10, 10, 30, 50], [0, 3, 4, 255]]
