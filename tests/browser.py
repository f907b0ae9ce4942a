"""Fixtures for browser tests."""

import os
import shutil
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def need(found, what):
    """Skip on a machine that lacks something, except in CI, which installs everything."""
    if not found:
        (pytest.fail if os.environ.get("REQUIRE_ALL_TOOLS") else pytest.skip)(f"needs {what}")
    return found


def serious_accessibility_findings(page):
    violations = Axe().run(page).response["violations"]
    serious = [found for found in violations if found["impact"] in ("serious", "critical")]
    return [(found["id"], [node["html"] for node in found["nodes"]]) for found in serious]


@pytest.fixture(scope="session")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    need(path, "Chromium or Chrome on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    """A fresh visitor. The test fails on a script error, a policy violation or a request to another host."""
    problems = []

    def refuse(route):
        problems.append(f"request to {route.request.url}")
        route.abort()

    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", "localhost", None), refuse)
    page = context.new_page()
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
    yield page
    context.close()
    assert problems == []
