"""Drive the map page as a planner does."""

import re
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.browser import serious_accessibility_findings

PHONE = {"width": 390, "height": 780}


class MapPage:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.map, self.card, self.panel, self.drawer, self.tooltip = (
            page.locator(f"#{name}") for name in ("map", "layer-card", "panel", "drawer", "tooltip")
        )

    def open(self, **view):
        self.page.goto(f"{self.url}/?{urlencode(view, doseq=True)}")
        expect(self.map).to_have_attribute("data-drawn", re.compile(r"\d"))
        return self

    def api(self, path, city="demo", **query):
        return self.page.request.get(f"{self.url}/api/cities/{city}/{path}?{urlencode(query, doseq=True)}").json()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def choose(self, label, text):
        self.page.get_by_role("combobox", name=label, exact=True).select_option(label=text)

    def expect_layer(self, key):
        expect(self.map).to_have_attribute("data-layer", key)

    def point(self, right=0, down=0):
        """From the middle of what the panels leave free, which is where a link's ``at`` lies."""
        box = self.page.locator("#stage").bounding_box()
        return box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2 + down

    def pixels(self, side=12):
        """The distinct RGBA colours that the choropleth has in a square around that middle."""
        read = """(canvas, [x, y, side]) => {
            const { left, top } = canvas.getBoundingClientRect();
            return [...canvas.getContext("2d").getImageData(x - left - side / 2, y - top - side / 2, side, side).data];
        }"""
        values = self.map.locator(".choropleth").evaluate(read, [*self.point(), side])
        return {tuple(values[at : at + 4]) for at in range(0, len(values), 4)}

    def swatches(self):
        colours = self.card.locator(".ramp > span").evaluate_all("all => all.map((one) => one.style.background)")
        return [(*map(int, re.findall(r"\d+", colour)), 255) for colour in colours]

    def settle(self):
        """Until nothing is loading, which could redraw what is about to be clicked, and any movement has begun."""
        frames = "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame); }"
        self.page.evaluate(frames)
        expect(self.page.locator(".loading, [aria-busy=true]")).to_have_count(0)
        self.page.evaluate(frames)

    def check_accessibility(self):
        self.settle()
        assert serious_accessibility_findings(self.page) == []


def number(text):
    return float(re.search(r"[−\d][\d,.]*", text)[0].replace(",", "").replace("−", "-"))
